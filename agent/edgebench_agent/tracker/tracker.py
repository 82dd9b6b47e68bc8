from __future__ import annotations

import itertools
import os
import sys
from time import perf_counter
from typing import Any, Callable, Iterable, Sequence, TypeVar, overload

from edgebench_agent.tracker import arguments
from edgebench_agent.tracker.arguments import Duration
from edgebench_agent.tracker.background import start_background
from edgebench_agent.tracker.figures import Alert, PerformanceMetrics, Trends
from edgebench_agent.tracker.inputs import (
    MemoryUsage,
    MetaLearningResult,
    PerformanceBaselines,
    PerformanceConfig,
    TrainingMetrics,
)
from edgebench_agent.tracker.loader import TimedLoader
from edgebench_agent.tracker.make_report import make_report
from edgebench_agent.tracker.memory import read_memory
from edgebench_agent.tracker.profiling import Profiled, begin_operation, end_operation
from edgebench_agent.tracker.readings import readings_of
from edgebench_agent.tracker.recorded import MOST_KEYS, LoaderPlace
from edgebench_agent.tracker.report import PerformanceReport
from edgebench_agent.tracker.series import LARGEST
from edgebench_agent.tracker.state import BATCH, TrackerState
from edgebench_agent.tracker.tensors import norm_parts, number, quick_norm

Result = TypeVar("Result")
Batch = TypeVar("Batch")


