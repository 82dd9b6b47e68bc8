"""One host's part in a run: starts it there once, and follows its journal into the store to the end."""

from __future__ import annotations

import contextlib
import random
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from edgebench.bundle.build import Bundle
from edgebench.fleet.link import AgentFailed, Link, start_command
from edgebench.inventory.hosts import Host
from edgebench.store.store import Store
from edgebench.transport.base import Refused, Transport, Unreachable
from edgebench_agent.journal.fold import Fold, Progress
from edgebench_agent.journal.reader import JournalError

# About a minute in all, before a run that is under way is given up as lost.
RETRY_SECONDS = (0.5, 1, 2, 4, 8, 15, 30)


@dataclass(frozen=True)
class Dispatch:
    """What all hosts of a run share."""

    run_id: str
    job: dict[str, Any]
    bundle: Bundle
    loader_source: bytes
    store: Store
    on_progress: Callable[[str, Progress], None]
    cancelled: threading.Event = field(default_factory=threading.Event)


class HostRun:
    def __init__(self, host: Host, transport: Transport, dispatch: Dispatch) -> None:
        self._host = host
        self._transport = transport
        self._dispatch = dispatch
        self._fold = Fold(keep_telemetry=False)
        self._offset = 0
        self._may_have_started = False
        self._breaks = 0

    def run(self) -> None:
        try:
            status, error = self._follow_to_the_end()
        except (AgentFailed, JournalError) as failure:
            status, error = "failed", str(failure)
        self._dispatch.store.finish_host(self._dispatch.run_id, self._host.name, status, error, self._fold.progress())
        self._report(status)

    def _follow_to_the_end(self) -> tuple[str, str | None]:
        self._report("connecting")
        while True:
            try:
                return self._follow()
            except (Unreachable, OSError) as error:
                if not self._may_have_started:
                    return "unreachable", str(error)
                if isinstance(error, Refused) or self._breaks == len(RETRY_SECONDS):
                    return (
                        "lost",
                        (
                            f"the connection broke and did not come back ({error}). The run goes on there: "
                            "copy its journal.jsonl here later, and use 'edgebench import'."
                        ),
                    )
                self._report("reconnecting")
                time.sleep(RETRY_SECONDS[self._breaks] * random.uniform(0.75, 1.25))
                self._breaks += 1

    def _follow(self) -> tuple[str, str | None]:
        dispatch, python = self._dispatch, self._host.python or self._transport.default_python
        with contextlib.closing(self._transport.start(start_command(python, dispatch.loader_source))) as process:
            link = Link(process, python)
            if not link.has_agent(dispatch.loader_source):
                self._report("sending the agent")
                link.send(dispatch.bundle.content)
            if dispatch.cancelled.is_set() and not self._may_have_started:
                return "cancelled", None
            self._may_have_started = True
            request = {
                "run": dispatch.run_id,
                "offset": self._offset,
                "job": None if self._offset else dispatch.job,
            }
            frames = link.frames(request, dispatch.cancelled.is_set)
            while not self._fold.end:
                kind, content = next(frames)
                self._breaks = 0
                if kind == "journal":
                    self._take(content)
                elif kind == "failed":
                    raise AgentFailed(content.decode(errors="replace"))
                elif kind == "closed":
                    log = content.decode(errors="replace")
                    return (
                        "lost",
                        f"the run's supervisor died, or the host restarted. See {log} there, and run again.",
                    )
            return self._fold.end["status"], self._fold.end["error"]

    def _take(self, lines: bytes) -> None:
        # Folded first, so that the store never holds what cannot be read.
        self._fold.add_lines(lines)
        self._dispatch.store.append_journal(self._dispatch.run_id, self._host.name, self._offset, lines)
        self._offset += len(lines)
        self._dispatch.on_progress(self._host.name, self._fold.progress())

    def _report(self, stage: str) -> None:
        self._dispatch.on_progress(self._host.name, replace(self._fold.progress(), stage=stage))
