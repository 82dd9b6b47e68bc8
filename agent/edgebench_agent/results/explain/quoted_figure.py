"""Judges a figure that someone quoted, from the peak tables alone, for each device that it may be of."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Sequence

from edgebench_agent.base.text import counted
from edgebench_agent.devices.naming import differences
from edgebench_agent.devices.peaks import FASTER_FORMS, KnownDevice
from edgebench_agent.results.explain.explanation import Candidate, Explanation, spoken, unit_of
from edgebench_agent.results.explain.headlines import ROUNDING, headline_of
from edgebench_agent.results.explain.verdict import Verdict, judge, setting_of


@dataclass(frozen=True)
class Figure:
    per_second: float
    dtype: str
    # A dtype that was only assumed gives way to that of a headline.
    is_dtype_stated: bool = True


@dataclass(frozen=True)
class _Judged:
    device: KnownDevice
    dtype: str
    rate: float
    verdict: Verdict
    peak_ratio: float | None


def describe_devices(devices: Sequence[KnownDevice]) -> Explanation:
    fastest = max(devices, key=lambda device: (device.peaks().get("fp32", 0), device.sm_count))
    if len(devices) == 1:
        return _describe(fastest)
    said = f"{_how_to_decide(devices)} The peaks are those of the fastest, the {fastest.name}."
    return replace(_describe(fastest), explanation=[said], candidates=[_candidate(device) for device in devices])


def explain_figure(devices: Sequence[KnownDevice], figure: Figure) -> Explanation:
    """The answer is that for the device which the figure suits best, so it is impossible only if it is for all."""
    judged = [_judge(device, figure) for device in devices]
    best = min(judged, key=_misfit)
    device, dtype, verdict, rate = best.device, best.dtype, best.verdict, figure.per_second
    written = f"{rate / 1e12:g} {unit_of(figure.dtype)}"
    if best.peak_ratio is None:
        opening = f"The {device.name} has no known {spoken(dtype)} rate to compare {written} with."
    else:
        share = f"{best.peak_ratio:.0%} of" if best.peak_ratio < 20 else f"{best.peak_ratio:,.0f} times"
        opening = f"{written} is {share} the {spoken(dtype)} peak of the {device.name} {setting_of(device, dtype)}."
    paragraphs = [f"{opening} {verdict.paragraphs[0]}", *verdict.paragraphs[1:], *filter(None, [device.remark])]
    candidates = None
    if len(judged) > 1:
        candidates = [_candidate(one.device, one) for one in judged]
        paragraphs.insert(0, _how_to_decide(devices))
    return replace(
        _describe(device),
        explanation=paragraphs,
        dtype=dtype,
        flops_per_second=rate,
        possible=verdict.possible,
        likely=verdict.likely,
        peak_ratios={name: rate / peak for name, peak in device.peaks().items()},
        likely_mode=verdict.mode.name if verdict.mode else None,
        headline_counts=verdict.headline.counts if verdict.headline else None,
        candidates=candidates,
    )


def explain_for_any_architecture(devices: Sequence[KnownDevice], figure: Figure) -> Explanation:
    """The chip may be of none of these, so nothing is ruled out."""
    judged = [_judge(device, figure) for device in devices]
    fitting = [one for one in judged if one.verdict.possible]
    said = (
        f"The chip's architecture would decide, and it is not known. {figure.per_second / 1e12:g} "
        f"{unit_of(figure.dtype)} in {spoken(figure.dtype)} is within reach of {len(fitting)} of the "
        f"{counted(len(judged), 'architecture')} in the tables. Give one of their names, or the chip's, as --device."
    )
    return Explanation(
        "unknown",
        {},
        [],
        [said],
        dtype=figure.dtype,
        flops_per_second=figure.per_second,
        possible=len(fitting) == len(judged) or None,
        candidates=[_candidate(one.device, one) for one in judged],
    )


def _describe(device: KnownDevice) -> Explanation:
    uncertain = [name for name in (*device.architecture.uncertain, *device.uncertain) if name not in FASTER_FORMS]
    return Explanation(device.name, device.peaks(), uncertain, bandwidth_bytes_per_second=_bandwidth(device))


def _judge(device: KnownDevice, figure: Figure) -> _Judged:
    dtype, rate, peaks = figure.dtype, figure.per_second, device.peaks()
    if not figure.is_dtype_stated and rate > peaks.get(dtype, 0) * ROUNDING:
        headline = headline_of(device, dtype, rate)
        dtype = (headline and headline.dtype) or dtype
    verdict = judge(device, dtype, rate, figure.is_dtype_stated)
    return _Judged(device, dtype, rate, verdict, rate / peaks[dtype] if dtype in peaks else None)


def _misfit(one: _Judged) -> tuple[int, bool, float]:
    verdict, ratio = one.verdict, one.peak_ratio or 0
    rank = 0 if verdict.possible else 1 if verdict.possible is None else 4
    if verdict.headline:
        # A headline is the likelier match: it is the figure that people quote.
        rank = 2 if headline_of(one.device, one.dtype, one.rate) else 3
    return rank, ratio > ROUNDING, abs(ratio - 1)


def _candidate(device: KnownDevice, judged: _Judged | None = None) -> Candidate:
    described = Candidate(device.name, device.peaks(), _bandwidth(device))
    if judged is None:
        return described
    verdict = judged.verdict
    return replace(
        described, dtype=judged.dtype, peak_ratio=judged.peak_ratio, possible=verdict.possible, verdict=verdict.summary
    )


def _bandwidth(device: KnownDevice) -> float | None:
    return device.gigabytes_per_second and device.gigabytes_per_second * 1e9


def _how_to_decide(devices: Sequence[KnownDevice]) -> str:
    kinds = differences(devices)
    hints = [hint for one in devices for kind, hint in one.architecture.wording.variants.items() if kind in kinds]
    which = "either of two" if len(devices) == 2 else f"any of {len(devices)}"
    return " ".join([f"That could be {which} devices.", *dict.fromkeys(hints)])
