"""One host in full: its sensors, and below them its processes."""

from __future__ import annotations

import textwrap
from typing import Callable, Sequence

from edgebench_agent.base.text import counted, printable
from edgebench_agent.base.units import format_bytes
from edgebench_agent.core.live import Process, Status
from edgebench_agent.views.live.lines import BOLD, DIM, INVERSE, RED, Line, padded, plain
from edgebench_agent.views.live.sensors import sensor_lines
from edgebench_agent.views.live.watched import WatchedHost

ORDERS: dict[str, Callable[[Process], tuple[float, ...]]] = {
    "GPU": lambda one: (bool(one.gpus), one.gpu_ratio or 0, one.gpu_memory_bytes or 0, *ORDERS["CPU"](one)),
    "CPU": lambda one: (one.cpu_ratio or 0, one.memory_bytes or 0, -one.pid),
    "memory": lambda one: (one.memory_bytes or 0, -one.pid),
}
_FEWEST_PROCESSES = 3
_TALL_LINES = 40
_WANTED_SOURCES = ("gpu_processes", "processes")
# The view has no use for the CPU's energy counter.
_ROOT_ADDS = {"nvmap": "processes' GPU memory", "rails": "power", "cpu_energy": ""}


def host_page(
    host: WatchedHost, columns: int, height: int, order: str = "GPU", first: int = 0, only_processes: bool = False
) -> list[Line]:
    status = host.status
    names = [host.name or (status.hostname if status else ""), status.chip if status else ""]
    title = plain(" · ".join(filter(None, names)), BOLD)
    if host.problem or not status:
        return [title, *(plain(line, RED) for line in wrapped(host.problem or "", columns))][:height]
    notes = _notes(status)
    upper = [] if only_processes else sensor_lines(host, columns, height >= _TALL_LINES)
    room = height - 1 - len(notes) - (1 + min(_FEWEST_PROCESSES, len(status.processes)) if status.processes else 0)
    if len(upper) > room:
        kept = max(room - 1, min(3, height - 2), 0)
        upper[kept:] = [plain(f"… and {counted(len(upper) - kept, 'more line')}, in a taller window", DIM)]
    processes = sorted(status.processes, key=ORDERS[order], reverse=True)
    rows = max(0, height - 2 - len(upper) - len(notes))
    heading = f"COMMAND ({status.process_count:,} in all, by {order})"
    return [title, *upper, *_table(processes, heading, slice(first, first + rows), columns), *notes][:height]


def wrapped(text: str, columns: int) -> list[str]:
    return textwrap.wrap(printable(text), max(columns, 10))


def _notes(status: Status) -> list[Line]:
    locked = (name for name, why in status.missing.items() if why.endswith("needs root"))
    added = ", ".join(filter(None, (_ROOT_ADDS.get(name, name.replace("_", " ")) for name in locked)))
    notes = [f"Not shown: {why}" for name in _WANTED_SOURCES if (why := status.missing.get(name))]
    return [plain(note, DIM) for note in [*notes, f"Root would add: {added}" * bool(added)] if note]


def _table(processes: Sequence[Process], heading: str, shown: slice, columns: int) -> list[Line]:
    if not processes[shown]:
        return []
    figures: list[tuple[str, int, Callable[[Process], str]]] = []
    if any(one.gpus for one in processes):
        figures.append(("GPU", 3, lambda one: ",".join(one.gpus)))
    if any(one.gpu_ratio is not None for one in processes):
        figures.append(("GPU%", 4, lambda one: _percent(one.gpu_ratio)))
    if any(one.gpu_memory_bytes is not None for one in processes):
        figures.append(("GPU MEM", 8, lambda one: _size(one.gpu_memory_bytes)))
    figures += [("CPU%", 4, lambda one: _percent(one.cpu_ratio)), ("MEM", 8, lambda one: _size(one.memory_bytes))]

    def row(pid: object, user: str, cells: Sequence[str], command: str) -> str:
        numbers = " ".join(cell.rjust(width) for cell, (_, width, _) in zip(cells, figures))
        return f"{pid:>7} {padded(user, 8)} {numbers} {command}"

    return [
        plain(padded(row("PID", "USER", [title for title, _, _ in figures], heading), columns), INVERSE),
        *(
            plain(row(one.pid, one.user, [cell(one) for _, _, cell in figures], one.command))
            for one in processes[shown]
        ),
    ]


def _percent(ratio: float | None) -> str:
    return "" if ratio is None else f"{ratio * 100:.0f}"


def _size(count: float | None) -> str:
    return "" if count is None else format_bytes(count)
