"""Single tensor operations in fp32."""

from edgebench_agent.base.units import parse_count
from edgebench_agent.workloads.definition import Workload
from edgebench_agent.workloads.parameters import Parameter, choice

ACTIVATIONS = ("relu", "sigmoid", "tanh", "gelu", "silu")
FAMILIES = {
    "arithmetic": ("add", "sub", "mul", "div", "neg", "abs", "sqrt", "exp", "log", "fma"),
    "activation": tuple(name + suffix for name in ACTIVATIONS for suffix in ("", "_backward")),
    "encoding": ("sin", "cos", "fourier_features", "positional_encoding"),
    "reduction": ("sum", "mean", "max", "min"),
}
FAMILY_OF = {op: family for family, names in FAMILIES.items() for op in names}

WORKLOAD = Workload(
    name="ops",
    version=1,
    parameters={
        "op": Parameter(choice(*FAMILY_OF), required=True),
        "elements": Parameter(parse_count, default=1_000_000),
    },
    label=lambda params: f"ops {params['op']} {params['elements']}",
)
