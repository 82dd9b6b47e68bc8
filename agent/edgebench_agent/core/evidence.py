"""What a rule may look at."""

from __future__ import annotations

from dataclasses import dataclass

from edgebench_agent.core import names
from edgebench_agent.core.result import CaseResult, Summary, select
from edgebench_agent.core.system import System


@dataclass(frozen=True)
class Evidence:
    case: CaseResult
    system: System
    # Telemetry from before the run's first case.
    idle: list[Summary]

    def throttled_share(self, *reasons: str) -> float:
        """The share of the case's samples in which the most frequent of these reasons held."""
        series = select(self.case.telemetry, names.THROTTLED)
        return max((one.mean for one in series if one.labels["reason"] in reasons), default=0.0)

    def clock_clause(self) -> str:
        clocks = select(self.case.telemetry, names.GPU_CLOCK, domain="sm")
        limits = select(self.case.telemetry, names.GPU_CLOCK_LIMIT)
        if len(clocks) != 1:
            return ""
        limit = f" of {limits[0].max / 1e6:.0f}" if limits else ""
        return f", at {clocks[0].mean / 1e6:.0f}{limit} MHz"
