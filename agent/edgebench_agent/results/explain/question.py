"""Figures, clocks and dtypes as people write them. A parser raises ValueError with the way out."""

from __future__ import annotations

import re
from dataclasses import dataclass

from edgebench_agent.base.errors import quoted
from edgebench_agent.workloads.matmul import DTYPES
from edgebench_agent.workloads.parameters import dtype_choice

_NUMBER = r"(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d{1,2})?"
# 'AI TOPS', 'GFLOP/s', 'petaFLOPS'.
_UNIT = r"(?:ai ?)?(g|t|p|giga|tera|peta)-?(fl)?op(?:s|/s)?(?:/s)?"
_POWERS = {"g": 9, "t": 12, "p": 15}
_FIGURE_IN_WORDS = re.compile(rf"(?<!\S)(?:[-+\d.,]+(?:e[-+]?\d+)? ?)?{_UNIT}(?!\S)", re.I)

_known_dtype = dtype_choice(*DTYPES, "fp4")


@dataclass(frozen=True)
class Rate:
    per_second: float
    # TOPS rather than TFLOPS.
    counts_integers: bool


@dataclass(frozen=True)
class Words:
    """What was written without flags. `figure` may be a unit alone, left over from an unquoted '--tops 67 TOPS'."""

    name: str | None
    figure: str | None
    dtype: str | None


def parse_dtype(written: str) -> str:
    dtype = _known_dtype(written)
    return "fp32" if dtype == "fp32-default" else dtype


def parse_rate(written: str, unit: str = "") -> Rate:
    """A unit that is written wins over the one given here."""
    text = " ".join(written.lower().split())
    match = re.fullmatch(rf"({_NUMBER}) ?{_UNIT}", text if re.search(_UNIT, text) else f"{text} {unit}", re.ASCII)
    per_second = float(match[1]) * 10 ** _POWERS[match[2][0]] if match else 0
    if not match or not 0 < per_second < 1e21:
        raise ValueError(
            f"{quoted(written)} is not a rate. Write a positive number with a decimal point and no comma, "
            "like 14.87, 67 TOPS or 472 GFLOPS."
        )
    return Rate(per_second, not match[3])


def parse_clock(written: str) -> float:
    """In MHz."""
    match = re.fullmatch(rf"({_NUMBER}) ?(mhz|ghz)?", written.strip().lower(), re.ASCII)
    megahertz = float(match[1]) * (1000 if match[2] == "ghz" else 1) if match else 0
    if not 50 <= megahertz <= 10_000:
        raise ValueError(f"{quoted(written)} is not a GPU's clock. Write it like 1300, 1300MHz or 1.3GHz.")
    return megahertz


def split_words(text: str) -> Words:
    text = " ".join(text.split())
    figures = [match[0] for match in _FIGURE_IN_WORDS.finditer(text)]
    name, dtypes = [], []
    for word in _FIGURE_IN_WORDS.sub(" ", text).split():
        try:
            dtypes.append(parse_dtype(word))
        except ValueError:
            name.append(word)
    if len(figures) > 1 or len(dtypes) > 1:
        raise ValueError(f"{quoted(text)} has more than one figure or dtype. Ask about one at a time.")
    return Words(" ".join(name) or None, next(iter(figures), None), next(iter(dtypes), None))
