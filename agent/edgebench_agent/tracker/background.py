"""The tracker's own thread, which samples and publishes. Nothing that goes wrong here reaches the user's loop."""

from __future__ import annotations

import logging
import os
import threading
import weakref
from typing import Callable

from edgebench_agent.base import clock
from edgebench_agent.exporter.trackers import PUBLISH_SECONDS, ReadingsFile
from edgebench_agent.tracker.readings import readings_of
from edgebench_agent.tracker.state import TrackerState
from edgebench_agent.tracker.telemetry import INTERVAL_SECONDS

_log = logging.getLogger("edgebench")


def start_background(state: TrackerState, owner: object) -> Callable[[], object]:
    """Gives a function that stops it. It also stops when the owner is collected, and at exit."""
    stopped, file, process = threading.Event(), ReadingsFile(), os.getpid()
    thread = threading.Thread(target=_work, args=(state, file, stopped), name="edgebench tracker", daemon=True)

    def stop() -> None:
        # A forked data loader has a copy of this, but not the thread.
        if os.getpid() == process:
            stopped.set()
            file.remove()

    thread.start()
    return weakref.finalize(owner, stop)


def _work(state: TrackerState, file: ReadingsFile, stopped: threading.Event) -> None:
    failed: set[str] = set()

    def attempt(what: str, action: Callable[[], None]) -> None:
        try:
            action()
        except Exception as error:
            if what not in failed:
                _log.warning("%s: %s failed, and the tracker goes on without it: %r", state.name, what, error)
            failed.add(what)

    def publish() -> None:
        snapshot = state.snapshot(may_use_gpu=False)
        if state.config.export:
            file.write(readings_of(snapshot))

    telemetry, began, due = state.telemetry, clock.now(), 0.0
    while not stopped.is_set():
        if telemetry:
            attempt("telemetry", lambda: state.note_condition(telemetry.sample()))
        if clock.now() >= due:
            attempt("publishing to the exporter", publish)
            # Soon at first, so that a loop that has just begun shows at once.
            due = clock.now() + min(PUBLISH_SECONDS, clock.now() - began)
        stopped.wait(INTERVAL_SECONDS)
    file.remove()
    if telemetry:
        attempt("telemetry", telemetry.close)
