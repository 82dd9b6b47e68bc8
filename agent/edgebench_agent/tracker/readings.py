"""A tracker's figures as readings, for the exporter or the user's own registry."""

from __future__ import annotations

from typing import Iterator

from edgebench_agent.core import names
from edgebench_agent.core.reading import Reading, reading
from edgebench_agent.tracker.figures import Latency
from edgebench_agent.tracker.report import Review

_DIRECTIONS = {"improving": 1, "flat": 0, "worsening": -1}


def readings_of(review: Review) -> list[Reading]:
    found = _readings(review)
    return [
        reading(name, value, tracker=review.metrics.name, **labels)
        for name, value, labels in found
        if value is not None
    ]


def _readings(review: Review) -> Iterator[tuple[str, float | None, dict[str, str]]]:
    metrics = review.metrics
    steps = metrics.step_seconds or metrics.meta_step_seconds
    yield names.TRAINING_ALERTS, len(review.alerts), {}
    for code in {alert.code.partition(":")[0] for alert in review.alerts}:
        yield names.TRAINING_ALERT, 1, {"code": code}
    yield names.TRAINING_LOSS, metrics.loss.recent if metrics.loss else None, {}
    yield names.TRAINING_STEPS, steps.count if steps else None, {}
    yield names.TRAINING_STEP_TIME, review.recent_step_seconds, {}
    yield names.TRAINING_EPOCHS, metrics.epoch_seconds.count if metrics.epoch_seconds else None, {}
    yield names.TRAINING_SAMPLE_RATE, review.recent_samples_per_second, {}
    yield names.TRAINING_LEARNING_RATE, metrics.learning_rate, {}
    for kind, level in (("update", metrics.update_norm), ("gradient", metrics.gradient_norm)):
        yield names.TRAINING_NORM, level.last if level else None, {"kind": kind}
    for kind, level in (("host", metrics.host_memory_bytes), ("gpu", metrics.gpu_memory_bytes)):
        yield names.TRAINING_MEMORY, level.last if level else None, {"kind": kind}
    for figure, level in metrics.validation.items():
        yield names.TRAINING_VALIDATION, level.last, {"figure": figure}
    for series in ("loss", "step_time", "throughput", "memory"):
        if trend := getattr(review.trends, series):
            yield names.TRAINING_TREND, _DIRECTIONS[trend.direction], {"series": series}
    for size, inference in metrics.inference.items():
        labels = {"input_size": str(size)}
        yield names.INFERENCE_CALLS, inference.seconds.count, labels
        yield names.INFERENCE_QUALITY, inference.mean_quality, labels
        yield from ((names.INFERENCE_TIME, value, {**labels, **own}) for own, value in _percentiles(inference.seconds))
    for path, operation in metrics.operations.items():
        labels = {"operation": path}
        yield names.OPERATION_CALLS, operation.calls, labels
        yield names.OPERATION_ERRORS, operation.errors, labels
        yield names.OPERATION_TIME, operation.seconds.total if operation.seconds else None, labels


def _percentiles(latency: Latency) -> list[tuple[dict[str, str], float]]:
    return [({"percentile": name[1:]}, getattr(latency, name)) for name in ("p50", "p95", "p99")]
