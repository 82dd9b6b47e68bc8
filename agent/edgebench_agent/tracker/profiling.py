"""What profile_operation gives: a context manager that is also a decorator."""

from __future__ import annotations

import functools
import inspect
from contextvars import ContextVar
from typing import Any, Callable, Tuple, TypeVar

from edgebench_agent.base import clock
from edgebench_agent.tracker.stopwatch import Stopwatch
from edgebench_agent.tracker.telemetry import SHORTEST_ENERGY_SECONDS, Meter

Function = TypeVar("Function", bound=Callable[..., Any])

_LONGEST_PATH = 400
# The operation that this thread or task is in: the one around it, its path, the meter at its start, and its stopwatch.
_Frame = Tuple[Any, str, Meter, Stopwatch]
_innermost: ContextVar[_Frame | None] = ContextVar("edgebench_operation", default=None)


class Profiled:
    __slots__ = ("_meter", "_name", "_record")

    def __init__(self, name: str, meter: Callable[[], Meter], record: Callable[..., None]) -> None:
        self._name, self._meter, self._record = name, meter, record

    def __enter__(self) -> None:
        outer = _innermost.get()
        path = f"{outer[1]}/{self._name}"[-_LONGEST_PATH:] if outer else self._name
        _innermost.set((outer, path, self._meter(), Stopwatch()))

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        frame = _innermost.get()
        if frame is None:
            return
        outer, path, earlier, stopwatch = frame
        _innermost.set(outer)
        if kind is not None:
            self._record(path, None, 0.0, {})
        elif (seconds := stopwatch.stop()) is not None:
            joules, elapsed = {}, stopwatch.host_seconds
            if elapsed >= SHORTEST_ENERGY_SECONDS:
                joules = self._meter().joules_since(earlier, clock.now() - elapsed, clock.now())
            self._record(path, seconds, elapsed, joules)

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
