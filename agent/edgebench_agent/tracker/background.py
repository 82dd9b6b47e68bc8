"""The tracker's own thread, which samples and publishes. Nothing that goes wrong here reaches the user's loop."""

from __future__ import annotations

import logging
import os
import threading
import weakref
from typing import TYPE_CHECKING, Callable

from edgebench_agent.base import clock
from edgebench_agent.exporter.trackers import PUBLISH_SECONDS, Notice
from edgebench_agent.tracker.readings import readings_of
from edgebench_agent.tracker.telemetry import INTERVAL_SECONDS, Telemetry

if TYPE_CHECKING:
    from edgebench_agent.tracker.core import Core

_log = logging.getLogger("edgebench")


def start_background(core: Core, owner: object) -> Callable[[], object]:
    """Gives a function that stops it. It also stops when the owner is collected, and at exit."""
    stopped, notice, process = threading.Event(), Notice(), os.getpid()
    thread = threading.Thread(target=_work, args=(core, notice, stopped), name="edgebench tracker", daemon=True)

    def stop() -> None:
        # A forked data loader has a copy of this, but not the thread.
        if os.getpid() == process:
            stopped.set()
            notice.withdraw()

    thread.start()
    return weakref.finalize(owner, stop)


def _work(core: Core, notice: Notice, stopped: threading.Event) -> None:
    failed: set[str] = set()

    def attempt(what: str, action: Callable[[], None]) -> None:
        try:
            action()
        except Exception as error:
            if what not in failed:
                _log.warning("%s: %s failed, and the tracker goes on without it: %r", core.name, what, error)
            failed.add(what)

    def publish() -> None:
        review = core.review(may_use_gpu=False)
        if core.config.export:
            notice.post(readings_of(review))

    telemetry, began, due = core.telemetry, clock.now(), 0.0
    while not stopped.is_set():
        if telemetry:
            attempt("telemetry", lambda: _sample(core, telemetry))
        if clock.now() >= due:
            attempt("publishing to the exporter", publish)
            # Soon at first, so that a loop that has just begun shows at once.
            due = clock.now() + min(PUBLISH_SECONDS, clock.now() - began)
        stopped.wait(INTERVAL_SECONDS)
    notice.withdraw()
    if telemetry:
        attempt("telemetry", telemetry.close)


def _sample(core: Core, telemetry: Telemetry) -> None:
    core.note_condition(telemetry.sample())
