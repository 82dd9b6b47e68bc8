"""One side of a case: its worker, and what that measured since it was last started."""

from __future__ import annotations

import contextlib
from typing import Iterator

from edgebench_agent.base import clock
from edgebench_agent.base.os.processors import last_processor
from edgebench_agent.base.os.suspension import Suspension
from edgebench_agent.base.units import format_seconds
from edgebench_agent.core.case import Case
from edgebench_agent.core.system import System
from edgebench_agent.journal.records import FactsRecord, Measured, PlannedCase, RoundRecord
from edgebench_agent.plan.schedule import worker_kind
from edgebench_agent.run.benchmarking import planned_case
from edgebench_agent.run.measurement import worker_case
from edgebench_agent.run.sampler import Sampler
from edgebench_agent.run.worker_client import RequestFailed, RequestTimedOut, WorkerClient
from edgebench_agent.worker.protocol import TimedRound
from edgebench_agent.worker.session import Session


class SideFailed(Exception):
    def __init__(self, side: str, reason: str, status: str = "failed", timed_out: bool = False) -> None:
        super().__init__(reason)
        self.side, self.status, self.timed_out = side, status, timed_out


class Side:
    def __init__(self, name: str, index: int, case: Case, worker: WorkerClient, system: System) -> None:
        self.name, self.case, self.worker, self.system = name, case, worker, system
        self.planned: PlannedCase = planned_case(case)
        self.measured = Measured(facts=[], rounds=[])
        # As the warm-up found them.
        self.iteration_seconds = 0.0
        self.block_iterations = 0
        self._index = index
        self._for_worker = worker_case(index, case, {}, worker.secrets)
        self._left_seconds = 0.0
        self._suspension: Suspension | None = None

    def start(self) -> None:
        """Starts a process that has measured nothing yet."""
        self.stop()
        self.measured = Measured(facts=[], rounds=[])
        self._left_seconds = self.case.timeout_seconds + (self.case.sustain_seconds or 0)
        with self._failures_named():
            self.worker.ensure(worker_kind(self.case, self.system["environment"]))
        if self.worker.pid:
            self._suspension = Suspension(self.worker.pid)

    def set_up(self, warmup_seconds: float) -> None:
        with self._running() as deadline:
            ready = self.worker.request(Session.set_up, deadline, self._for_worker, warmup_seconds)
        self.block_iterations = ready["block_iterations"]
        # Work that another program times has no warm-up here, and each of its turns starts that program.
        self.iteration_seconds = min(ready["samples"], default=self.case.budget_seconds)
        self._add_facts(ready["facts"])

    def take_turn(self, block_iterations: int, seconds: float, other: Side) -> None:
        """On the processor that the other side last had, because two may differ in speed."""
        processor = other.worker.pid and last_processor(other.worker.pid)
        with self._running() as deadline:
            timed, facts = self.worker.request(Session.take_turn, deadline, processor, block_iterations, seconds)
        self._add_facts(facts)
        self.measured["rounds"].append(self._record(timed, lead_in_seconds=0.0))

    def take_round(self, seconds: float, lead_in_seconds: float, sampler: Sampler) -> RoundRecord:
        """With the device to itself."""
        with self._running() as deadline:
            self.worker.request(Session.lead_in, deadline, self._for_worker, self.block_iterations, lead_in_seconds)
            with sampler.window(seconds):
                timed = self.worker.request(Session.measure, deadline, self.block_iterations, seconds)
            self._add_facts(self.worker.request(Session.observe, deadline + 1))
        self.measured["rounds"].append(self._record(timed, timed["lead_in"]))
        return self.measured["rounds"][-1]

    def measure_energy(self, seconds: float, lead_in_seconds: float, sampler: Sampler) -> None:
        """The lead-in lets the power sensor forget the other side."""
        with self._running() as deadline:
            if lead_in_seconds:
                self.worker.request(Session.measure, deadline, self.block_iterations, lead_in_seconds)
            with sampler.window(seconds):
                timed = self.worker.request(Session.measure, deadline, self.block_iterations, seconds)
        self.measured["for_energy"] = self._record(timed, lead_in_seconds)

    def stop(self) -> None:
        self.worker.stop()
        if self._suspension:
            self._suspension.close()
            self._suspension = None

    @contextlib.contextmanager
    def _running(self) -> Iterator[float]:
        """Gives the deadline. The other side's turns do not count towards this one's timeout."""
        deadline = clock.now() + self._left_seconds
        if self._suspension:
            self._suspension.resume()
        with self._failures_named():
            yield deadline
        if self._suspension:
            self._suspension.suspend()
        self._left_seconds = deadline - clock.now()

    @contextlib.contextmanager
    def _failures_named(self) -> Iterator[None]:
        try:
            yield
        except RequestFailed as error:
            raise SideFailed(self.name, str(error), error.status) from None
        except RequestTimedOut:
            timeout = format_seconds(self.case.timeout_seconds)
            reason = f"one process passed the timeout of {timeout}. Raise 'timeout', or make the case smaller."
            raise SideFailed(self.name, reason, timed_out=True) from None

    def _record(self, timed: TimedRound, lead_in_seconds: float) -> RoundRecord:
        record: RoundRecord = {
            "type": "round",
            "case": self._index,
            "start": timed["start"] + self.worker.clock_offset,
            "end": timed["end"] + self.worker.clock_offset,
            "lead_in": lead_in_seconds,
            "samples": timed["samples"],
            "iterations": timed["iterations"],
            "reference": None,
            "progress": 0,
        }
        if timed["calls"]:
            record["calls"] = timed["calls"]
        return record

    def _add_facts(self, record: FactsRecord | None) -> None:
        if record:
            self.measured["facts"].append(record)
