"""From a host's result to the numbers that a verdict rests on."""

from edgebench.analysis.change import Timing, spread
from edgebench_agent.core.case import is_gpu
from edgebench_agent.core.result import CaseResult, HostResult
from edgebench_agent.results.sustained import settled_rounds
from edgebench_agent.timing.statistics import median


def timings_of(host: HostResult) -> list[Timing | None]:
    """One for each case; None for a case that has no figure."""
    spreads: dict[str, list[float]] = {}
    for case in host.cases:
        if len(references := case.reference_seconds) > 2:
            spreads.setdefault(case.device, []).append(spread(references))
    unrest = {device: median(its) for device, its in spreads.items()}
    # Programs and torch's CPU cases share the processor, so either may show that it was disturbed.
    on_cpu = max((value for device, value in unrest.items() if not is_gpu(device)), default=0.0)
    return [_timing(case, unrest.get(case.device, 0.0) if is_gpu(case.device) else on_cpu) for case in host.cases]


def _timing(case: CaseResult, unrest: float) -> Timing | None:
    if case.seconds is None:
        return None
    rounds = settled_rounds(case.samples) if "sustain" in case.params else case.samples
    after, before = (
        its if len(its) == len(rounds) else [] for its in (case.reference_seconds, case.reference_before_seconds)
    )
    was_busy = any(finding.code == "device-busy" for finding in case.findings)
    return Timing(case.seconds.median, rounds, after, unrest, was_busy, before)
