"""Each core's load and cap, and swap, for the live view."""

from __future__ import annotations

from pathlib import Path
from typing import Iterator

from edgebench_agent.base.os.sysroot import PolledFile, read_text
from edgebench_agent.base.text import first_match
from edgebench_agent.core import live, names
from edgebench_agent.core.reading import Reading, reading
from edgebench_agent.devices.host.cpu import MIN_TICKS, cpus, total_and_idle
from edgebench_agent.devices.sensors.sensor import Unavailable, read_each


class CoreLoads:
    def __init__(self, root: Path) -> None:
        self._stat = root / "proc/stat"
        self._previous = self._ticks()
        self._loads: dict[str, float] = {}

    def read(self) -> list[Reading]:
        ticks, loads = self._ticks(), {}
        for core in ticks.keys() & self._previous.keys():
            total, idle = (now - before for now, before in zip(ticks[core], self._previous[core]))
            if 0 <= total < MIN_TICKS:
                ticks[core] = self._previous[core]
                loads.update({core: self._loads[core]} if core in self._loads else {})
            elif 0 <= idle <= total:
                loads[core] = round(1 - idle / total, 4)
        self._previous, self._loads = ticks, loads
        return [Reading(live.CORE_UTILIZATION, (("cpu", core),), load) for core, load in loads.items()]

    def _ticks(self) -> dict[str, tuple[int, int]]:
        """Of the cores that are online."""
        lines = (line for line in read_text(self._stat).splitlines()[1:] if line.startswith("cpu"))
        return {line[len("cpu") : line.index(" ")]: total_and_idle(line) for line in lines}


class CoreLimits:
    def __init__(self, root: Path) -> None:
        self._cores = [
            (cpu, (("cpu", cpu.folder.name[len("cpu") :]),), PolledFile(cpu.folder / "cpufreq/scaling_max_freq"))
            for cpu in cpus(root)
        ]
        self._capped = [core for core in self._cores if (core[0].folder / "cpufreq").exists()]

    def read(self) -> Iterator[Reading]:
        online = {labels: cpu.is_online() for cpu, labels, _ in self._cores}
        yield from (Reading(live.CORE_ONLINE, labels, int(is_online)) for labels, is_online in online.items())
        yield from read_each(
            lambda core: Reading(live.CORE_CLOCK_LIMIT, core[1], core[2].read_int() * 1000),
            [core for core in self._capped if online[core[1]]],
        )


class Swap:
    def __init__(self, root: Path) -> None:
        self._meminfo = PolledFile(root / "proc/meminfo")

    def read(self) -> Iterator[Reading]:
        text = self._meminfo.read_text()
        total, free = (first_match(rf"^Swap{field}:\s+(\d+)", text) for field in ("Total", "Free"))
        if total is None or free is None:
            raise Unavailable("/proc/meminfo says nothing of swap")
        yield reading(names.SWAP_USED, (int(total) - int(free)) * 1024)
        yield reading(live.SWAP_TOTAL, int(total) * 1024)
