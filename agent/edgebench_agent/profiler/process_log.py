"""Reads back what the hooks wrote in one process."""

from __future__ import annotations

import json
from array import array
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Iterator, Tuple

from edgebench_agent.profiler.hooks.recorder import LOG_SUFFIX
from edgebench_agent.profiler.hooks.stacks import BLOCKED
from edgebench_agent.profiler.hooks.steps import SOURCES

# A file, a line and a function.
Frame = Tuple[str, int, str]
_FEWEST_MARKS = 3


@dataclass
class Marker:
    source: str
    starts: array[float] = field(default_factory=lambda: array("d"))
    ends: array[float] = field(default_factory=lambda: array("d"))

    @property
    def rank(self) -> tuple[int, float]:
        weight = sum(self.ends) - sum(self.starts) if self.source == "model" else len(self.ends)
        return -SOURCES.index(self.source) if self.source in SOURCES else 1, weight


@dataclass
class ProcessLog:
    libraries: list[str] = field(default_factory=list)
    working_folder: str = ""
    stacks: list[list[Frame]] = field(default_factory=list)
    markers: dict[int, Marker] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    # The trace's file, and when its clock mark was made and it was closed.
    window: tuple[str, float, float] | None = None
    # When tracing slowed the program.
    disturbed: list[tuple[float, float]] = field(default_factory=list)
    gpu_bytes: list[tuple[float, int]] = field(default_factory=list)
    # None if the GPU was not used.
    is_gpu_traced: bool | None = None
    loader_workers: int | None = None
    is_exact: bool = True
    _samples: array[float] = field(default_factory=lambda: array("d"))

    @property
    def steps(self) -> Marker | None:
        enough = (one for one in self.markers.values() if len(one.ends) >= _FEWEST_MARKS)
        return max(enough, key=lambda one: one.rank, default=None)

    @property
    def is_loader_worker(self) -> bool:
        return any(function == "_worker_loop" for stack in self.stacks[-5:] for _, _, function in stack)

    @property
    def running_seconds(self) -> float:
        return sum(seconds for _, seconds, _, state in self.samples() if state != BLOCKED)

    def add_sample(self, t: float, seconds: float, stack: int, state: int) -> None:
        self._samples.extend((t, seconds, stack, state))

    def samples(self) -> Iterator[tuple[float, float, int, int]]:
        values = iter(self._samples)
        return ((t, seconds, int(stack), int(state)) for t, seconds, stack, state in zip(*[values] * 4))

    def add(self, kind: str, *fields: Any) -> None:
        if kind == "sample":
            self.add_sample(*fields)
        elif kind == "mark":
            marker = self.markers.setdefault(fields[0], Marker("model"))
            marker.starts.append(fields[1])
            marker.ends.append(fields[2])
        elif kind == "marker":
            self.markers[fields[0]] = Marker(fields[1])
        elif kind == "stack":
            self.stacks.append([(_as_text(file), line, _as_text(function)) for file, line, function in fields[0]])
        elif kind == "libraries":
            self.libraries, self.working_folder = fields
        elif kind == "note":
            self.notes.append(_as_text(fields[0]))
        elif kind == "window":
            self.window = fields[0], fields[1], fields[2]
        elif kind == "disturbed":
            self.disturbed.append((fields[0], fields[1]))
        elif kind == "gpu":
            self.is_gpu_traced = fields[0]
        elif kind == "workers":
            self.loader_workers = max(self.loader_workers or 0, fields[0])
        elif kind == "state":
            self.is_exact = fields[1]
            if fields[2] is not None:
                self.gpu_bytes.append((fields[0], fields[2]))


def read_logs(folder: Path) -> Iterator[ProcessLog]:
    for path in sorted(folder.glob(f"*{LOG_SUFFIX}")):
        log = ProcessLog()
        with path.open("rb") as file:
            for line in file:
                try:
                    entries = json.loads(line)
                except ValueError:
                    # The process was killed, or the disk was full, halfway through it.
                    break
                for entry in entries:
                    log.add(*entry)
        yield log


def _as_text(name: str) -> str:
    return name.encode(errors="replace").decode()[:1000]
