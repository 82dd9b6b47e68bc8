"""Checks a journal line by line, before any of it is stored."""

from typing import Any

import msgspec

from edgebench.store.shapes import SHAPES, checked
from edgebench_agent.core.result import RunInfo
from edgebench_agent.journal.reader import JournalError
from edgebench_agent.results.fold import Fold
from edgebench_agent.views.cases import case_label

# Three days of a Jetson's telemetry at 10 Hz.
MAX_JOURNAL_BYTES = 2**30
_MAX_SERIES = 5000
_MAX_DEPTH = 48


class CheckedJournal:
    def __init__(self, run_id: str | None = None) -> None:
        """The journal must be that run's, if one is named."""
        self.fold = Fold(keep_telemetry=False)
        self.info: RunInfo | None = None
        # Of what has passed.
        self.length = 0
        self._run_id = run_id
        self._line_count = 0

    def add(self, lines: bytes) -> None:
        for line in lines.splitlines(keepends=True):
            if self.length + len(line) > MAX_JOURNAL_BYTES:
                raise JournalError("the journal is over 1 GiB. Raise 'sample_interval', or split the plan.")
            self._line_count += 1
            try:
                self._add(line)
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError, msgspec.MsgspecError) as error:
                raise JournalError(
                    f"line {self._line_count} of the journal is damaged ({str(error)[:200]}). Run the plan again."
                ) from None
            self.length += len(line)

    def _add(self, line: bytes) -> None:
        if not line.endswith(b"\n"):
            raise ValueError("it is cut short")
        # Unlike the standard library's, this reader refuses NaN, and text that is not Unicode.
        record = msgspec.json.decode(line, type=dict[str, Any])
        kind = record["type"]
        if (kind == "run") != (self.length == 0) or self.fold.end or (kind == "cases" and self.fold.cases):
            raise ValueError("it is out of order")
        if kind == "run":
            # First of all, because a later format may have other shapes.
            self.fold.add(record)  # type: ignore[arg-type]
        if (shape := f"{kind.capitalize()}Record") in SHAPES:
            checked(record, shape)
        if kind not in ("sample", "round"):
            check_nesting(record)
        self._check_meaning(kind, record)
        self.fold.add(record)  # type: ignore[arg-type]

    def _check_meaning(self, kind: str, record: dict[str, Any]) -> None:
        if kind == "run":
            if self._run_id not in (None, record["run"]):
                raise ValueError("it is another run's")
            self.info = msgspec.convert(record, RunInfo)
        elif kind == "cases":
            for case in record["cases"]:
                case_label(case["workload"], case["params"])
        elif kind == "series" and len(self.fold.timeline.series) + len(record["series"]) > _MAX_SERIES:
            raise ValueError(f"it has over {_MAX_SERIES} series")


def check_nesting(value: Any, depth: int = 0) -> None:
    if depth > _MAX_DEPTH:
        raise ValueError("it is nested too deeply")
    for inner in value.values() if isinstance(value, dict) else value:
        if isinstance(inner, (dict, list)):
            check_nesting(inner, depth + 1)
