"""The order of a run: which cases share a worker, and which take turns with one another."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Hashable, Mapping, Sequence

from edgebench_agent.core.case import Case, PowerSetting
from edgebench_agent.core.environment import arithmetic_overrides
from edgebench_agent.core.system import PowerWindow
from edgebench_agent.devices.power_windows import longest_window_seconds
from edgebench_agent.plan.pacing import lead_in_seconds, round_seconds, warmup_seconds
from edgebench_agent.runtimes.definition import Runtime
from edgebench_agent.timing.stop_rule import MIN_ROUNDS
from edgebench_agent.workloads.registry import WORKLOADS

GROUP_SECONDS = 30.0
# A rough allowance for building and checking a case.
_BUILDING_SECONDS = 0.5


@dataclass(frozen=True)
class WorkerKind:
    """Cases of one kind can share a worker."""

    runtime: Runtime
    removed_variables: frozenset[str]


@dataclass(frozen=True)
class Batch:
    """What one worker does in its life. The cases of a group, named by their keys, are interleaved."""

    kind: WorkerKind
    power: PowerSetting
    groups: list[list[int]]


def worker_kind(case: Case, environment: Mapping[str, str]) -> WorkerKind:
    workload = WORKLOADS[case.workload]
    removed = frozenset() if workload.inherits_environment(case.params) else arithmetic_overrides(environment)
    return WorkerKind(workload.runtime(case.params), removed)


def schedule(
    cases: Mapping[int, Case], environment: Mapping[str, str], windows: Sequence[PowerWindow] = ()
) -> list[Batch]:
    batches: dict[Hashable, Batch] = {}
    filling: dict[Hashable, tuple[list[int], float]] = {}
    for index, case in cases.items():
        workload, kind = WORKLOADS[case.workload], worker_kind(case, environment)
        shared = workload.worker_key(case.params)
        key = kind, case.power, index if workload.runs_users_code else shared and (shared, case.device)
        batch = batches.setdefault(key, Batch(kind, case.power, []))
        if case.sustain_seconds or workload.runs_alone(case.params):
            batch.groups.append([index])
            continue
        group, seconds = filling.get(key, ([], 0.0))
        if not group or seconds + expected_seconds(case, windows) > GROUP_SECONDS:
            group, seconds = [], 0.0
            batch.groups.append(group)
        group.append(index)
        filling[key] = group, seconds + expected_seconds(case, windows)
    # A worker that has just listed its devices is still up, so such kinds go first.
    return sorted(batches.values(), key=lambda batch: not batch.kind.runtime.has_devices)


def expected_seconds(case: Case, windows: Sequence[PowerWindow] = ()) -> float:
    """Where the device is still `auto`, this is the time on a GPU, which is the longer."""
    window = longest_window_seconds(windows, case.device)
    each, lead_in = round_seconds(case, window), lead_in_seconds(case, window)
    rounds = max(MIN_ROUNDS, (case.sustain_seconds or case.budget_seconds) / each)
    # A case that keeps the device leads in only once.
    lead_ins = 1 if WORKLOADS[case.workload].runs_alone(case.params) else rounds
    measuring = warmup_seconds(case) + rounds * each + lead_ins * lead_in
    return min(
        measuring + _BUILDING_SECONDS + WORKLOADS[case.workload].setup_seconds(case.params),
        case.timeout_seconds + (case.sustain_seconds or 0),
    )


def expected_run_seconds(cases: Sequence[Case], windows: Sequence[PowerWindow] = ()) -> float:
    starting = sum(batch.kind.runtime.start_seconds for batch in schedule(dict(enumerate(cases)), {}))
    return starting + sum(expected_seconds(case, windows) for case in cases)
