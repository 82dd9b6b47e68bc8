"""Checks of what the user passes. Each error names the argument."""

from __future__ import annotations

import numbers
import operator
from datetime import timedelta
from typing import Any, Union

Duration = Union[float, timedelta]
_LARGEST_AMOUNT = 1e20


def real(value: Any, name: str) -> float:
    """Any single number, NaN included."""
    if isinstance(value, (str, bytes, bool)) or not (isinstance(value, numbers.Real) or hasattr(value, "__float__")):
        raise TypeError(f"{name} must be a number or a tensor of one element, not {type(value).__name__}.")
    if (size := getattr(value, "size", 1)) != 1 and isinstance(size, int):
        raise ValueError(f"{name} must be one number, and this array has {size}. Reduce it, as with .mean().")
    return float(value.item() if hasattr(value, "item") else value)


def amount(value: Any, name: str) -> float:
    if not 0 <= (number := real(value, name)) < _LARGEST_AMOUNT:
        raise ValueError(f"{name} must be finite and not negative, and is {number}.")
    return number


def seconds(duration: Any, name: str = "duration") -> float:
    if type(duration) is float and 0 <= duration < _LARGEST_AMOUNT:
        return duration
    return amount(duration.total_seconds() if isinstance(duration, timedelta) else duration, f"{name}, in seconds,")


def count(value: Any, name: str, least: int = 0) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be a whole number, not {type(value).__name__}.")
    if not least <= (number := operator.index(value)) < 2**62:
        raise ValueError(f"{name} must be {least} or more, and is {number}.")
    return number


def label(value: Any, name: str) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be text, not {type(value).__name__}.")
    if not value.strip() or not value.isprintable() or len(value) > 100:
        raise ValueError(f"{name} must be 1 to 100 printable characters, and is {value[:100]!r}.")
    return value


def instance(value: Any, kind: type, method: str) -> None:
    if not isinstance(value, kind):
        raise TypeError(f"{method} takes a {kind.__name__}, not {type(value).__name__}.")
