"""A function of the user's own, from a file beside the plan."""

from edgebench_agent.core.case import Params
from edgebench_agent.runtimes.registry import PROCESS, TORCH
from edgebench_agent.workloads.definition import Workload
from edgebench_agent.workloads.figures import figures_parameter
from edgebench_agent.workloads.parameters import Parameter, Shape, flag, relative_path, text
from edgebench_agent.workloads.single_calls import CALL_METRICS, RATE, rate_words


def _label(params: Params) -> str:
    args = (f"{name}={value}" for name, value in params.get("args", {}).items())
    return " ".join([f"{params['file']}:{params['function']}", *args, *rate_words(params)])


WORKLOAD = Workload(
    name="python",
    version=1,
    parameters={
        "file": Parameter(relative_path, required=True),
        "function": Parameter(text, default="build"),
        "args": Parameter(shape=Shape.NAMED_DATA),
        "files": Parameter(relative_path, shape=Shape.LIST, in_id=False),
        "figures": figures_parameter(),
        "torch": Parameter(flag),
        "rate": RATE,
    },
    label=_label,
    runtime=lambda params: TORCH if params.get("torch", True) else PROCESS,
    runs_users_code=True,
    inherits_environment=lambda params: True,
    attachments=lambda params: [params["file"], *params.get("files", [])],
    longest_seconds=10.0,
    metrics=lambda params: CALL_METRICS,
    writes_files=True,
)
