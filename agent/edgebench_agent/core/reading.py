"""One value of one series of telemetry."""

from __future__ import annotations

from typing import Mapping, NamedTuple, Tuple

Labels = Tuple[Tuple[str, str], ...]
SeriesKey = Tuple[str, Labels]


class Reading(NamedTuple):
    """A tuple, because its first two fields are its series' key, and stored formats hold it as a list."""

    name: str
    labels: Labels
    value: float


def reading(name: str, value: float, /, **labels: str) -> Reading:
    return Reading(name, labels_of(labels), value)


def labels_of(labels: Mapping[str, str]) -> Labels:
    return tuple(sorted(labels.items()))


def reading_as_json(one: Reading) -> dict[str, object]:
    return {"name": one.name, "labels": dict(one.labels), "value": one.value}
