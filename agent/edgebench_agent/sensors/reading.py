"""The sensor interface."""

from __future__ import annotations

from typing import Iterable, NamedTuple, Protocol, Tuple

Labels = Tuple[Tuple[str, str], ...]


class Reading(NamedTuple):
    name: str
    labels: Labels
    value: float


def reading(name: str, value: float, /, **labels: str) -> Reading:
    return Reading(name, tuple(sorted(labels.items())), value)


class Sensor(Protocol):
    def read(self) -> Iterable[Reading]:
        """Leaves out what it cannot read now. Whatever it raises costs only its own readings."""


class Unavailable(Exception):
    """This device has no such sensor, or will not let us read it. The message says which."""