class PerformanceTracker:
    """Records a training or inference loop. It is thread-safe, and its memory is bounded.

    Recording a CUDA tensor does not wait for the GPU. The get_ methods and generate_report do.
    """

    def __init__(self, config: PerformanceConfig | None = None) -> None:
        config = PerformanceConfig() if config is None else config
        arguments.instance(config, PerformanceConfig, "PerformanceTracker")
        self._state = TrackerState(config)
        self._checked_names: set[str] = set()
        self._updates = itertools.count()
        self._stop = start_background(self._state, self)

    @classmethod
    def with_config(cls, config: PerformanceConfig) -> PerformanceTracker:
        return cls(config)

    def record_loss(self, loss: Any) -> None:
        state = self._state
        # After a step the caches are cold, and each further call here would cost microseconds.
        if type(loss) is not float:
            is_plain = type(loss).__name__ == "Tensor" and getattr(loss, "is_cpu", False) and loss.ndim == 0
            loss = loss.item() if is_plain else number(loss, "loss")
            if is_plain and type(loss) is not float:
                loss = arguments.real(loss, "loss")
        if type(loss) is float and -LARGEST < loss < LARGEST and not state.pending.awaited:
            state.losses.append(loss)
            if len(state.losses) >= BATCH:
                state.enter_ready()
            return
        # Those that wait apart are entered after the pending ones, and so must go first now to keep their place.
        if state.losses:
            state.enter_ready()
        self._state.put(state.recorded.add, "loss", loss)
        if isinstance(loss, float) and not abs(loss) < LARGEST and "loss" not in state.recorded.non_finite:
            state.snapshot(may_use_gpu=False)

    def record_optimization_step(self, duration: Duration, update: Any = None) -> None:
        """`update` is a tensor, an array, or numbers or tensors in a list. Only its norm is kept."""
        state = self._state
        ended_at = perf_counter()
        if not (type(duration) is float and 0 <= duration < 1e9):
            duration = arguments.seconds(duration)
        if update is not None and next(self._updates) % state.config.norm_every == 0:
            norm = quick_norm(update)
            if norm is not None and not state.pending.awaited:
                state.norms.append(norm)
            else:
                parts = norm_parts(update) if norm is None else [norm]
                # As with losses, those that wait apart must go first to keep their place.
                if state.norms:
                    state.enter_ready()
                state.put(state.recorded.add_update_norm, *parts)
        state.steps.append((duration, ended_at))
        if len(state.steps) >= BATCH:
            state.enter_ready()

    def iterate(self, loader: Iterable[Batch]) -> TimedLoader[Batch]:
        """The loader's batches, with each wait for one timed: for batch in tracker.iterate(loader)."""
        if not (hasattr(loader, "__iter__") or hasattr(loader, "__getitem__")):
            raise TypeError(f"loader must be something to loop over, as a DataLoader is, not {type(loader).__name__}.")
        caller, workers = sys._getframe(1), getattr(loader, "num_workers", None)
        file, function = os.path.basename(caller.f_code.co_filename), caller.f_code.co_name
        place = LoaderPlace(file, caller.f_lineno, function, workers if type(workers) is int else None)
        return TimedLoader(loader, self._state, place)

    def record_training_epoch(self, metrics: TrainingMetrics) -> None:
        arguments.instance(metrics, TrainingMetrics, "record_training_epoch")
        named = {"loss": metrics.validation_loss, "accuracy": metrics.validation_accuracy, **metrics.validation}
        validation = {
            arguments.label(name, "a validation figure's name"): one for name, one in named.items() if one is not None
        }
        self._state.put(
            self._state.recorded.add_epoch,
            arguments.seconds(metrics.duration),
            None if metrics.samples is None else arguments.count(metrics.samples, "samples"),
            list(validation),
            number(metrics.loss, "loss"),
            *(_optional(getattr(metrics, name), name) for name in ("learning_rate", "gradient_norm")),
            *(number(one, f"the validation {name}") for name, one in validation.items()),
        )

    def record_meta_step(self, result: MetaLearningResult) -> None:
        arguments.instance(result, MetaLearningResult, "record_meta_step")
        if not isinstance(result.task_losses, Iterable):
            raise TypeError(f"task_losses must be a list, not {type(result.task_losses).__name__}.")
        self._state.put(
            self._state.recorded.add_meta_step,
            None if result.duration is None else arguments.seconds(result.duration),
            arguments.count(result.adaptation_steps, "adaptation_steps"),
            number(result.meta_loss, "meta_loss"),
            *(number(loss, "each of task_losses") for loss in result.task_losses),
        )

    def record_inference(self, input_size: int | Sequence[int], duration: Duration, output_quality: Any = None) -> None:
        """`input_size` is a number of items, or a shape whose first side is that."""
        is_shape = isinstance(input_size, (tuple, list)) and len(input_size) > 0
        sides = [arguments.count(side, "input_size", least=1) for side in (input_size if is_shape else [input_size])]  # type: ignore[union-attr]
        size = "x".join(map(str, sides[:8])) if len(sides) > 1 else sides[0]
        quality = _optional(output_quality, "output_quality")
        self._state.put(self._state.recorded.add_inference, size, sides[0], arguments.seconds(duration), quality)

    def record_memory_usage(self, usage: MemoryUsage | None = None) -> None:
        """With no argument, it reads the host and the GPU itself."""
        usage = read_memory() if usage is None else usage
        arguments.instance(usage, MemoryUsage, "record_memory_usage")
        checked = {name: arguments.amount(value, name) for name, value in vars(usage).items() if value is not None}
        self._state.put(self._state.recorded.add_memory, MemoryUsage(**checked))

    @overload
    def profile_operation(self, name: str) -> Profiled: ...

    @overload
    def profile_operation(self, name: str, operation: Callable[[], Result]) -> Result: ...

    def profile_operation(self, name: str, operation: Any = ...) -> Any:
        """Times the call and returns its result. With the name alone, it is a context manager and a decorator."""
        if type(name) is not str or name not in self._checked_names:
            arguments.label(name, "name")
            if len(self._checked_names) < MOST_KEYS:
                self._checked_names.add(name)
        state = self._state
        if operation is ...:
            return Profiled(name, state, self)
        if not callable(operation):
            raise TypeError(f"operation must be a function, not {type(operation).__name__}. Write 'lambda: f(x)'.")
        has_failed = True
        begin_operation(state, name)
        try:
            result, has_failed = operation(), False
        finally:
            end_operation(state, has_failed)
        return result

    def get_loss_history(self) -> list[float]:
        """The latest finite losses, oldest first."""
        state = self._state
        state.pending.collect(may_wait=True)
        with state.lock:
            state.enter_ready()
            return state.recorded.values["loss"].last(state.config.history_size)

    def get_metrics(self) -> PerformanceMetrics:
        return self._state.snapshot().metrics

    def get_trends(self) -> Trends:
        return self._state.snapshot().trends

    def get_alerts(self) -> list[Alert]:
        """Those that hold now."""
        return self._state.snapshot().alerts

    def set_baselines(self, baselines: PerformanceBaselines) -> None:
        arguments.instance(baselines, PerformanceBaselines, "set_baselines")
        self._state.baselines = baselines

    def generate_report(self) -> PerformanceReport:
        state = self._state
        snapshot = state.snapshot()
        with state.lock:
            return make_report(snapshot, state.recorded, state.telemetry.totals.summaries() if state.telemetry else [])

    def collect(self) -> Iterable[Any]:
        """For prometheus-client: REGISTRY.register(tracker)."""
        # A training script that has no registry need not have prometheus-client.
        from edgebench_agent.exporter.families import ReadingsCollector

        return ReadingsCollector(lambda: readings_of(self._state.snapshot(may_use_gpu=False))).collect()

    def describe(self) -> list[Any]:
        """Tells prometheus-client that its metrics come and go."""
        return []

    def close(self) -> None:
        """Stops the telemetry, and leaves the exporter. What was recorded can still be read."""
        self._stop()

    def __enter__(self) -> PerformanceTracker:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()


def _optional(value: Any, name: str) -> object:
    return None if value is None else number(value, name)
