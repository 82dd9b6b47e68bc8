"""The same insight inside the user's own training loop. It uses torch only if the user has imported it."""

from edgebench_agent.tracker.figures import Alert, PerformanceMetrics, Trend, Trends
from edgebench_agent.tracker.inputs import (
    MemoryUsage,
    MetaLearningResult,
    PerformanceBaselines,
    PerformanceConfig,
    TrainingMetrics,
)
from edgebench_agent.tracker.report import PerformanceReport
from edgebench_agent.tracker.tracker import PerformanceTracker

__all__ = [
    "Alert",
    "MemoryUsage",
    "MetaLearningResult",
    "PerformanceBaselines",
    "PerformanceConfig",
    "PerformanceMetrics",
    "PerformanceReport",
    "PerformanceTracker",
    "TrainingMetrics",
    "Trend",
    "Trends",
]
