"""A CI gate: a suspect case is measured again, and fails the build only if it is found out twice."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from edgebench.analysis.compare import Comparison, Row, compare_hosts
from edgebench.analysis.sides import Side, pair_with_run
from edgebench.inventory.hosts import Host
from edgebench_agent.core.result import RunResult
from edgebench_agent.plan.model import Plan


def run_gate(
    baseline: Side,
    result: RunResult,
    plan: Plan,
    hosts: Sequence[Host],
    threshold: float,
    measure: Callable[[Plan, list[Host]], RunResult],
) -> Comparison:
    pairs = pair_with_run(baseline, result)
    first = compare_hosts(pairs, threshold)
    if result.exit_status == 0 and not any(row.ratio for row in first.rows):
        # A gate that compares nothing must not pass.
        problem = f"none of its cases can be compared with {baseline.name}. Set that from a run of this plan."
        return replace(first, hosts=[replace(notes, problem=problem) for notes in first.hosts])
    suspects = suspects_of(first)
    if not suspects or any(host.status == "cancelled" for host in result.hosts):
        return first
    again = {host.name: host for host in measure(*second_look(plan, hosts, suspects)).hosts}
    second = compare_hosts([(old, [again[new[-1].name]]) for old, new in pairs if new[-1].name in again], threshold)
    return confirmed(first, second)


def suspects_of(comparison: Comparison) -> list[Row]:
    return [row for row in comparison.rows if row.is_regression or _looks_slower(row, comparison.threshold)]


def _looks_slower(row: Row, threshold: float) -> bool:
    return row.verdict == "inconclusive" and row.ratio is not None and row.ratio > 1 + threshold


def second_look(plan: Plan, hosts: Sequence[Host], suspects: Sequence[Row]) -> tuple[Plan, list[Host]]:
    """The plan and hosts that measure just those. Each host is put in a group of its own name."""
    wanted = {(row.host, row.case) for row in suspects}
    cases = [
        replace(case, groups=[host.name])
        for host in hosts
        for case in plan.for_groups(host.groups).cases
        if (host.name, case.id) in wanted
    ]
    concerned = {case.groups[0] for case in cases}
    return replace(plan, cases=cases), [replace(host, groups=(host.name,)) for host in hosts if host.name in concerned]


def confirmed(first: Comparison, second: Comparison) -> Comparison:
    again = {(row.host, row.device, row.case): row for row in second.rows}
    suspects = {id(row) for row in suspects_of(first)}
    rows = [
        _settled(row, again.get((row.host, row.device, row.case)), first.threshold) if id(row) in suspects else row
        for row in first.rows
    ]
    return replace(first, rows=rows)


def _settled(first: Row, second: Row | None, threshold: float) -> Row:
    if second is None or (second.ratio is None and not second.is_regression):
        return replace(first, reason=_joined(first.reason, "it could not be measured again"))
    # A second look that cannot tell does not clear a case that was clearly slower, and still looks so.
    if second.is_regression or (first.is_regression and _looks_slower(second, threshold)):
        found = second if second.is_regression else first
        return replace(found, reason=_joined(found.reason, "measured twice"))
    seen = "failed" if first.ratio is None else f"took {first.ratio:.2f}×"
    verdict = "inconclusive" if first.is_regression else second.verdict
    return replace(
        second, verdict=verdict, reason=_joined(second.reason, f"it {seen} at first, and was measured again")
    )


def _joined(*parts: str | None) -> str:
    return "; ".join(filter(None, parts))
