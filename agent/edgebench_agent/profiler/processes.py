"""The CPU time, memory and I/O of a process and its descendants, from /proc. One that lives briefly may be missed."""

from __future__ import annotations

import os
import re
from array import array
from collections import defaultdict
from pathlib import Path

from edgebench_agent.base import clock
from edgebench_agent.base.os.processes import family_of
from edgebench_agent.base.os.sysroot import text_or_none
from edgebench_agent.core.profile import Process

_MOST_NAMES = 20
# Among the fields of /proc/N/stat that follow the name.
_STATE, _USER_TICKS, _SYSTEM_TICKS, _START_TICKS, _RESIDENT_PAGES = 0, 11, 12, 19, 21


def is_alive(process: int) -> bool:
    try:
        os.kill(process, 0)
    except PermissionError:
        pass
    except (ProcessLookupError, OverflowError):
        return False
    return (text_or_none(Path(f"/proc/{process}/stat")) or "").rpartition(")")[2].split()[:1] != ["Z"]


class FamilyWatch:
    def __init__(self, root: int, counts_from_now: bool = False) -> None:
        self.times, self.resident_bytes = array("d"), array("d")
        self._root = root
        self._latest: dict[tuple[int, str], Process] = {}
        self._before: dict[tuple[int, str], Process] = {}
        if counts_from_now:
            self.look()
            self._before = dict(self._latest)

    def look(self) -> None:
        total = 0
        for member in family_of(self._root):
            name, _, rest = (text_or_none(Path(f"/proc/{member}/stat")) or "").rpartition(")")
            if len(fields := rest.split()) <= _RESIDENT_PAGES or fields[_STATE] == "Z":
                continue
            key, resident = (member, fields[_START_TICKS]), int(fields[_RESIDENT_PAGES]) * os.sysconf("SC_PAGE_SIZE")
            moved = dict(re.findall(r"(\w+): (\d+)", text_or_none(Path(f"/proc/{member}/io")) or ""))
            self._latest[key] = Process(
                name.partition("(")[2],
                1,
                (int(fields[_USER_TICKS]) + int(fields[_SYSTEM_TICKS])) / os.sysconf("SC_CLK_TCK"),
                max(resident, self._latest[key].peak_memory_bytes if key in self._latest else 0),
                *(int(moved[counter]) if counter in moved else None for counter in ("rchar", "wchar")),
            )
            total += resident
        if total:
            self.times.append(clock.now())
            self.resident_bytes.append(total)

    def processes(self) -> list[Process]:
        """Those of one name together."""
        keys = defaultdict(list)
        for key, one in self._latest.items():
            keys[one.name].append(key)

        def gained(name: str, counter: str) -> float | None:
            known = [key for key in keys[name] if getattr(self._latest[key], counter) is not None]
            gains = (
                getattr(self._latest[one], counter) - (getattr(self._before.get(one), counter, 0) or 0) for one in known
            )
            return max(0.0, sum(gains)) if known else None

        found = [
            Process(
                name,
                len(its),
                gained(name, "cpu_seconds") or 0.0,
                max(self._latest[key].peak_memory_bytes for key in its),
                gained(name, "read_bytes"),
                gained(name, "written_bytes"),
            )
            for name, its in keys.items()
        ]
        return sorted(found, key=lambda one: -one.cpu_seconds)[:_MOST_NAMES]
