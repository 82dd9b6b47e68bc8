"""The upper part of a host's page: its state, loads, clocks, memory, power and heat."""

from __future__ import annotations

import math
import time
from typing import Iterator

from edgebench_agent.core import live, names
from edgebench_agent.core.reading import Reading
from edgebench_agent.views.device import format_reading
from edgebench_agent.views.live import lines
from edgebench_agent.views.live.lines import BOLD, CYAN, DIM, PLAIN, RED, YELLOW, Line, Span, padded, plain
from edgebench_agent.views.live.watched import WatchedHost, label, whole_seconds

HOT_CELSIUS = 80
_LABEL_WIDTH, _BAR_WIDTH, _VALUE_WIDTH = 11, 16, 22
_CORE_WIDTH, _POWER_WIDTH = 20, 39
_MOST_CORE_ROWS = 4


def sensor_lines(host: WatchedHost, columns: int, is_tall: bool) -> list[Line]:
    return [
        _throttling(host),
        *lines.packed(((state, PLAIN) for state in _states(host)), columns, padded("State", _LABEL_WIDTH)),
        *_gpus(host, columns),
        *_gauge(host, "CPU", host.named(names.CPU_UTILIZATION), 1, columns, _cpu_cap(host)),
        *_cores(host, columns, _MOST_CORE_ROWS * (1 + 3 * is_tall)),
        *_gauge(host, "Memory", host.named(names.MEMORY_USED), host.total(names.MEMORY_TOTAL), columns),
        *_swap(host, columns),
        *_powers(host, columns),
        *lines.packed(_heat(host), columns, padded("Heat, °C", _LABEL_WIDTH)),
    ]


def gpu_sleep(host: WatchedHost) -> str | None:
    if host.status and host.status.is_gpu_resting:
        return "GPU idle"
    return "GPU asleep" if host.total(names.GPU_SUSPENDED) else None


def _throttling(host: WatchedHost) -> Line:
    if host.throttle_reasons:
        return plain(f"Throttled: {', '.join(host.throttle_reasons)}", RED)
    if host.last_throttled:
        reasons, seen_at = host.last_throttled
        return plain(f"Last throttled {whole_seconds(time.monotonic() - seen_at)} ago: {', '.join(reasons)}", YELLOW)
    return plain("Not throttled" if host.named(names.THROTTLED) else "No sensor of throttling is being read", DIM)


def _states(host: WatchedHost) -> Iterator[str]:
    yield from (f"mode {label(one, 'mode')}" for one in host.named(names.POWER_MODE))
    yield from (f"clocks {'pinned' if one.value else 'not pinned'}" for one in host.named(names.CLOCKS_PINNED))
    yield from ("on battery" if one.value else "on mains" for one in host.named(names.ON_BATTERY))
    yield from (f"{label(one, 'profile')} profile" for one in host.named(names.PLATFORM_PROFILE))
    yield from (f"{label(one, 'engine')} active" for one in host.named(names.ENGINE_ACTIVE) if one.value)
    if host.total(names.THROTTLED, reason="application_clocks"):
        yield "GPU clocks set by hand"
    if (hertz := host.highest(names.GPU_CLOCK, domain="memory")) is not None:
        yield f"memory at {format_reading(names.GPU_CLOCK, hertz)}"
    if events := host.total(names.OVERCURRENT_EVENTS):
        yield f"{events:.0f} over-currents since boot"


def _gpus(host: WatchedHost, columns: int) -> Iterator[Line]:
    if sleep := gpu_sleep(host):
        aim = "so that it can sleep; it is read again within 30 s" if "idle" in sleep else "until something wakes it"
        yield plain(f"{sleep}, and left alone {aim}")
    shown = (names.GPU_UTILIZATION, names.GPU_CLOCK, names.GPU_MEMORY_USED, names.GPU_POWER)
    gpus = [*dict.fromkeys(label(one, "gpu") for name in shown for one in host.named(name))]
    for gpu in gpus:
        load = host.named(names.GPU_UTILIZATION, gpu=gpu)
        limited = [
            (title, host.named(name, gpu=gpu, **labels), host.total(limit, gpu=gpu))
            for title, name, limit, labels in (
                ("GPU clock", names.GPU_CLOCK, names.GPU_CLOCK_LIMIT, {"domain": "sm"}),
                ("GPU memory", names.GPU_MEMORY_USED, names.GPU_MEMORY_TOTAL, {}),
                ("GPU power", names.GPU_POWER, names.GPU_POWER_LIMIT, {}),
            )
        ]
        if len(gpus) == 1:
            for title, found, full in [("GPU", load, 1), *limited]:
                yield from _gauge(host, title, found, full, columns)
            continue
        figures = [_out_of(one, full) for _, found, full in limited for one in found]
        busy = [*lines.bar(load[0].value, 8), (f" {load[0].value:4.0%}", PLAIN)] if load else plain(" " * 13)
        yield [(padded(f"GPU {gpu}", 7), PLAIN), *busy, ("  " + "  ".join(figures), PLAIN)]


