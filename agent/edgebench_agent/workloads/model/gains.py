"""How much faster each way of running a model is than the model as saved."""

from __future__ import annotations

import json

from edgebench_agent.core.result import CaseResult
from edgebench_agent.workloads.model.formats import default_runtime

_WAYS = ("runtime", "provider", "dtype")


def add_gains(cases: list[CaseResult]) -> list[CaseResult]:
    """Among cases that differ only in runtime, provider and dtype. A DLA is held against the GPU."""
    rivals: dict[str, list[CaseResult]] = {}
    for case in cases:
        if case.workload == "model" and case.seconds:
            rivals.setdefault(_key(case), []).append(case)
    as_saved = {key: _as_saved(group) for key, group in rivals.items() if len(group) > 1}
    gained = []
    for case in cases:
        base = as_saved.get(_key(case)) if case.workload == "model" else None
        if base and base.seconds and case.seconds:
            case = case.with_metrics(speedup=base.seconds.median / case.seconds.median)
        gained.append(case)
    return gained


def _key(case: CaseResult) -> str:
    device = "cuda:0" if case.device.startswith("dla") else case.device
    return json.dumps([device, {name: one for name, one in case.params.items() if name not in _WAYS}], sort_keys=True)


def _as_saved(rivals: list[CaseResult]) -> CaseResult | None:
    """In the saved type, and if the plan has it, in the runtime that suits the file."""

    def distance(case: CaseResult) -> tuple[bool, ...]:
        params = case.params
        return (
            case.device.startswith("dla"),
            params["runtime"] != default_runtime(params["model"]),
            "provider" in params,
        )

    unchanged = [case for case in rivals if case.params.get("dtype") in (None, case.details.get("saved_dtype"))]
    return min(unchanged, key=distance, default=None)
