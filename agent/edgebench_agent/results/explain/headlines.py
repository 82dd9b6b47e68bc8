"""Recognises a figure that was advertised rather than measured, and says what it counts."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Sequence

from edgebench_agent.devices.peaks import Headline, KnownDevice, Mode
from edgebench_agent.results.explain.explanation import NOT_THE_DLA, spoken, tera

# Datasheets round.
ROUNDING = 1.02


@dataclass(frozen=True)
class Advertised:
    # None where the figure is not the GPU's.
    dtype: str | None
    # Keys of the maker's `counts`.
    counts: list[str]
    paragraphs: list[str]


def is_about(rate: float, figure: float) -> bool:
    return figure / ROUNDING <= rate <= figure * ROUNDING


def headline_of(device: KnownDevice, dtype: str, rate: float) -> Headline | None:
    fitting = [one for one in device.headlines if is_about(rate, one.tera * 1e12)]
    return max(fitting, key=lambda one: one.dtype == dtype, default=None)


def advertised(device: KnownDevice, dtype: str, rate: float) -> Advertised | None:
    """One of the device's headlines, even if it was given in the wrong unit."""
    if headline := headline_of(device, dtype, rate):
        origin = "It is the datasheet's headline figure"
    elif (headline := headline_of(device, dtype, rate / 1000)) and headline.tera < 10:
        origin = f"The unit is off by a thousand: {rate / 1e12:g} GFLOPS is the datasheet's headline figure"
    else:
        return None
    kind = [f"is for {spoken(headline.dtype)}"] if headline.dtype else []
    counts = [device.architecture.wording.counts[key] for key in headline.counts]
    paragraphs = [f"{origin}, which {' and '.join([*kind, *counts])}."]
    if headline.dtype:
        peak = tera(device.peaks()[headline.dtype], headline.dtype)
        dense = f"A dense {spoken(headline.dtype)} product, as torch runs it, peaks at {peak}."
        paragraphs.append(f"{dense} {NOT_THE_DLA}" if device.dlas else dense)
    return Advertised(headline.dtype, headline.counts, paragraphs)


def rated_in_another_dtype(device: KnownDevice, dtype: str, rate: float) -> Advertised | None:
    """Datasheets give a figure for each dtype, and it is often quoted without that."""
    others = {other: peak for other, peak in device.peaks().items() if other not in (dtype, "fp64", "fp32")}
    # TOPS are never said of wider dtypes.
    others = {other: peak for other, peak in others.items() if dtype != "int8" or other in ("fp8", "fp4")}
    for other, peak in others.items():
        if is_about(rate, peak):
            said = f"No dtype was given, and it is the datasheet's dense figure for {spoken(other)}."
            return Advertised(other, [], [said])
    for other in others:
        if found := sparse_figure(device, other, rate, modes=[]):
            return replace(
                found, paragraphs=[f"No dtype was given, and it fits {spoken(other)}. {found.paragraphs[0]}"]
            )
    return None


def sparse_figure(device: KnownDevice, dtype: str, rate: float, modes: Sequence[Mode]) -> Advertised | None:
    """Twice a peak, at full speed or in one of these power modes."""
    # Sparsity came with TF32, and only tensor cores have it.
    if dtype in ("fp32", "fp64") or not {"tf32", dtype} <= set(device.peaks()):
        return None
    _, faster = device.architecture.faster_form(dtype) or ("", 1)
    for mode in (None, *modes):
        for times in dict.fromkeys((1, faster)):
            if is_about(rate, 2 * times * device.peaks(mode)[dtype]):
                where = f" in {mode.name}" if mode else ""
                sums = ", with fp16 sums" * (times > 1)
                said = f"It is the datasheet's figure for sparse matrices{where}{sums}: 2:4 sparsity doubles the rate."
                return Advertised(dtype, ["sparse", "sums"] if sums else ["sparse"], [f"{said} torch's are dense."])
    return None