def _gauge(
    host: WatchedHost, title: str, found: list[Reading], full: float | None, columns: int, remark: str = ""
) -> Iterator[Line]:
    for one in found[:1]:
        value = format_reading(one.name, one.value) if one.name.endswith("_ratio") else _out_of(one, full)
        width = min(_BAR_WIDTH, max(0, columns - _LABEL_WIDTH - _VALUE_WIDTH - 1))
        room = columns - _LABEL_WIDTH - width - _VALUE_WIDTH - 2
        past = list(host.history.get(one[:2], ()))[-room:] if room > 0 else []
        top = full or max(filter(None, past), default=1)
        yield [
            (padded(title, _LABEL_WIDTH), PLAIN),
            *(lines.bar(one.value / full, width) if full else plain(" " * width)),
            (f" {value + remark:<{_VALUE_WIDTH if past else 0}}", PLAIN),
            (" " * bool(past) + lines.levels(earlier and earlier / top for earlier in past), CYAN),
        ]


def _out_of(one: Reading, full: float | None) -> str:
    return format_reading(one.name, one.value) + (f" / {format_reading(one.name, full)}" if full else "")


def _cpu_cap(host: WatchedHost) -> str:
    cap = host.highest(live.CORE_CLOCK_LIMIT)
    return f", cap {format_reading(names.CPU_CLOCK, cap)}" if cap else ""


def _swap(host: WatchedHost, columns: int) -> list[Line]:
    if (total := host.total(live.SWAP_TOTAL)) == 0:
        return [plain(padded("Swap", _LABEL_WIDTH) + "none")]
    return list(_gauge(host, "Swap", host.named(names.SWAP_USED), total, columns))


def _cores(host: WatchedHost, columns: int, most_rows: int) -> list[Line]:
    online, loads, clocks = (
        {label(one, "cpu"): one.value for one in host.named(name)}
        for name in (live.CORE_ONLINE, live.CORE_UTILIZATION, names.CPU_CLOCK)
    )
    cores = sorted({*online, *loads}, key=lambda core: (len(core), core))
    across = max(1, columns // _CORE_WIDTH)
    if len(cores) > across * most_rows:
        marks, room = lines.levels(map(loads.get, cores)), max(1, columns - _LABEL_WIDTH)
        return [
            [(padded("" if first else "Cores", _LABEL_WIDTH), PLAIN), (marks[first : first + room], lines.GREEN)]
            for first in range(0, len(marks), room)
        ]

    def cell(core: str) -> Line:
        if not online.get(core, 1):
            return plain(padded(f"{core:>3} off", _CORE_WIDTH), DIM)
        load, clock = loads.get(core), f" {clocks[core] / 1e9:.2f}G" if core in clocks else ""
        width = _CORE_WIDTH - 9 - len(clock)
        gauge = plain(" " * (width + 5)) if load is None else [*lines.bar(load, width), (f" {load:4.0%}", PLAIN)]
        return [(f"{core:>3} ", DIM), *gauge, (clock, PLAIN)]

    rows = (cores[first : first + across] for first in range(0, len(cores), across))
    return [[span for core in row for span in cell(core)] for row in rows]


def _powers(host: WatchedHost, columns: int) -> list[Line]:
    now = {one[:2]: one.value for name in names.POWERS for one in host.named(name)}
    order = (names.MODULE_POWER, names.GPU_POWER, names.RAIL_POWER)
    rows = []
    for one in sorted(host.powers.summaries(), key=lambda one: order.index(one.name)):
        title = one.labels.get("rail") or (f"GPU {one.labels.get('gpu')}" if one.name == names.GPU_POWER else "Module")
        figures = now.get((one.name, tuple(sorted(one.labels.items())))), one.min, one.mean, one.max
        rows.append(padded(title, 15) + "".join(f"{_watts(figure):>6}" for figure in figures))
    across = min(max(1, (columns + 2) // (_POWER_WIDTH + 2)), len(rows))
    if not across:
        return []
    down = math.ceil(len(rows) / across)
    heading = f"{'Power, W':<15}{'now':>6}{'min':>6}{'mean':>6}{'max':>6}"
    headings = "  ".join([heading] * math.ceil(len(rows) / down))
    return [plain(headings, BOLD), *(plain("  ".join(rows[row::down])) for row in range(down))]


def _watts(watts: float | None) -> str:
    return "" if watts is None else f"{watts:.{2 if watts < 9.995 else 1 if watts < 99.95 else 0}f}"


def _heat(host: WatchedHost) -> Iterator[Span]:
    found = sorted(host.named(names.TEMPERATURE), key=lambda one: -one.value)
    has_many_gpus = len({label(one, "gpu") for one in found} - {""}) > 1
    for one in found:
        name = label(one, "sensor") + label(one, "gpu") * has_many_gpus
        yield f"{name} {one.value:.0f}", RED if one.value >= HOT_CELSIUS else PLAIN
    fan = [
        format_reading(one.name, one.value) for name in (names.FAN_SPEED, names.FAN_TURNS) for one in host.named(name)
    ]
    if fan:
        yield " ".join(["fan", *fan]), PLAIN
