"""Each case's latest result. They are kept in a file of their own, so they outlive a restart and pruned runs."""

from __future__ import annotations

import contextlib
import json
import subprocess
import time
from pathlib import Path
from typing import Any

from edgebench_agent.exporter.families import exposition
from edgebench_agent.home import data_home
from edgebench_agent.run.launch import agent_command
from edgebench_agent.sensors.reading import reading

FORMAT = 1
KEPT_SECONDS = 30 * 86400
KEPT_RESULTS = 1000
_FIELDS = {"case", "device", "time", "readings"}
_HARVEST_WAIT_SECONDS = 2.0


def shelf_path() -> Path:
    return data_home() / "latest-results.json"


def read_shelf() -> dict[str, Any]:
    """One that is damaged or from a later release counts as empty, and is made anew from the journals."""
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        shelf = json.loads(shelf_path().read_bytes())
        if shelf["format"] == FORMAT and all(result.keys() >= _FIELDS for result in shelf["results"]):
            return {"format": FORMAT, "runs": list(shelf["runs"]), "results": list(shelf["results"])}
    return {"format": FORMAT, "runs": [], "results": []}


class ResultShelf:
    def __init__(self) -> None:
        self._harvest: subprocess.Popen[bytes] | None = None
        self._text, self._expires_at = b"", 0.0
        self._harvested = self._load()

    def exposition(self, finished_runs: frozenset[str], may_harvest: bool) -> bytes:
        if may_harvest and not self._harvest and not finished_runs <= self._harvested:
            # In a process of its own, which gives back the memory that a long run's telemetry takes.
            self._harvest = subprocess.Popen(
                agent_command("edgebench_agent.exporter.harvest", with_dependencies=True), stdin=subprocess.DEVNULL
            )
            # Whatever comes of it, these are not tried again.
            self._harvested = finished_runs
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._harvest.wait(_HARVEST_WAIT_SECONDS)
        if self._harvest and self._harvest.poll() is not None:
            self._harvest, self._expires_at = None, 0.0
        if time.time() >= self._expires_at:
            self._load()
        return self._text

    def close(self) -> None:
        if self._harvest:
            self._harvest.kill()
            self._harvest.wait()

    def _load(self) -> frozenset[str]:
        shelf = read_shelf()
        fresh = [result for result in shelf["results"] if result["time"] + KEPT_SECONDS > time.time()]
        readings = (reading(name, value, **labels) for result in fresh for name, labels, value in result["readings"])
        self._text = exposition(readings).encode()
        self._expires_at = min((result["time"] for result in fresh), default=float("inf")) + KEPT_SECONDS
        return frozenset(shelf["runs"])
