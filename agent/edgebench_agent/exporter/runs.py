"""Watches the journals on this device, whoever started their runs."""

from __future__ import annotations

import contextlib
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Iterator

from edgebench_agent.exporter.results import progress_readings, result_readings
from edgebench_agent.journal.fold import Fold
from edgebench_agent.journal.reader import JournalError, is_being_written, read_whole_lines
from edgebench_agent.run.folder import run_folders
from edgebench_agent.sensors.reading import Reading

# Bounds the time of the first scrape on a device with a long past.
RUNS_READ_AT_START = 50


@dataclass
class _Followed:
    fold: Fold = field(default_factory=Fold)
    offset: int = 0
    cases_taken: int = 0


class RunWatcher:
    def __init__(self) -> None:
        self._followed: dict[Path, _Followed] = {}
        self._known: set[Path] = set()
        # By case id and device: when it was measured, and its readings.
        self._latest: dict[tuple[str, str], tuple[float, list[Reading]]] = {}

    @property
    def run_is_active(self) -> bool:
        """As of the last read."""
        return bool(self._followed)

    def read(self) -> Iterator[Reading]:
        self._find_new_runs()
        for journal in list(self._followed):
            try:
                alive = is_being_written(journal)
                self._catch_up(journal)
            except (OSError, JournalError) as error:
                print(f"{journal}: left out: {error}", file=sys.stderr)
                alive = False
            if not alive:
                del self._followed[journal]
        # Of several runs, one has the device and the others wait with no cases yet.
        active = (one.fold.progress() for one in self._followed.values())
        yield from progress_readings(max(active, key=lambda progress: progress.cases_total, default=None))
        for _, readings in self._latest.values():
            yield from readings

    def _find_new_runs(self) -> None:
        present = {folder.journal for folder in run_folders()}
        modified = {}
        for journal in present - self._known:
            with contextlib.suppress(OSError):
                modified[journal] = journal.stat().st_mtime
        for journal in sorted(modified, key=lambda journal: modified[journal])[-RUNS_READ_AT_START:]:
            self._followed[journal] = _Followed()
        self._known = present

    def _catch_up(self, journal: Path) -> None:
        followed = self._followed[journal]
        fold = followed.fold
        while lines := read_whole_lines(journal, followed.offset):
            fold.add_lines(lines)
            followed.offset += len(lines)
        done = fold.progress().cases_done
        if done == followed.cases_taken:
            return
        followed.cases_taken = done
        for records, case in zip(fold.cases, fold.result("").cases):
            if records.done and case.status == "ok":
                key, measured_at = (case.id, case.device), records.done["time"]
                if key not in self._latest or self._latest[key][0] <= measured_at:
                    self._latest[key] = measured_at, list(result_readings(case, measured_at))
