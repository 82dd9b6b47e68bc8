"""Among devices of one model and power mode, those that fall behind."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from edgebench.analysis.change import THRESHOLD, Timing, judge
from edgebench.analysis.compare import Row
from edgebench.analysis.differences import case_differences, clock_explains, system_differences
from edgebench.analysis.timings import timings_of
from edgebench_agent.base.text import counted
from edgebench_agent.core.result import CaseResult, HostResult
from edgebench_agent.core.system import chip_name
from edgebench_agent.timing.statistics import median
from edgebench_agent.views.cases import case_label

# In units of the spread among the peers, which differ a little by nature.
_SPREADS = 3.0
_MAD_TO_SIGMA = 1.4826


@dataclass(frozen=True)
class Outlier:
    host: str
    model: str
    peers: int
    cases_compared: int
    # The median, over the cases in which it is behind, of its time over that of the typical peer.
    ratio: float
    differences: list[str]
    behind: list[Row]


def model_of(host: HostResult) -> str:
    return " in ".join(filter(None, [chip_name(host.system), host.system.get("power_mode")]))


def peer_groups(hosts: Sequence[HostResult]) -> dict[str, list[HostResult]]:
    groups: dict[str, list[HostResult]] = {}
    for host in hosts:
        if chip_name(host.system) and any(case.seconds for case in host.cases):
            groups.setdefault(model_of(host), []).append(host)
    return {model: members for model, members in groups.items() if len(members) > 1}


def find_outliers(hosts: Sequence[HostResult], threshold: float = THRESHOLD) -> list[Outlier]:
    found = [one for model, members in peer_groups(hosts).items() for one in _among(model, members, threshold)]
    return sorted(found, key=lambda one: -one.ratio)


def _among(model: str, members: list[HostResult], threshold: float) -> Iterator[Outlier]:
    results: dict[tuple[str, str, int], list[tuple[float, HostResult, CaseResult, Timing]]] = {}
    for host in members:
        for case, timing in zip(host.cases, timings_of(host), strict=True):
            if timing and case.seconds:
                results.setdefault((case.id, case.device, case.version), []).append(
                    (case.seconds.p10, host, case, timing)
                )
    shared = [sorted(entries, key=lambda entry: entry[0]) for entries in results.values() if len(entries) > 1]
    compared = Counter(host.name for entries in shared for _, host, _, _ in entries)
    count = sum(compared.values())
    behind: dict[str, list[tuple[Row, HostResult]]] = {}
    for entries in shared:
        middle = (len(entries) - 1) // 2
        typical_seconds, typical_host, typical, typical_timing = entries[middle]
        deviations = sorted(abs(math.log(entry[0] / typical_seconds)) for entry in entries)
        bar = _SPREADS * _MAD_TO_SIGMA * deviations[middle]
        for seconds, host, case, timing in entries[middle + 1 :]:
            if math.log(seconds / typical_seconds) <= bar:
                continue
            change = judge([typical_timing], [timing], threshold, count, partial(clock_explains, typical, case))
            if change.verdict == "slower":
                label, differences = case_label(case.workload, case.params), case_differences(typical, case)
                row = Row(host.name, case.id, case.device, label, **vars(change), differences=differences)
                behind.setdefault(host.name, []).append((row, typical_host))
    for host in members:
        if entries_behind := sorted(behind.get(host.name, []), key=lambda entry: -(entry[0].ratio or 0)):
            (worst, peer), rows = entries_behind[0], [row for row, _ in entries_behind]
            differences = [*system_differences(peer, host), *worst.differences]
            ratio = median([row.ratio or 1 for row in rows])
            yield Outlier(host.name, model, len(members) - 1, compared[host.name], ratio, differences, rows)


def describe_outlier(outlier: Outlier) -> str:
    cases = f"{len(outlier.behind)} of {outlier.cases_compared} cases"
    label = outlier.behind[0].label
    cases = f"{cases}, most of all in {label}" if len(outlier.behind) > 1 else label
    peers = counted(outlier.peers, "other")
    differing = ", ".join(outlier.differences) or "nothing that was recorded"
    return (
        f"{outlier.host} takes {outlier.ratio:.2f}× the time of a typical {outlier.model} ({peers}) in {cases}. "
        f"What differs, from typical to this host: {differing}."
    )
