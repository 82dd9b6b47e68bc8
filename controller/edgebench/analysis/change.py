"""Whether a case's time changed. This sees only numbers, and works on their logarithms."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from edgebench_agent.timing.statistics import median, quantile
from edgebench_agent.timing.student import critical_t

THRESHOLD = 0.05
# The chance of any false call in a whole comparison, and of calling a case the same that is not.
RISK = 0.05
# A reference whose slowest tenth is this much over its fastest shows a disturbed machine.
DISTURBED = math.log(1.08)
# No disturbance that comes and goes makes even the fastest reference this much slower.
_BEYOND_DISTURBANCE = math.log(2)
# Runs differ by about this even on a quiet machine, however well their own rounds agree.
_RUN_NOISE = 0.005
# A disturbance hits a workload and the reference alike, to within about this share of it.
_MISMATCH = 0.15
# What several runs say of their noise is backed by what their rounds say, with this weight.
_PRIOR_DEGREES = 4
_TRIMMED_SHARE = 0.2
_UNTOUCHED_SHARE = 0.1


@dataclass(frozen=True)
class Timing:
    """One case in one run."""

    seconds: float
    rounds: Sequence[Sequence[float]]
    # The fixed reference after each round, if it was timed.
    references: Sequence[float] = ()
    # How much the reference varied on this device in this run.
    unrest: float = 0.0
    was_busy: bool = False
    references_before: Sequence[float] = ()


@dataclass(frozen=True)
class Change:
    verdict: str
    reason: str | None
    ratio: float
    low: float | None
    high: float | None
    old_seconds: float
    new_seconds: float


@dataclass(frozen=True)
class _Estimate:
    value: float
    variance: float
    degrees: float

    def margin(self, confidence: float) -> float:
        return critical_t(confidence, max(1, int(self.degrees))) * math.sqrt(self.variance)

    def is_change(self, bar: float, confidence: float) -> bool:
        return abs(self.value) > max(bar, self.margin(confidence))

    def is_within(self, bar: float) -> bool:
        return abs(self.value) + self.margin(1 - 2 * RISK) <= bar


def judge(
    old: Sequence[Timing],
    new: Sequence[Timing],
    threshold: float = THRESHOLD,
    comparisons: int = 1,
    is_explained: Callable[[float], bool] = lambda ratio: False,
) -> Change:
    """`is_explained` says whether something known, such as the clock, accounts for a ratio."""
    before, after = (median([one.seconds for one in side]) for side in (old, new))
    bar, confidence = math.log1p(threshold), 1 - RISK / max(comparisons, 1)
    unknown = Change(
        "inconclusive", "one round gives no interval; raise the timeout", after / before, None, None, before, after
    )
    if any(len(side) == 1 and len(side[0].rounds) < 2 for side in (old, new)):
        return unknown

    def said(estimate: _Estimate, verdict: str, reason: str | None = None) -> Change:
        verdict = verdict or ("slower" if estimate.value > 0 else "faster")
        margin = min(estimate.margin(confidence), 100)
        ratio, low, high = (math.exp(estimate.value + side * margin) for side in (0, -1, 1))
        return replace(unknown, verdict=verdict, reason=reason, ratio=ratio, low=low, high=high)

    measured = replace(_difference(old, new, _round_times), value=math.log(after / before))
    has_references = all(len(one.references) > 1 for one in (*old, *new))
    shift = _shift(old, new, lambda one: median(one.references)) if has_references else 0.0
    disturbance = _disturbance(old, new)
    if measured.is_change(bar, confidence):
        if is_explained(after / before):
            return said(measured, "")
        is_beyond = has_references and abs(_shift(old, new, lambda one: min(one.references))) > _BEYOND_DISTURBANCE
        if not disturbance or (is_beyond and not any(one.was_busy for one in (*old, *new))):
            is_device = abs(shift) > bar and shift * measured.value > 0 and not _is_untouched([*old, *new])
            return said(
                measured,
                "",
                f"the device itself changed: the fixed reference took {math.exp(shift):.2f}×" if is_device else None,
            )
    if disturbance and has_references:
        beside = _difference(old, new, _times_beside_reference)
        mismatch = _MISMATCH * max(abs(shift), *(median([one.unrest for one in side]) for side in (old, new)))
        # A disturbance only ever adds time, so the fastest blocks are a second witness, and one that is not adjusted.
        fastest = _shift(old, new, lambda one: min(map(min, one.rounds)))
        if beside.is_change(bar + mismatch, confidence) and math.copysign(1, beside.value) * fastest > bar:
            # The middle one, so that the reference can never carry the ratio past what was really timed.
            middle = replace(beside, value=median([measured.value, fastest, beside.value]))
            witnesses = f"{after / before:.2f}× as measured, {math.exp(fastest):.2f}× in its fastest blocks"
            reason = (
                f"{disturbance}; this is the middle of {witnesses} and "
                f"{math.exp(beside.value):.2f}× beside the reference"
            )
            return said(middle, "", reason)
        if beside.is_within(bar) and max(abs(fastest), abs(measured.value)) <= bar:
            return said(measured, "same")
        is_hidden = abs(beside.value) > 2 * bar
    else:
        is_hidden = False
    if measured.is_within(bar) and not is_hidden:
        return said(measured, "same")
    if disturbance:
        return said(measured, "inconclusive", f"{disturbance}; stop other work, and run again")
    return said(
        measured, "inconclusive", "the noise is too large for this threshold; raise the budget, or compare more runs"
    )


def _disturbance(old: Sequence[Timing], new: Sequence[Timing]) -> str | None:
    if _is_untouched([*old, *new]):
        return None
    for name, side in (("new", new), ("old", old)):
        if median([one.was_busy for one in side]) >= 0.5:
            return f"the device was busy before the {name} run"
        if (unrest := median([one.unrest for one in side])) > DISTURBED:
            return f"the {name} run was disturbed (the fixed reference varied by {math.expm1(unrest):.0%})"
    return None


def _is_untouched(runs: Sequence[Timing]) -> bool:
    """Whether the case held steady while its own reference swung, as one does that waits for a disk or a GPU."""
    if any(one.was_busy or len(one.references) < 3 for one in runs):
        return False
    swing = min(spread(one.references) for one in runs)
    own = max(spread(list(map(median, one.rounds))) for one in runs)
    return swing > DISTURBED and own < _UNTOUCHED_SHARE * swing


def spread(values: Sequence[float]) -> float:
    return math.log(quantile(values, 0.9) / quantile(values, 0.1))


def _round_times(timing: Timing) -> list[float]:
    return [math.log(median(samples)) for samples in timing.rounds]


def _times_beside_reference(timing: Timing) -> list[float]:
    """A reference shares a disturbance only with the block next to it. They are in the order of time."""
    ratios = []
    for number, (samples, after) in enumerate(zip(timing.rounds, timing.references, strict=True)):
        if timing.references_before and len(samples) > 1:
            ratios.append(samples[0] / timing.references_before[number])
        ratios.append(samples[-1] / after)
    return list(map(math.log, ratios))


def _shift(old: Sequence[Timing], new: Sequence[Timing], figure: Callable[[Timing], float]) -> float:
    return math.log(median(list(map(figure, new))) / median(list(map(figure, old))))


def _difference(old: Sequence[Timing], new: Sequence[Timing], values: Callable[[Timing], list[float]]) -> _Estimate:
    sides = [[_of_rounds(values(one)) for one in side] for side in (old, new)]
    centres = [[run.value for run in side] for side in sides]
    value = median(centres[1]) - median(centres[0])
    within = [(median([run.variance for run in side]) / len(side), sum(run.degrees for run in side)) for side in sides]
    variance = sum(part for part, _ in within)
    # Welch's, for sides of unequal size and spread.
    degrees = variance**2 / sum(part**2 / its_degrees for part, its_degrees in within)
    if repeats := len(old) + len(new) - 2:
        between = sum(_squares(side) for side in centres) / repeats * (1 / len(old) + 1 / len(new))
        if between > variance:
            variance, degrees = between, repeats + _PRIOR_DEGREES * all(len(one.rounds) > 1 for one in (*old, *new))
    return _Estimate(value, variance, degrees)


def _of_rounds(values: list[float]) -> _Estimate:
    """Yuen's variance, which one wild round does not blow up. More rounds do not undo a drift, so that is kept."""
    count = len(values)
    if count < 2:
        return _Estimate(values[0], _RUN_NOISE**2, 1)
    trimmed, ordered = int(_TRIMMED_SHARE * count), sorted(values)
    clipped = [min(max(value, ordered[trimmed]), ordered[-1 - trimmed]) for value in values]
    kept, half = count - 2 * trimmed, count // 2
    drift = (sum(clipped[:half]) - sum(clipped[-half:])) / half / 2
    variance = _squares(clipped) / (kept * (kept - 1))
    # Only a drift that chance does not explain.
    if drift**2 > 2 * variance:
        variance = drift**2
    return _Estimate(sum(ordered[trimmed : count - trimmed]) / kept, variance + _RUN_NOISE**2, kept - 1)


def _squares(values: Sequence[float]) -> float:
    mean = sum(values) / len(values)
    return sum((value - mean) ** 2 for value in values)
