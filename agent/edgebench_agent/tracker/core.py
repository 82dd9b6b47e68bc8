"""A tracker's state, shared between the user's threads and its own."""

from __future__ import annotations

import logging
import os
import sys
import threading
import weakref
from collections import deque
from pathlib import Path

from edgebench_agent.base import clock
from edgebench_agent.timing.statistics import median
from edgebench_agent.tracker import judgement
from edgebench_agent.tracker.figures import Alert
from edgebench_agent.tracker.inbox import Inbox
from edgebench_agent.tracker.inputs import PerformanceBaselines, PerformanceConfig
from edgebench_agent.tracker.ledger import Ledger
from edgebench_agent.tracker.report import Review
from edgebench_agent.tracker.telemetry import Meter, Telemetry

_RECENT_STEPS = 20
_NO_METER = Meter()
_log = logging.getLogger("edgebench")
_cores: weakref.WeakSet[Core] = weakref.WeakSet()


class Core:
    def __init__(self, config: PerformanceConfig) -> None:
        self.config, self.name = config, config.name or _default_name()
        self.ledger, self.inbox = Ledger(config), Inbox()
        # The commonest records, finite losses and bare step times, wait apart and are entered many at a time.
        self.losses: deque[float] = deque()
        self.step_seconds: deque[float] = deque()
        self.baselines = PerformanceBaselines()
        self.telemetry = Telemetry() if config.telemetry else None
        self.lock = threading.RLock()
        self._began = clock.now()
        self._announced: set[str] = set()
        _cores.add(self)

    def meter(self) -> Meter:
        return self.telemetry.meter if self.telemetry else _NO_METER

    def add_loss(self, loss: float) -> None:
        self.ledger.add("loss", loss)

    def settle(self) -> None:
        """Enters all that is ready."""
        with self.lock:
            for _ in range(len(self.inbox.ready)):
                enter, values = self.inbox.ready.popleft()
                enter(*values)
            for waiting, enter_all in (
                (self.losses, self.ledger.values["loss"].extend),
                (self.step_seconds, self.ledger.add_steps),
            ):
                if count := len(waiting):
                    enter_all([waiting.popleft() for _ in range(count)])

    def note_condition(self, condition: str) -> None:
        with self.lock:
            # The steps in which it changed belong to neither side.
            if condition != self.ledger.condition:
                self.ledger.condition = None
            self.settle()
            self.ledger.condition = condition

    def review(self, may_use_gpu: bool = True) -> Review:
        if may_use_gpu:
            self.inbox.collect(may_wait=True)
        with self.lock:
            self.settle()
            ledger = self.ledger
            metrics = ledger.metrics(self.name, clock.now() - self._began, dict(self.meter().joules))
            trends, checks = (
                judgement.trends_of(ledger, self.config),
                judgement.check_baselines(self.baselines, metrics),
            )
            alerts = list(judgement.alerts_of(ledger, trends, checks, self.config))
            steps, rates = ledger.values["step_time"].last(_RECENT_STEPS), ledger.values["throughput"].last(1)
            new = [alert for alert in alerts if alert.code not in self._announced]
            self._announced.update(alert.code for alert in new)
        for alert in new:
            self._announce(alert)
        return Review(metrics, trends, checks, alerts, median(steps) if steps else None, rates[0] if rates else None)

    def _announce(self, alert: Alert) -> None:
        _log.warning("%s: %s", self.name, alert.message)
        if self.config.on_alert:
            try:
                self.config.on_alert(alert)
            except Exception:
                _log.exception("%s: on_alert raised", self.name)


def _default_name() -> str:
    script = Path((getattr(sys, "argv", None) and sys.argv[0]) or "").stem
    name = script[:80] if script.isprintable() and script not in ("", "-c", "-") else "training"
    # Each process of a distributed job has a tracker of its own.
    return f"{name}-rank{rank}" if (rank := os.environ.get("RANK", "")).isdecimal() else name


def _after_fork() -> None:
    """The thread that held a lock is not in the child."""
    for core in _cores:
        core.lock = threading.RLock()
        core.inbox.after_fork()


os.register_at_fork(after_in_child=_after_fork)
