"""The figures that a user's callable gives after each round."""

from __future__ import annotations

import re
import reprlib
from typing import Callable, Iterable, Mapping

from edgebench_agent.core.task import Failure
from edgebench_agent.workloads.figures import figure_value

_MOST_FIGURES = 100


def figure_reader(run: object, declared: Iterable[str], file: str) -> Callable[[], dict[str, float]]:
    """Every round must give the figures that the plan declares, and those that an earlier round gave."""
    source, expected = getattr(run, "figures", None), list(declared)
    if source is None and not expected:
        return dict
    if not callable(source):
        raise Failure(
            f"{file}: .figures is {reprlib.repr(source)}. "
            "Set it to a function that gives a dictionary of names and numbers."
        )

    def read() -> dict[str, float]:
        given = source()
        if not isinstance(given, Mapping) or len(given) > _MOST_FIGURES:
            raise Failure(
                f"{file}: .figures() gave {reprlib.repr(given)}. "
                f"Return a dictionary of up to {_MOST_FIGURES} names and numbers."
            )
        for name in given:
            if not (isinstance(name, str) and re.fullmatch(r"[^\W\d]\w{0,99}", name)):
                raise Failure(
                    f"{file}: .figures() gave the name {reprlib.repr(name)}. Use letters, digits and underscores."
                )
        for name in expected:
            if name not in given:
                raise Failure(f"{file}: .figures() gave no '{name}'. Give it after every round.")
        expected[:] = given
        return {name: _number(name, value, file) for name, value in given.items()}

    return read


def _number(name: str, value: object, file: str) -> float:
    number = None if isinstance(value, (str, bytes)) else figure_value(value)
    if number is None:
        raise Failure(f"{file}: figure '{name}' is {reprlib.repr(value)}, which is not a finite number.")
    return number
