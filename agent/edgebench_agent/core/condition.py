"""A condition on a metric as people write it: `>= 200`, `< 33ms`, `< 2GiB`."""

from __future__ import annotations

import operator
import re
from dataclasses import dataclass
from decimal import Decimal

from edgebench_agent.base.errors import quoted
from edgebench_agent.core.metric import Metric

_SIGNS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "==": operator.eq}
_SPELLINGS = {"≤": "<=", "≥": ">=", "=": "=="}
_CONDITION = re.compile(
    r"\s*(<=|>=|==|[<>=≤≥])\s*([-+]?(?:[0-9]+(?:_[0-9]+)*(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,2})?)\s*(.*?)\s*"
)
_LONGEST = 100
_LARGE = {"": "1", "k": "1e3", "K": "1e3", "M": "1e6", "G": "1e9", "T": "1e12", "P": "1e15"}
_BINARY = {f"{letter}i": str(1024**power) for power, letter in enumerate("KMGT", 1)}
_SMALL = {"n": "1e-9", "u": "1e-6", "µ": "1e-6", "μ": "1e-6", "m": "1e-3"}
_SECONDS = {**{f"{prefix}s": size for prefix, size in _SMALL.items()}, "s": "1", "sec": "1", "min": "60", "h": "3600"}
_BYTES = {f"{prefix}B": size for prefix, size in {**_LARGE, **_BINARY}.items()}
_JOULES = {**{f"{prefix}J": size for prefix, size in {**_SMALL, **_LARGE}.items()}, "Wh": "3600"}
_BYTE_RATES = {f"{unit}/s": size for unit, size in _BYTES.items()}
_EXAMPLES = {"s": "33ms or 2s", "B": "500MB or 2GiB", "J": "20mJ", "%": "90% or 0.9", "×": "2x", "": "200 or 10k"}


@dataclass(frozen=True)
class Condition:
    sign: str
    # In the metric's own unit.
    bound: float

    def holds(self, value: float) -> bool:
        return bool(_SIGNS[self.sign](value, self.bound))


def parse_condition(written: str, metric: Metric) -> Condition:
    """A bare number is in the metric's own unit. Raises ValueError with the way out."""
    sign, number, unit = condition_parts(written)
    size = _sizes(metric).get(unit.replace(" ", ""))
    if size is None:
        kind = f"is in {metric.unit}" if metric.unit else "has no unit"
        example = _EXAMPLES.get(metric.unit, f"200 or 200 {metric.unit}")
        raise ValueError(f"{quoted(written)} does not fit {metric.name}, which {kind}. Write a value like {example}.")
    return Condition(sign, float(number * size))


def condition_parts(written: str) -> tuple[str, Decimal, str]:
    """Its sign, number and unit, before any metric is known."""
    match = _CONDITION.fullmatch(written) if len(written) <= _LONGEST else None
    if not match:
        raise ValueError(f"{quoted(written)} is not a condition. Write a sign and a value, like '>= 200' or '< 2s'.")
    if re.match(r",\d", match[3]):
        raise ValueError(f"{quoted(written)} has a comma, which may mark a fraction or thousands. Write 1.5 or 1500.")
    return _SPELLINGS.get(match[1], match[1]), Decimal(match[2]), match[3]


def split_condition(written: str) -> tuple[str, str]:
    """'latency_p99_seconds < 33ms' gives the metric's name and its condition."""
    match = re.fullmatch(r"\s*([\w.:]+)\s*([<>=≤≥].*)", written)
    if not match:
        raise ValueError(f"{quoted(written)} is not a metric and a condition. Write it like 'seconds < 33ms'.")
    return match[1], match[2]


def _sizes(metric: Metric) -> dict[str, Decimal]:
    """Each unit that a condition may have, in the metric's own."""
    own = metric.unit.replace(" ", "")
    for family in (_SECONDS, _BYTES, _JOULES, _BYTE_RATES):
        if own in family:
            sizes = {unit: Decimal(size) / Decimal(family[own]) for unit, size in family.items()}
            return {**sizes, "": Decimal(1)}
    if own == "%":
        return {"": Decimal(1), "%": Decimal(1 if metric.is_figure else "0.01")}
    spellings = {"×": ("x",), "FLOP/s": ("FLOPS",)}.get(own, ())
    return {prefix + unit: Decimal(size) for unit in ("", *spellings, own) for prefix, size in _LARGE.items()}
