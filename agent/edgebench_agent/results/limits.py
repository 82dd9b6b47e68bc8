"""Holds a case to its plan's `require`."""

from __future__ import annotations

from dataclasses import replace

from edgebench_agent.base.errors import suggest
from edgebench_agent.core.condition import parse_condition
from edgebench_agent.core.result import CaseResult, Limit
from edgebench_agent.results.measures import measure_named, memory_bound, metric_names


def with_limits(case: CaseResult) -> CaseResult:
    """A case that failed or is unfinished has already not passed. One that was skipped meets no limit."""
    required = case.params.get("require")
    if not required or case.status not in ("ok", "skipped"):
        return case
    return replace(case, limits=[_limit(case, name, one) for name, its in required.items() for one in its])


def _limit(case: CaseResult, name: str, written: str) -> Limit:
    measure = measure_named(case, name)
    if measure is None and name == "peak_memory_bytes" and (bound := memory_bound(case)):
        condition = parse_condition(written, bound.metric)
        is_met = condition.sign.startswith("<") and condition.holds(bound.value)
        said = f"{name} is below {bound.metric.format(bound.value)}, the least that can be measured"
        return Limit(name, written, is_met, f"{said}, which {'meets' if is_met else 'does not show'} {written}")
    if measure is None:
        unmeasured = f"it was not measured. {suggest(name, metric_names(case))}"
        why = "the case was skipped." if case.status == "skipped" else unmeasured
        return Limit(name, written, False, f"{name} must be {written}, but {why}")
    shown = measure.metric.format(measure.value)
    try:
        is_met = parse_condition(written, measure.metric).holds(measure.value)
    except ValueError as error:
        # The plan was checked before it was known that a callable gives a figure of this name.
        return Limit(name, written, False, str(error), measure.value)
    said = f"{name} is {shown}, which {'meets' if is_met else 'misses'} its limit of {written}"
    return Limit(name, written, is_met, said, measure.value)
