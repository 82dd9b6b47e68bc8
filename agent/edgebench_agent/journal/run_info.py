"""Who a run is."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class RunInfo:
    run: str
    plan: str
    label: str | None
    started: str
    commit: str | None
