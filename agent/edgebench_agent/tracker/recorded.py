"""All that has been recorded, in bounded memory. The caller holds the lock."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Callable, Mapping, Sequence, TypeVar

from edgebench_agent.tracker.figures import InferenceFigures, InputSize, OperationFigures, PerformanceMetrics
from edgebench_agent.tracker.inputs import MemoryUsage, PerformanceConfig
from edgebench_agent.tracker.series import LARGEST, Durations, Values

Key = TypeVar("Key", bound=InputSize)
Item = TypeVar("Item")

# Of input sizes, of operations and of validation figures. Any further ones are counted together.
MOST_KEYS = 64
OTHER = "other"
_LOSSES = ("loss", "meta_loss", "epoch_loss")
_SERIES = (
    *("update_norm", "epoch_loss", "gradient_norm", "learning_rate", "meta_loss", "task_loss"),
    *("host_bytes", "gpu_bytes", "gpu_reserved_bytes", "step_time", "throughput"),
)


@dataclass
class Inference:
    throughput: Values
    seconds: Durations = field(default_factory=Durations)
    quality: Values = field(default_factory=lambda: Values(1))
    items: int = 0


@dataclass
class Operation:
    seconds: Durations = field(default_factory=Durations)
    errors: int = 0
    joules: dict[str, Values] = field(default_factory=dict)


class Recorded:
    def __init__(self, config: PerformanceConfig) -> None:
        self._window = config.trend_window
        self.values = {name: Values(config.trend_window) for name in _SERIES}
        self.values["loss"] = Values(max(config.history_size, config.trend_window))
        self.steps, self.epochs, self.meta_steps = Durations(), Durations(), Durations()
        # By what the device was going through, as the telemetry last said. Empty for nothing.
        self.steps_under: dict[str, Durations] = {}
        self.condition: str | None = None
        self.validation: dict[str, Values] = {}
        self.inference: dict[InputSize, Inference] = {}
        self.operations: dict[str, Operation] = {}
        self.non_finite: Counter[str] = Counter()
        # How many finite losses there were when the last that was not came.
        self.lost_at: int | None = None
        self.samples, self.sampled_seconds, self.adaptation_steps = 0, 0.0, 0

    @property
    def loss(self) -> Values:
        return next((self.values[name] for name in _LOSSES if self.values[name].count), self.values["loss"])

    @property
    def throughput(self) -> Sequence[float]:
        """Of epochs, or failing that of the commonest input size."""
        commonest = max(self.inference.values(), key=lambda one: one.seconds.count, default=None)
        return list(self.values["throughput"].latest or (commonest.throughput.latest if commonest else ()))

    def add(self, name: str, value: float | None, series: Values | None = None) -> None:
        if value is not None and -LARGEST < value < LARGEST:
            (series or self.values[name]).extend([value])
        elif value is not None:
            self.non_finite[name] += 1
            if name in _LOSSES:
                self.lost_at = self.loss.count

    def add_steps(self, values: Sequence[float]) -> None:
        self.steps.extend(values)
        self._add_step_times(values)

    def add_step(self, seconds: float, *norm_parts: float) -> None:
        self.add_steps([seconds])
        self.add("update_norm", math.hypot(*norm_parts) if norm_parts else None)

    def add_epoch(self, seconds: float, samples: int | None, validation: Sequence[str], *figures: float | None) -> None:
        self.epochs.extend([seconds])
        if samples is not None and seconds:
            self.samples, self.sampled_seconds = self.samples + samples, self.sampled_seconds + seconds
            self.add("throughput", samples / seconds)
        for name, value in zip(("epoch_loss", "learning_rate", "gradient_norm"), figures):
            self.add(name, value)
        for name, value in zip(validation, figures[3:]):
            self.add("validation figure", value, _entry(self.validation, name, lambda: Values(self._window)))

    def add_meta_step(
        self, seconds: float | None, adaptation_steps: int, meta_loss: float, *task_losses: float
    ) -> None:
        if seconds is not None:
            self.meta_steps.extend([seconds])
            if not self.steps.count:
                self._add_step_times([seconds])
        self.adaptation_steps += adaptation_steps
        self.add("meta_loss", meta_loss)
        for loss in task_losses:
            self.add("task_loss", loss)

    def add_inference(self, size: InputSize, items: int, seconds: float, quality: float | None) -> None:
        entry = _entry(self.inference, size, lambda: Inference(Values(self._window)))
        entry.seconds.extend([seconds])
        entry.items += items
        self.add("throughput", items / seconds if seconds else None, entry.throughput)
        self.add("output_quality", quality, entry.quality)

    def add_memory(self, usage: MemoryUsage) -> None:
        for name, value in vars(usage).items():
            self.add(name, value)

    def add_operation(self, path: str, seconds: float | None, host_seconds: float, joules: Mapping[str, float]) -> None:
        """With no time, it raised."""
        entry = _entry(self.operations, path, Operation)
        if seconds is None:
            entry.errors += 1
            return
        entry.seconds.extend([seconds])
        # Energy is measured until the call returns, so it counts only if the GPU was done by about then.
        for scope in joules if seconds <= 1.1 * host_seconds else ():
            entry.joules.setdefault(scope, Values(1)).extend([joules[scope]])

    def metrics(self, name: str, elapsed_seconds: float, joules: dict[str, float]) -> PerformanceMetrics:
        levels = {key: series.level() for key, series in self.values.items()}
        return PerformanceMetrics(
            name=name,
            elapsed_seconds=elapsed_seconds,
            loss=self.loss.level(),
            non_finite_count=sum(self.non_finite.values()),
            step_seconds=self.steps.latency(),
            update_norm=levels["update_norm"],
            epoch_seconds=self.epochs.latency(),
            epoch_loss=levels["epoch_loss"],
            samples=self.samples,
            samples_per_second=self.samples / self.sampled_seconds if self.sampled_seconds else None,
            learning_rate=_part(self.values["learning_rate"], "last"),
            gradient_norm=levels["gradient_norm"],
            validation={key: level for key, series in self.validation.items() if (level := series.level())},
            meta_step_seconds=self.meta_steps.latency(),
            meta_loss=levels["meta_loss"],
            task_loss=levels["task_loss"],
            adaptation_steps=self.adaptation_steps,
            inference={
                size: InferenceFigures(
                    latency, one.items / latency.total if latency.total else None, _part(one.quality, "mean")
                )
                for size, one in self.inference.items()
                if (latency := one.seconds.latency())
            },
            host_memory_bytes=levels["host_bytes"],
            gpu_memory_bytes=levels["gpu_bytes"],
            gpu_reserved_bytes=levels["gpu_reserved_bytes"],
            operations={
                path: OperationFigures(
                    one.seconds.count + one.errors,
                    one.errors,
                    one.seconds.latency(),
                    {scope: _part(series, "mean") or 0 for scope, series in one.joules.items()},
                )
                for path, one in self.operations.items()
            },
            joules=joules,
        )

    def _add_step_times(self, values: Sequence[float]) -> None:
        self.values["step_time"].extend(values)
        if self.condition is not None:
            _entry(self.steps_under, self.condition, Durations).extend(values)


def _entry(entries: dict[Key, Item], key: Key, make: Callable[[], Item]) -> Item:
    if key not in entries:
        key = key if len(entries) < MOST_KEYS else OTHER  # type: ignore[assignment]
        if key not in entries:
            entries[key] = make()
    return entries[key]


def _part(series: Values, name: str) -> float | None:
    return getattr(series.level(), name, None)
