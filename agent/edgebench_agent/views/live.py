"""Telemetry as a screen that redraws itself: a bar and a recent history for each thing that moves."""

from __future__ import annotations

import contextlib
import shutil
import sys
from collections import deque
from dataclasses import dataclass
from typing import Iterator, Sequence

import click

from edgebench_agent.base.text import printable, shorten
from edgebench_agent.core import names
from edgebench_agent.core.reading import Reading
from edgebench_agent.views.device import format_reading

_LABEL_WIDTH, _VALUE_WIDTH, _BAR_WIDTH = 24, 10, 16
_HISTORY = 200
_LEVELS = "▁▂▃▄▅▆▇█"
_HOT_CELSIUS = 100


@dataclass(frozen=True)
class _Gauge:
    label: str
    reading: Reading
    # What a full bar stands for, where there is such a limit.
    full: float | None = None


class LiveView:
    def __init__(self, title: str) -> None:
        self._title = title
        self._history: dict[str, deque[float]] = {}

    def frame(self, readings: Sequence[Reading], columns: int, lines: int) -> list[str]:
        state = " · ".join(_states(readings))
        alarms = " · ".join(_alarms(readings))
        head = [click.style(shorten(printable(self._title), columns), bold=True), shorten(printable(state), columns)]
        head.append(click.style(shorten(printable(alarms), columns), fg="red", bold=True))
        rows = [self._row(gauge, columns) for gauge in _gauges(readings)]
        room = max(1, lines - len(head) - 1)
        if len(rows) > room:
            rows[room - 1 :] = [f"… and {len(rows) - room + 1} more, in a taller window"[:columns]]
        return [*head, *rows]

    def _row(self, gauge: _Gauge, columns: int) -> str:
        value = gauge.reading.value
        history = self._history.setdefault(gauge.label, deque(maxlen=_HISTORY))
        history.append(value)
        label = shorten(printable(gauge.label), _LABEL_WIDTH)
        text = f"{label:<{_LABEL_WIDTH}}{format_reading(gauge.reading.name, value):>{_VALUE_WIDTH}}"
        room = columns - len(text) - _BAR_WIDTH - 5
        if room < 1:
            return text[:columns]
        bar = " " * _BAR_WIDTH
        if gauge.full:
            filled = round(_BAR_WIDTH * _clamped(value / gauge.full))
            is_hot = gauge.reading.name == names.TEMPERATURE and value >= 0.8 * _HOT_CELSIUS
            bar = click.style("█" * filled, fg="red" if is_hot else "green") + click.style(
                "░" * (_BAR_WIDTH - filled), dim=True
            )
        top = gauge.full or max(history) or 1
        past = "".join(_LEVELS[round(7 * _clamped(one / top))] for one in list(history)[-room:])
        return f"{text}  {bar}  {click.style(past, fg='cyan')}"


@contextlib.contextmanager
def whole_screen() -> Iterator[None]:
    """The terminal's alternate screen, so that what was there comes back afterwards."""
    print("\x1b[?1049h\x1b[?25l", end="", flush=True)
    try:
        yield
    finally:
        print("\x1b[?25h\x1b[?1049l", end="", flush=True)


def draw(view: LiveView, readings: Sequence[Reading], in_colour: bool) -> None:
    lines = view.frame(readings, *shutil.get_terminal_size())
    # Overwriting in place does not flicker, as clearing first would.
    sys.stdout.write(
        "\x1b[H" + "".join(f"{line if in_colour else click.unstyle(line)}\x1b[K\n" for line in lines) + "\x1b[J"
    )
    sys.stdout.flush()


def _clamped(share: float) -> float:
    return min(1.0, max(0.0, share))


def _named(readings: Sequence[Reading], name: str) -> list[tuple[Reading, dict[str, str]]]:
    return [(one, dict(one.labels)) for one in readings if one.name == name]


def _gauges(readings: Sequence[Reading]) -> Iterator[_Gauge]:
    def limit(name: str, labels: dict[str, str]) -> float | None:
        return next((one.value for one, its in _named(readings, name) if its.get("gpu") == labels.get("gpu")), None)

    for one, labels in _named(readings, names.GPU_UTILIZATION):
        yield _Gauge(f"GPU {labels['gpu']} load", one, 1)
    for one, labels in _named(readings, names.GPU_CLOCK):
        if labels["domain"] == "sm":
            yield _Gauge(f"GPU {labels['gpu']} clock", one, limit(names.GPU_CLOCK_LIMIT, labels))
        else:
            yield _Gauge(f"GPU {labels['gpu']} memory clock", one)
    for one, labels in _named(readings, names.GPU_MEMORY_USED):
        yield _Gauge(f"GPU {labels['gpu']} memory", one, limit(names.GPU_MEMORY_TOTAL, labels))
    for one, labels in _named(readings, names.GPU_POWER):
        yield _Gauge(f"GPU {labels['gpu']} power", one, limit(names.GPU_POWER_LIMIT, labels))
    yield from (_Gauge("CPU load", one, 1) for one, _ in _named(readings, names.CPU_UTILIZATION))
    if clocks := [one for one, _ in _named(readings, names.CPU_CLOCK)]:
        yield _Gauge("CPU clock, fastest", max(clocks, key=lambda one: one.value))
    for one, labels in _named(readings, names.MEMORY_USED):
        yield _Gauge("Memory", one, limit(names.MEMORY_TOTAL, labels))
    yield from (_Gauge("Module power", one) for one, _ in _named(readings, names.MODULE_POWER))
    yield from (_Gauge(f"  {labels['rail']}", one) for one, labels in _named(readings, names.RAIL_POWER))
    yield from (_Gauge("Fan", one, 1) for one, _ in _named(readings, names.FAN_SPEED))
    for one, labels in _named(readings, names.TEMPERATURE):
        yield _Gauge(f"Heat, {labels['sensor']} {labels.get('gpu', '')}".strip(), one, _HOT_CELSIUS)


def _states(readings: Sequence[Reading]) -> Iterator[str]:
    yield from (f"mode {labels['mode']}" for _, labels in _named(readings, names.POWER_MODE))
    yield from (f"clocks {'pinned' if one.value else 'not pinned'}" for one, _ in _named(readings, names.CLOCKS_PINNED))
    yield from ("on battery" if one.value else "on mains" for one, _ in _named(readings, names.ON_BATTERY))
    yield from (f"{labels['profile']} profile" for _, labels in _named(readings, names.PLATFORM_PROFILE))
    yield from (f"{labels['engine']} active" for one, labels in _named(readings, names.ENGINE_ACTIVE) if one.value)
    yield "Ctrl-C quits"


def _alarms(readings: Sequence[Reading]) -> Iterator[str]:
    for one, labels in _named(readings, names.THROTTLED):
        if one.value and labels["reason"] not in names.CLOCK_SETTINGS:
            yield f"throttled: {labels['reason']}"
    if events := sum(one.value for one, _ in _named(readings, names.OVERCURRENT_EVENTS)):
        yield f"{events:.0f} over-current events since boot"
