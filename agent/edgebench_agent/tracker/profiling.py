"""What profile_operation gives: a context manager that is also a decorator."""

from __future__ import annotations

import functools
import inspect
from contextvars import ContextVar
from time import perf_counter
from typing import Any, Callable, Optional, Tuple, TypeVar

from edgebench_agent.base import clock
from edgebench_agent.tracker.state import BATCH, TrackerState
from edgebench_agent.tracker.stopwatch import Stopwatch, may_use_gpu
from edgebench_agent.tracker.telemetry import SHORTEST_ENERGY_SECONDS, Meter

Function = TypeVar("Function", bound=Callable[..., Any])

_LONGEST_PATH = 400
# The operation that this thread or task is in: the one around it, its path, the meter at its start,
# its stopwatch if a GPU is in use, and when it began.
_Frame = Tuple[Any, str, Optional[Meter], Optional[Stopwatch], float]
_innermost: ContextVar[_Frame | None] = ContextVar("edgebench_operation", default=None)


def begin_operation(state: TrackerState, name: str) -> None:
    outer = _innermost.get()
    path = f"{outer[1]}/{name}"[-_LONGEST_PATH:] if outer else name
    meter = state.telemetry.meter if state.telemetry else None
    _innermost.set((outer, path, meter, Stopwatch() if may_use_gpu() else None, perf_counter()))


def end_operation(state: TrackerState, has_failed: bool) -> None:
    now, frame = perf_counter(), _innermost.get()
    if frame is None:
        return
    outer, path, earlier, stopwatch, began = frame
    _innermost.set(outer)
    if has_failed:
        state.put(state.recorded.add_operation, path, None, 0.0, {}, began)
    elif stopwatch is None and now - began < SHORTEST_ENERGY_SECONDS and not may_use_gpu():
        state.operations.append((path, now - began, now))
        if len(state.operations) >= BATCH:
            state.enter_ready()
    elif (seconds := (stopwatch := stopwatch or Stopwatch(began)).stop()) is not None:
        joules, elapsed = {}, stopwatch.host_seconds
        if earlier and elapsed >= SHORTEST_ENERGY_SECONDS:
            joules = state.meter().joules_since(earlier, clock.now() - elapsed, clock.now())
        state.put(state.recorded.add_operation, path, seconds, elapsed, joules, began)


class Profiled:
    __slots__ = ("_name", "_state", "_tracker")

    def __init__(self, name: str, state: TrackerState, tracker: object) -> None:
        # A decorated function keeps its tracker, and so the tracker's thread, alive.
        self._name, self._state, self._tracker = name, state, tracker

    def __enter__(self) -> None:
        begin_operation(self._state, self._name)

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        end_operation(self._state, kind is not None)

    def __call__(self, function: Function) -> Function:
        if not callable(function) or inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError(
                "profile_operation decorates a function that is not a generator. Use 'with' around the loop."
            )

        @functools.wraps(function)
        def timed(*arguments: Any, **keywords: Any) -> Any:
            with self:
                return function(*arguments, **keywords)

        @functools.wraps(function)
        async def timed_coroutine(*arguments: Any, **keywords: Any) -> Any:
            with self:
                return await function(*arguments, **keywords)

        return timed_coroutine if inspect.iscoroutinefunction(function) else timed  # type: ignore[return-value]
