"""Dense peak rates: SMs × FLOP per SM per clock × clock. Each maker lists its own in a peaks.json."""

from __future__ import annotations

import functools
import json
from dataclasses import dataclass, field
from pathlib import Path

# The figure for fp16 with fp16 accumulation, which datasheets quote and torch does not use by default.
FP16_ACCUMULATE = "fp16_acc16"
# A measured rate may pass its peak by this much, because the clock is sampled, not counted.
MEASURED_PEAK_TOLERANCE = 1.03


@dataclass(frozen=True)
class Architecture:
    # An Apple GPU core counts as an SM, and a multiply-add as two. A missing dtype has no known hardware rate.
    flop_per_sm_per_clock: dict[str, int]
    # The rates that were inferred, or not checked against the maker's documents.
    uncertain: list[str]
    compute_capability: str | None = None
    # The name matters too: a GeForce has half the tensor rate of its professional twin.
    name_pattern: str = ""

    def peaks(self, sm_count: int, clock_hertz: float) -> dict[str, float]:
        return {dtype: rate * sm_count * clock_hertz for dtype, rate in self.flop_per_sm_per_clock.items()}


@dataclass(frozen=True)
class Mode:
    name: str
    sm_count: int
    clock_megahertz: float
    default: bool = False


@dataclass(frozen=True)
class KnownDevice:
    """In its fastest power mode. `modes` lists slower ones, and `boosts` marks a clock that it often exceeds."""

    name: str
    architecture: Architecture
    sm_count: int
    clock_megahertz: float
    uncertain: list[str]
    boosts: bool = False
    dlas: int = 0
    datasheet_tops: float | None = None
    modes: list[Mode] = field(default_factory=list)

    @property
    def is_jetson(self) -> bool:
        return self.name.startswith("Jetson")

    def peaks(self, mode: Mode | None = None) -> dict[str, float]:
        setting = mode or self
        return self.architecture.peaks(setting.sm_count, setting.clock_megahertz * 1e6)


@dataclass(frozen=True)
class PeakTable:
    # Other makers' chips report compute capabilities too, so only a name that fits this is looked up here.
    chip_names: str
    architectures: list[Architecture]
    devices: list[KnownDevice]


@functools.lru_cache(maxsize=None)
def load_table(file: Path) -> PeakTable:
    table = json.loads(file.read_bytes())
    architectures = {name: Architecture(**row) for name, row in table["architectures"].items()}
    for row in table["devices"]:
        row["architecture"] = architectures[row["architecture"]]
        row["modes"] = [Mode(**mode) for mode in row.get("modes", [])]
    return PeakTable(table["chip_names"], [*architectures.values()], [KnownDevice(**row) for row in table["devices"]])
