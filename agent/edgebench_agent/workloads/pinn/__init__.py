"""A physics-informed network for a shear wave in tissue, written five ways."""

from __future__ import annotations

from edgebench_agent.base.units import parse_count
from edgebench_agent.core.case import Params
from edgebench_agent.workloads.definition import Workload
from edgebench_agent.workloads.parameters import Parameter, choice

PHASES = ("forward", "step", "train", "solve")
VARIANTS = ("standard", "cached", "workspace", "optimized", "compiled")
# In the `implementation` of an optimized case on CUDA that had to do without them.
NO_FUSED_KERNELS = "no fused kernels"


def parse_points(written: str) -> int:
    points = parse_count(written)
    if points < 2:
        raise ValueError("the two ends of the interval are points too. Write 2 or more.")
    return points


def _setup_seconds(params: Params) -> float:
    return (30.0 if params["variant"] == "compiled" else 0.0) + (5.0 if params["phase"] == "solve" else 0.0)


WORKLOAD = Workload(
    name="pinn",
    version=1,
    parameters={
        "phase": Parameter(choice(*PHASES), default="step"),
        "points": Parameter(parse_points, default=200),
        "variant": Parameter(choice(*VARIANTS, optimised="optimized"), default="optimized"),
    },
    label=lambda params: f"pinn {params['phase']} {params['points']} {params['variant']}",
    runs_alone=lambda params: params["phase"] == "solve" or params["variant"] == "compiled",
    setup_seconds=_setup_seconds,
)
