"""One line of tegrastats, of any release, as readings. Fields come and go, so unknown ones are passed over."""

from __future__ import annotations

import functools
import re
from dataclasses import dataclass
from datetime import datetime
from typing import Iterator

from edgebench_agent.core import names
from edgebench_agent.core.reading import Reading, SeriesKey, reading
from edgebench_agent.devices.host.thermal import is_temperature, sensor_name
from edgebench_agent.devices.jetson.sensors.rails import NOT_CONNECTED, power_readings

_MEBIBYTE, _MEGAHERTZ = 2**20, 10**6
_pattern = functools.partial(re.compile, flags=re.ASCII)
_NUMBER = r"\d{1,9}"
_WORD = r"(?<!\S)([A-Za-z][\w-]{0,39})"

# Colour codes from a terminal, NULs from a power cut, and the spaces of a web page.
_CLUTTER = _pattern(r"\x1b\[[\d;]*[A-Za-z]|[\0\xa0]")
# Some releases, and text that was pasted, have spaces inside a field.
_INNER_SPACE = _pattern(r" (?:(?=[%\],])|(?<=[@\[,] )|(?<=[%\]] )(?=@))")
_MEMORY = _pattern(rf"\b(RAM|SWAP) ({_NUMBER})/({_NUMBER})MB")
_TIME = _pattern(r"\b(\d\d)-(\d\d)-(\d{4}) (\d\d):(\d\d):(\d\d) RAM")
_CPUS = _pattern(rf"\b(?:CPU|cpu) \[([^\[\]]*)\](?:@({_NUMBER}))?")
_CPU = _pattern(rf"(\d{{1,3}})%(?:@({_NUMBER}))?")
_TEMPERATURE = _pattern(rf"{_WORD}@(-?\d{{1,3}}(?:\.\d{{1,6}})?)C\b")
# The first number is now. The others are a mean and a maximum since tegrastats started.
_RAIL = _pattern(rf"{_WORD} ({_NUMBER})(?:mW)?(?:/{_NUMBER}(?:mW)?){{1,2}}(?!\S)")
# A load, a clock or both, each either one value or one per part of the unit. Or "off".
_LOADS, _CLOCKS = r"\d{1,3}%|\[\d{1,3}%(?:,\d{1,3}%)*\]", rf"{_NUMBER}|\[{_NUMBER}(?:,{_NUMBER})*\]"
_UNIT = _pattern(
    r"(?<!\S)(GR3D\d?|EMC|NVDLA\d|PVA\d|NVENC\d?|NVDEC\d?|NVJPG\d?|VIC|OFA|APE)(?:_FREQ)? "
    rf"(?=\S)(?:(off)|({_LOADS})?(?:(@?)({_CLOCKS}))?)(?!\S)"
)


@dataclass(frozen=True)
class Line:
    # Unix time, taking the line's local time as this machine's. Releases up to R32 print none.
    time: float | None
    readings: list[Reading]


def parse_line(text: str) -> Line:
    """Raises ValueError for a line that is not tegrastats's."""
    text = _INNER_SPACE.sub("", " ".join(_CLUTTER.sub(" ", text).split()))
    memory = {kind: (int(used), int(total)) for kind, used, total in reversed(_MEMORY.findall(text))}
    if "RAM" not in memory:
        raise ValueError("not a tegrastats line")
    rails = {name: int(now) / 1000 for name, now in _RAIL.findall(text) if name != NOT_CONNECTED}
    unique: dict[SeriesKey, Reading] = {}
    for one in (*_memory(memory), *_cpus(text), *_units(text), *_temperatures(text), *power_readings(rails)):
        unique.setdefault((one.name, one.labels), one)
    return Line(_time(text), list(unique.values()))


def _time(text: str) -> float | None:
    stamp = _TIME.search(text)
    if stamp is None:
        return None
    month, day, year, hour, minute, second = map(int, stamp.groups())
    try:
        return datetime(year, month, day, hour, minute, second).timestamp()
    except (ValueError, OverflowError, OSError):
        return None


def _memory(memory: dict[str, tuple[int, int]]) -> Iterator[Reading]:
    yield reading(names.MEMORY_USED, memory["RAM"][0] * _MEBIBYTE)
    yield reading(names.MEMORY_TOTAL, memory["RAM"][1] * _MEBIBYTE)
    if "SWAP" in memory:
        yield reading(names.SWAP_USED, memory["SWAP"][0] * _MEBIBYTE)


def _cpus(text: str) -> Iterator[Reading]:
    listed = _CPUS.search(text)
    if listed is None:
        return
    online = [(number, cpu) for number, field in enumerate(listed[1].split(",")) if (cpu := _CPU.fullmatch(field))]
    if online:
        yield reading(names.CPU_UTILIZATION, round(sum(int(cpu[1]) for _, cpu in online) / len(online) / 100, 4))
    for number, cpu in online:
        if megahertz := cpu[2] or listed[2]:
            yield Reading(names.CPU_CLOCK, (("cpu", str(number)),), int(megahertz) * _MEGAHERTZ)


def _units(text: str) -> Iterator[Reading]:
    # A unit has several parts on some boards, and one that is gated reads 0. So the busiest and fastest counts.
    loads: dict[str, int] = {}
    clocks: dict[str, int] = {}
    for name, off, load, at, number in _UNIT.findall(text):
        unit = "gpu" if name.startswith("GR3D") else name.lower().replace("nvdla", "dla")
        # Only engines write a clock with no @. For these two, a bare number is a load that lost its % sign.
        clock = number if at or unit not in ("gpu", "emc") else ""
        for found, written in ((loads, "0" if off else load), (clocks, clock)):
            if written:
                found[unit] = max(found.get(unit, 0), *map(int, re.findall(r"\d+", written)))
    if "gpu" in loads:
        yield reading(names.GPU_UTILIZATION, loads.pop("gpu") / 100, gpu="0")
    # Without root, the memory controller's load is a constant 0 with no clock.
    if (load := loads.pop("emc", None)) is not None and (load or "emc" in clocks):
        yield reading(names.MEMORY_CONTROLLER_UTILIZATION, load / 100)
    for unit, domain in (("gpu", "sm"), ("emc", "memory")):
        if unit in clocks:
            yield reading(names.GPU_CLOCK, clocks.pop(unit) * _MEGAHERTZ, gpu="0", domain=domain)
    # A clock alone does not mean work.
    yield from (reading(names.ENGINE_ACTIVE, int(load > 0), engine=unit) for unit, load in loads.items())
    yield from (reading(names.ENGINE_CLOCK, clock * _MEGAHERTZ, engine=unit) for unit, clock in clocks.items())


def _temperatures(text: str) -> Iterator[Reading]:
    for zone, written in _TEMPERATURE.findall(text):
        sensor, celsius = sensor_name(zone), float(written)
        if is_temperature(sensor, celsius):
            yield Reading(names.TEMPERATURE, (("sensor", sensor),), celsius)
