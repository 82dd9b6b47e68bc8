"""Who a run is, as its journal's first record says."""

from __future__ import annotations

from dataclasses import dataclass

JOURNAL_FORMAT = 1


@dataclass(frozen=True)
class RunInfo:
    run: str
    plan: str
    label: str | None
    started: str
    commit: str | None
