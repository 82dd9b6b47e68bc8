"""Finds a program's steps: an optimizer's, or else the calls of its outermost module, or else its loader's batches."""

from __future__ import annotations

import _thread
import functools
import sys
from types import FrameType
from typing import Any, Callable

from edgebench_agent.base import clock
from edgebench_agent.profiler.hooks.recorder import Recorder
from edgebench_agent.profiler.hooks.window import TraceWindow

# Best first.
SOURCES = ("optimizer", "model", "loader")
_MOST_MARKERS = 16


class StepHooks:
    def __init__(self, torch: Any, recorder: Recorder) -> None:
        self.window = TraceWindow(torch, recorder)
        self._torch, self._recorder = torch, recorder
        self._is_compiling: Callable[[], bool] = getattr(getattr(torch, "compiler", None), "is_compiling", bool)
        # Whatever may mark steps, such as a model and a loss module, with its number and the time spent in it.
        self._markers: dict[tuple[str, object], list[Any]] = {}
        self._leader: list[Any] | None = None
        self._in_module: set[int] = set()
        self._hook_optimizers()
        self._hook_modules()
        self._hook_loaders()
        self._hook_profiler()
        recorder.on_main_thread = self._between_instructions
        recorder.gpu_bytes = self.window.gpu_bytes

    def _mark(self, source: str, owner: object, start: float) -> None:
        try:
            end, marker = clock.now(), self._markers.get((source, owner))
            if marker is None:
                if len(self._markers) >= _MOST_MARKERS * (3 - SOURCES.index(source)):
                    return
                marker = self._markers[source, owner] = [-SOURCES.index(source), 0.0, len(self._markers)]
                self._recorder.add(("marker", marker[2], source))
            marker[1] += end - start if source == "model" else 1
            self._recorder.add(("mark", marker[2], round(start, 6), round(end, 6)))
            if self._leader is None or marker[:2] > self._leader[:2]:
                self._leader = marker
            if marker is self._leader and not self._in_worker():
                if self._recorder.sampler.thread[0] != _thread.get_ident():
                    self._recorder.sampler.thread = _thread.get_ident(), _thread.get_native_id()
                self.window.step(end)
        except Exception as error:
            self.window.give_up(error)

    def _in_worker(self) -> bool:
        return self._torch.utils.data.get_worker_info() is not None

    def _between_instructions(self, frame: FrameType) -> None:
        try:
            self.window.tick(frame)
        except Exception as error:
            self.window.give_up(error)

    def _hook_optimizers(self) -> None:
        def stepped(optimizer: object, *_: object) -> None:
            if not self._is_compiling():
                self._mark("optimizer", id(optimizer), clock.now())

        if register := getattr(sys.modules["torch.optim.optimizer"], "register_optimizer_step_post_hook", None):
            register(stepped)
            return
        initialize = self._torch.optim.Optimizer.__init__

        @functools.wraps(initialize)
        def initialize_and_hook(optimizer: Any, *arguments: Any, **keywords: Any) -> None:
            initialize(optimizer, *arguments, **keywords)
            kind, step = type(optimizer), type(optimizer).step

            @functools.wraps(step)
            def step_and_mark(instance: Any, *arguments: Any, **keywords: Any) -> Any:
                loss = step(instance, *arguments, **keywords)
                if type(instance).step is step_and_mark:
                    stepped(instance)
                return loss

            if not hasattr(step, "marks_steps"):
                vars(step_and_mark)["marks_steps"] = True
                kind.step = step_and_mark

        self._torch.optim.Optimizer.__init__ = initialize_and_hook

    def _hook_modules(self) -> None:
        module_class, in_module, is_compiling = self._torch.nn.Module, self._in_module, self._is_compiling
        call = module_class.__call__

        @functools.wraps(call)
        def call_and_mark(module: Any, /, *arguments: Any, **keywords: Any) -> Any:
            if is_compiling() or _thread.get_ident() in in_module:
                return call(module, *arguments, **keywords)
            thread, start = _thread.get_ident(), clock.now()
            in_module.add(thread)
            try:
                output = call(module, *arguments, **keywords)
            finally:
                in_module.discard(thread)
            self._mark("model", id(module), start)
            return output

        module_class.__call__ = call_and_mark

    def _hook_loaders(self) -> None:
        iterator_class = sys.modules["torch.utils.data.dataloader"]._BaseDataLoaderIter
        take, workers_seen = iterator_class.__next__, set()

        @functools.wraps(take)
        def take_and_mark(iterator: Any) -> Any:
            # A dataset's transforms are modules too, and no steps.
            thread, start = _thread.get_ident(), clock.now()
            is_outermost = thread not in self._in_module
            self._in_module.add(thread)
            try:
                batch = take(iterator)
            finally:
                if is_outermost:
                    self._in_module.discard(thread)
            if (workers := getattr(iterator, "_num_workers", 0)) not in workers_seen:
                workers_seen.add(workers)
                self._recorder.add(("workers", workers))
            self._mark("loader", None, start)
            return batch

        iterator_class.__next__ = take_and_mark

    def _hook_profiler(self) -> None:
        """One profiler ends another, so ours stands aside for the program's own."""
        profile_class = self._torch.autograd.profiler.profile
        prepare = profile_class._prepare_trace

        @functools.wraps(prepare)
        def stand_aside_and_prepare(profiler: Any, *arguments: Any, **keywords: Any) -> Any:
            self.window.stand_aside_for(profiler)
            return prepare(profiler, *arguments, **keywords)

        profile_class._prepare_trace = stand_aside_and_prepare
