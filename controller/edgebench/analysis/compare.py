"""A verdict for each host and case."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from edgebench.analysis.change import THRESHOLD, Timing, judge
from edgebench.analysis.differences import case_differences, clock_explains, system_differences
from edgebench.analysis.timings import timings_of
from edgebench_agent.core.result import CaseResult, HostResult
from edgebench_agent.views.cases import case_label

VERDICTS = ("slower", "faster", "inconclusive", "incomparable", "missing", "added", "same")
REGRESSION_STATUS = 3
# One host's results in each run of the old side, and of the new, oldest first.
Pair = tuple[Sequence[HostResult], Sequence[HostResult]]
_Measured = list[tuple[CaseResult, Timing | None]]


@dataclass(frozen=True)
class Row:
    host: str
    case: str
    device: str
    label: str
    verdict: str
    reason: str | None = None
    # New time over old, and its interval.
    ratio: float | None = None
    low: float | None = None
    high: float | None = None
    old_seconds: float | None = None
    new_seconds: float | None = None
    differences: list[str] = field(default_factory=list)
    # It is slower, or it now fails.
    is_regression: bool = False


@dataclass(frozen=True)
class HostNotes:
    host: str
    old_host: str | None
    differences: list[str]
    problem: str | None


@dataclass(frozen=True)
class Comparison:
    threshold: float
    rows: list[Row]
    hosts: list[HostNotes]
    # What each side was, like "baseline main".
    old: str = ""
    new: str = ""

    @property
    def exit_status(self) -> int:
        if any(row.is_regression for row in self.rows):
            return REGRESSION_STATUS
        return int(any(host.problem for host in self.hosts))


def compare_hosts(pairs: Sequence[Pair], threshold: float = THRESHOLD) -> Comparison:
    matched = [((new or old)[-1].name, new, *sides) for old, new in pairs for sides in _match(_cases(old), _cases(new))]
    count = sum(bool(_usable(before) and _usable(after)) for *_, before, after in matched)
    rows = [_row(name, new, before, after, threshold, count) for name, new, before, after in matched]
    return Comparison(threshold, rows, [_notes(old, new) for old, new in pairs])


def _cases(runs: Sequence[HostResult]) -> dict[tuple[str, str], _Measured]:
    found: dict[tuple[str, str], _Measured] = {}
    for host in runs:
        for case, timing in zip(host.cases, timings_of(host), strict=True):
            found.setdefault((case.id, case.device), []).append((case, timing))
    return found


def _match(
    old: dict[tuple[str, str], _Measured], new: dict[tuple[str, str], _Measured]
) -> Iterator[tuple[_Measured, _Measured]]:
    """By device and id. A case that has moved to another device, as when torch loses CUDA, is matched by its id."""
    left: dict[str, list[_Measured]] = {}
    for key, measured in old.items():
        if key not in new:
            left.setdefault(key[0], []).append(measured)
    for key, measured in new.items():
        yield old[key] if key in old else (left.get(key[0]) or [[]]).pop(0), measured
    yield from ((measured, []) for unmatched in left.values() for measured in unmatched)


def _usable(measured: _Measured) -> list[tuple[CaseResult, Timing]]:
    """Of the newest version of the workload."""
    timed = [(case, timing) for case, timing in measured if timing]
    return [(case, timing) for case, timing in timed if case.version == timed[-1][0].version]


def _row(
    host: str, new_runs: Sequence[HostResult], before: _Measured, after: _Measured, threshold: float, count: int
) -> Row:
    case = (after or before)[-1][0]
    row = Row(host, case.id, case.device, case_label(case.workload, case.params), "missing")
    old, new = _usable(before), _usable(after)
    if old and after and case.status == "failed":
        return replace(row, reason=f"it now fails: {case.reason}", is_regression=True)
    if not new:
        if after:
            why = ": ".join(filter(None, [f"it is {case.status}", case.reason]))
        else:
            why = (
                "it was not run"
                if not new_runs or new_runs[-1].status == "ok"
                else f"its host is {new_runs[-1].status}"
            )
        return replace(row, verdict="incomparable" if after and not old else "missing", reason=why)
    if not old:
        return replace(row, verdict="added", reason=f"it was {before[-1][0].status} before" if before else None)
    (was, _), (now, _) = old[-1], new[-1]
    if was.version != now.version:
        return replace(
            row, verdict="incomparable", reason=f"the workload went from version {was.version} to {now.version}"
        )
    return _judged(row, old, new, threshold, count)


def _judged(
    row: Row, old: list[tuple[CaseResult, Timing]], new: list[tuple[CaseResult, Timing]], threshold: float, count: int
) -> Row:
    was, now = old[-1][0], new[-1][0]
    change = judge(
        [timing for _, timing in old],
        [timing for _, timing in new],
        threshold,
        count,
        # Then the reference has changed for a cause that is known, and says nothing of a disturbance.
        is_explained=lambda ratio: was.device != now.device or clock_explains(was, now, ratio),
    )
    reason = change.reason
    if change.verdict in ("slower", "faster") and clock_explains(was, now, change.ratio):
        reason = "the clock alone explains it"
    return replace(
        row,
        **{**vars(change), "reason": reason},
        differences=case_differences(was, now),
        is_regression=change.verdict == "slower",
    )


def _notes(old: Sequence[HostResult], new: Sequence[HostResult]) -> HostNotes:
    last = (new or old)[-1]
    problem = ": ".join(filter(None, [last.status, last.error])) if new and last.status != "ok" else None
    differences = system_differences(old[-1], new[-1]) if old and new else []
    return HostNotes(last.name, old[-1].name if old else None, differences, problem)
