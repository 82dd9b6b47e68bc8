"""What the planner and the supervisor know of a workload, without importing its implementation."""

from __future__ import annotations

from typing import Any, Callable, Mapping, NamedTuple, Sequence

from edgebench_agent.workloads.parameters import Parameter

Params = Mapping[str, Any]

# The device of a case that does not run through torch: edgebench cannot know which chip a program uses.
HOST_DEVICE = "host"
# The workload of the cases in a tracker's report. No plan can name it.
TRACKER_WORKLOAD = "tracker"


def is_gpu(device: str) -> bool:
    return device not in ("cpu", HOST_DEVICE)


class Workload(NamedTuple):
    """Its implementation is the function `build(params, context)` in the module `task` of its folder."""

    name: str
    # Raised when the numbers stop being comparable with earlier ones.
    version: int
    parameters: Mapping[str, Parameter]
    label: Callable[[Params], str]
    uses_torch: bool = True
    runs_users_code: bool = False
    # Long or stateful cases are built once and not interleaved.
    runs_alone: Callable[[Params], bool] = lambda params: False
    # Whether the variables that change torch's arithmetic stay as the device has them.
    inherits_environment: Callable[[Params], bool] = lambda params: False
    attachments: Callable[[Params], Sequence[str]] = lambda params: ()
    # A rough allowance for searching or compiling, for the expected time of a plan.
    setup_seconds: Callable[[Params], float] = lambda params: 0.0
