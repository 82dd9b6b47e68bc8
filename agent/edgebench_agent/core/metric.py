"""A figure of a case. It is declared once, and every view handles it from that."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from edgebench_agent.base.units import format_in


@dataclass(frozen=True)
class Metric:
    name: str
    # A base unit such as s, B or B/s; % for a share; × for a factor; or nothing for a plain number.
    unit: str = ""
    better: Literal["lower", "higher"] | None = None
    # Its column's heading in a terminal and in the report, where the name will not do.
    title: str = ""
    long_title: str = ""
    in_table: bool = True
    # In a table that is too wide, columns go in this order. 0 always stays.
    drop_order: int = 0

    def format(self, value: float) -> str:
        return format_in(value, self.unit)


# What any case may have, beside its workload's own.
COMMON_METRICS = (
    Metric("peak_ratio", "%", "higher", "peak", "of peak", drop_order=10),
    Metric("peak_memory_bytes", "B", "lower", "memory", drop_order=1),
)
