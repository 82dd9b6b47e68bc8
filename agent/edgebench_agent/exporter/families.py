"""From readings to Prometheus metric families."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Callable, Iterable

from prometheus_client import CollectorRegistry, Metric, generate_latest

from edgebench_agent.sensors.names import DESCRIPTIONS
from edgebench_agent.sensors.reading import Reading

PREFIX = "edgebench_"


@dataclass(frozen=True, eq=False)
class ReadingsCollector:
    """Builds everything afresh for each scrape, so a series that vanishes is gone."""

    read: Callable[[], Iterable[Reading]]

    def collect(self) -> Iterable[Metric]:
        families: dict[str, Metric] = {}
        for name, labels, value in self.read():
            if name not in families:
                stem, is_counter = name.rpartition("_")[0], name.endswith("_total")
                kind = "counter" if is_counter else "gauge"
                families[name] = Metric(PREFIX + (stem if is_counter else name), DESCRIPTIONS[name], kind)
            families[name].add_sample(PREFIX + name, dict(labels), value)
        return families.values()


def registry_of(read: Callable[[], Iterable[Reading]]) -> CollectorRegistry:
    registry = CollectorRegistry()
    registry.register(ReadingsCollector(read))
    return registry


def exposition(readings: Iterable[Reading]) -> str:
    return generate_latest(registry_of(lambda: readings)).decode()
