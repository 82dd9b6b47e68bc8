"""What the planner and the supervisor know of a workload, without importing its implementation."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Callable, Mapping, Sequence

from edgebench_agent.core.case import Params
from edgebench_agent.runtimes.definition import Runtime
from edgebench_agent.runtimes.registry import TORCH
from edgebench_agent.workloads.parameters import Parameter


@dataclass(frozen=True)
class Workload:
    """Its implementation is the function `build(params, context)` in the module `task` of its folder."""

    name: str
    # Raised when the numbers stop being comparable with earlier ones.
    version: int
    parameters: Mapping[str, Parameter]
    label: Callable[[Params], str]
    runtime: Callable[[Params], Runtime] = lambda params: TORCH
    runs_users_code: bool = False
    # Long or stateful cases are built once and not interleaved.
    runs_alone: Callable[[Params], bool] = lambda params: False
    # Whether the variables that change torch's arithmetic stay as the device has them.
    inherits_environment: Callable[[Params], bool] = lambda params: False
    attachments: Callable[[Params], Sequence[str]] = lambda params: ()
    # A rough allowance for searching or compiling, for the expected time of a plan.
    setup_seconds: Callable[[Params], float] = lambda params: 0.0
