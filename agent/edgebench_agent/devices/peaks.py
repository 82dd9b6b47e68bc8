"""Dense peak rates: SMs × FLOP per SM per clock × clock. An unknown chip has none."""

from __future__ import annotations

import functools
import json
import re
from dataclasses import dataclass
from pathlib import Path

# The figure for fp16 with fp16 accumulation, which datasheets quote and torch does not use by default.
FP16_ACCUMULATE = "fp16_acc16"
# A measured rate may pass its peak by this much, because the clock is sampled, not counted.
MEASURED_PEAK_TOLERANCE = 1.03


@dataclass(frozen=True)
class Architecture:
    flop_per_sm_per_clock: dict[str, int]
    uncertain: list[str]
    compute_capability: str | None = None
    name_pattern: str = ""

    def peaks(self, sm_count: int, clock_hertz: float) -> dict[str, float]:
        return {dtype: rate * sm_count * clock_hertz for dtype, rate in self.flop_per_sm_per_clock.items()}


@functools.lru_cache(maxsize=None)
def architectures() -> dict[str, Architecture]:
    table = json.loads(Path(__file__).with_name("architectures.json").read_bytes())
    return {name: Architecture(**row) for name, row in table["architectures"].items()}


def architecture_of(name: str, compute_capability: str | None) -> Architecture | None:
    """The name matters too: a GeForce has half the tensor rate of its professional twin."""
    for row in architectures().values():
        if row.compute_capability == compute_capability and re.search(row.name_pattern, name):
            return row
    return None
