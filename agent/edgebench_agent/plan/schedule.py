"""The order of a run: which cases share a worker, and which take turns with one another."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Hashable, Mapping, Sequence

from edgebench_agent.core.case import Case, PowerSetting
from edgebench_agent.core.environment import arithmetic_overrides
from edgebench_agent.plan.pacing import lead_in_seconds, round_seconds, warmup_seconds
from edgebench_agent.timing.stop_rule import MIN_ROUNDS
from edgebench_agent.workloads.registry import WORKLOADS

GROUP_SECONDS = 30.0
# Rough allowances: for building and checking a case, and for importing torch.
_BUILDING_SECONDS = 0.5
_TORCH_START_SECONDS = 5.0


@dataclass(frozen=True)
class Batch:
    """What one worker does in its life. The cases of a group, named by their keys, are interleaved."""

    kind: WorkerKind
    power: PowerSetting
    groups: list[list[int]]


def worker_kind(case: Case, environment: Mapping[str, str]) -> WorkerKind:
    workload = WORKLOADS[case.workload]
    inherits = workload.inherits_environment(case.params)
    return WorkerKind(
        workload.runtime(case.params).has_devices, frozenset() if inherits else arithmetic_overrides(environment)
    )


def schedule(cases: Mapping[int, Case], environment: Mapping[str, str]) -> list[Batch]:
    batches: dict[Hashable, Batch] = {}
    filling: dict[Hashable, tuple[list[int], float]] = {}
    for index, case in cases.items():
        workload, kind = WORKLOADS[case.workload], worker_kind(case, environment)
        key = kind, case.power, index if workload.runs_users_code else None
        batch = batches.setdefault(key, Batch(kind, case.power, []))
        if case.sustain_seconds or workload.runs_alone(case.params):
            batch.groups.append([index])
            continue
        group, seconds = filling.get(key, ([], 0.0))
        if not group or seconds + expected_seconds(case) > GROUP_SECONDS:
            group, seconds = [], 0.0
            batch.groups.append(group)
        group.append(index)
        filling[key] = group, seconds + expected_seconds(case)
    # Torch first: the worker that listed the devices is already up.
    return sorted(batches.values(), key=lambda batch: not batch.kind.uses_torch)


def expected_seconds(case: Case) -> float:
    """Where the device is still `auto`, this is the time on a GPU, which is the longer."""
    rounds = max(MIN_ROUNDS, (case.sustain_seconds or case.budget_seconds) / round_seconds(case))
    measuring = warmup_seconds(case) + rounds * (round_seconds(case) + lead_in_seconds(case))
    return min(
        measuring + _BUILDING_SECONDS + WORKLOADS[case.workload].setup_seconds(case.params),
        case.timeout_seconds + (case.sustain_seconds or 0),
    )


def expected_run_seconds(cases: Sequence[Case]) -> float:
    starts = sum(batch.kind.uses_torch for batch in schedule(dict(enumerate(cases)), {}))
    return sum(map(expected_seconds, cases)) + starts * _TORCH_START_SECONDS


@dataclass(frozen=True)
class WorkerKind:
    """Cases of one kind can share a worker."""

    uses_torch: bool
    removed_variables: frozenset[str]
