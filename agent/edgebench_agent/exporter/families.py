"""From readings to Prometheus's text format. It is built afresh each time, so a series that vanishes is gone."""

from __future__ import annotations

import zlib
from dataclasses import dataclass
from typing import Callable, Iterable

from prometheus_client import Metric, generate_latest

from edgebench_agent.core.names import DESCRIPTIONS
from edgebench_agent.core.reading import Reading

PREFIX = "edgebench_"
LONGEST_LABEL = 200


@dataclass(frozen=True, eq=False)
class ReadingsCollector:
    read: Callable[[], Iterable[Reading]]

    def collect(self) -> Iterable[Metric]:
        families: dict[str, Metric] = {}
        for name, labels, value in self.read():
            # A later release's supervisor may know readings that this one does not.
            if name not in families and name in DESCRIPTIONS:
                stem, is_counter = name.rpartition("_")[0], name.endswith("_total")
                kind = "counter" if is_counter else "gauge"
                families[name] = Metric(PREFIX + (stem if is_counter else name), DESCRIPTIONS[name], kind)
            if name in families:
                families[name].add_sample(PREFIX + name, {key: _bounded(text) for key, text in labels}, value)
        return families.values()


def exposition(readings: Iterable[Reading]) -> str:
    return generate_latest(ReadingsCollector(lambda: readings)).decode()  # type: ignore[arg-type,unused-ignore]


def _bounded(text: str) -> str:
    if len(text) <= LONGEST_LABEL:
        return text
    return f"{text[: LONGEST_LABEL - 9]}…{zlib.crc32(text.encode(errors='replace')):08x}"
