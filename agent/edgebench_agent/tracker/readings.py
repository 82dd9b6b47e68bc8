"""A tracker's figures as readings, for the exporter or the user's own registry."""

from __future__ import annotations

from typing import Iterator

from edgebench_agent.core import names
from edgebench_agent.core.reading import Reading, reading
from edgebench_agent.tracker.state import Snapshot

_DIRECTIONS = {"improving": 1, "flat": 0, "worsening": -1}


def readings_of(snapshot: Snapshot) -> list[Reading]:
    known = ((name, value, labels) for name, value, labels in _readings(snapshot) if value is not None)
    return [reading(name, value, tracker=snapshot.metrics.name, **labels) for name, value, labels in known]


def _readings(snapshot: Snapshot) -> Iterator[tuple[str, float | None, dict[str, str]]]:
    metrics = snapshot.metrics
    steps = metrics.step_seconds or metrics.meta_step_seconds
    yield names.TRAINING_ALERTS, len(snapshot.alerts), {}
    for code in {alert.code.partition(":")[0] for alert in snapshot.alerts}:
        yield names.TRAINING_ALERT, 1, {"code": code}
    yield names.TRAINING_LOSS, metrics.loss.recent if metrics.loss else None, {}
    yield names.TRAINING_STEPS, steps.count if steps else None, {}
    yield names.TRAINING_STEP_TIME, snapshot.recent_step_seconds, {}
    yield names.TRAINING_EPOCHS, metrics.epoch_seconds.count if metrics.epoch_seconds else None, {}
    yield names.TRAINING_SAMPLE_RATE, snapshot.recent_samples_per_second, {}
    yield names.TRAINING_LEARNING_RATE, metrics.learning_rate, {}
    for kind, level in (("update", metrics.update_norm), ("gradient", metrics.gradient_norm)):
        yield names.TRAINING_NORM, level.last if level else None, {"kind": kind}
    for kind, level in (("host", metrics.host_memory_bytes), ("gpu", metrics.gpu_memory_bytes)):
        yield names.TRAINING_MEMORY, level.last if level else None, {"kind": kind}
    for figure, level in metrics.validation.items():
        yield names.TRAINING_VALIDATION, level.last, {"figure": figure}
    for series in ("loss", "step_time", "throughput", "memory"):
        if trend := getattr(snapshot.trends, series):
            yield names.TRAINING_TREND, _DIRECTIONS[trend.direction], {"series": series}
    for size, inference in metrics.inference.items():
        labels = {"input_size": str(size)}
        yield names.INFERENCE_CALLS, inference.seconds.count, labels
        yield names.INFERENCE_QUALITY, inference.mean_quality, labels
        for percentile in ("50", "95", "99"):
            seconds = getattr(inference.seconds, f"p{percentile}")
            yield names.INFERENCE_TIME, seconds, {**labels, "percentile": percentile}
    for path, operation in metrics.operations.items():
        labels = {"operation": path}
        yield names.OPERATION_CALLS, operation.calls, labels
        yield names.OPERATION_ERRORS, operation.errors, labels
        yield names.OPERATION_TIME, operation.seconds.total if operation.seconds else None, labels
