"""One case, from its first turn to its last."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass, field
from typing import Any

from edgebench_agent.base import clock
from edgebench_agent.base.units import format_seconds
from edgebench_agent.base.verbose import say
from edgebench_agent.core.case import Case
from edgebench_agent.journal.writer import JournalWriter
from edgebench_agent.plan.pacing import lead_in_seconds, round_seconds, warmup_seconds
from edgebench_agent.plan.schedule import WorkerKind
from edgebench_agent.run.sampler import Sampler
from edgebench_agent.run.worker_client import RequestFailed, RequestTimedOut, WorkerClient
from edgebench_agent.timing import stop_rule
from edgebench_agent.timing.warmup import MIN_BLOCK_SECONDS

# Above what a delay between reading the two clocks could give.
_SUSPEND_SECONDS = 0.25


@dataclass(frozen=True)
class Rig:
    """What all of a run's measurements share."""

    worker: WorkerClient
    sampler: Sampler
    journal: JournalWriter


@dataclass
class Measurement:
    index: int
    case: Case
    kind: WorkerKind
    rig: Rig
    status: str | None = None
    _rounds: list[list[float]] = field(default_factory=list)
    _memo: dict[str, Any] = field(default_factory=dict)
    _block_iterations: int = 0
    _wants_profile: bool = False
    _measured_seconds: float = 0.0
    # Of the case's own turns. Other cases' turns and the start of a worker are not its doing.
    _spent_seconds: float = 0.0

    def take_turn(self) -> None:
        """Times one round. Whatever goes wrong in the worker ends this case only."""
        self.rig.journal.write({"type": "turn", "case": self.index})
        try:
            self.rig.worker.ensure(self.kind)
            if stop := self._round():
                self._finish("ok", stop=stop)
        except RequestFailed as error:
            self._finish(error.status, reason=str(error))
        except RequestTimedOut:
            timeout = format_seconds(self.case.timeout_seconds)
            self._finish(
                "failed",
                reason=f"it passed its timeout of {timeout}, which covers set-up, warm-up and all rounds. "
                "Raise 'timeout', or make the case smaller.",
            )

    def profile(self) -> None:
        """Adds what the profiler sees. The timings stand without it."""
        if self.status == "ok" and self._wants_profile:
            with contextlib.suppress(RequestFailed, RequestTimedOut):
                self.rig.worker.ensure(self.kind)
                deadline = clock.now() + self.case.timeout_seconds
                self._record_facts(self.rig.worker.request("profile", deadline, case=self._order()))

    def _round(self) -> str | None:
        case, worker = self.case, self.rig.worker
        sustain = case.sustain_seconds
        seconds = round_seconds(case)
        lead_in = lead_in_seconds(case, self.rig.sampler.is_throttled, self._rounds[-1][-1] if self._rounds else 0)
        began = clock.now()
        deadline = began + case.timeout_seconds + (sustain or 0) - self._spent_seconds
        if not self._block_iterations:
            self._set_up(deadline)
        round_began, slept = clock.now(), clock.suspended_seconds()
        worker.request(
            "resume", deadline, case=self._order(), block_iterations=self._block_iterations, lead_in_seconds=lead_in
        )
        # A round of one block has only the one end to hold against it.
        reference_before = self._reference(deadline) if seconds > MIN_BLOCK_SECONDS else None
        with self.rig.sampler.window(max(seconds, MIN_BLOCK_SECONDS)):
            timed = worker.request("measure", deadline, block_iterations=self._block_iterations, seconds=seconds)
        reference = self._reference(deadline)
        if clock.suspended_seconds() - slept > _SUSPEND_SECONDS:
            self.rig.journal.write({"type": "discarded", "case": self.index, "reason": "suspend"})
            return None

        self._block_iterations = timed["block_iterations"]
        self._rounds.append(timed["samples"])
        self._measured_seconds += timed["end"] - timed["start"]
        self._spent_seconds += clock.now() - began
        budget = sustain or case.budget_seconds
        self.rig.journal.write(
            {
                "type": "round",
                "case": self.index,
                "start": timed["start"] + worker.clock_offset,
                "end": timed["end"] + worker.clock_offset,
                "samples": timed["samples"],
                "iterations": timed["iterations"],
                "reference_before": reference_before,
                "reference": reference,
                "progress": round(min(self._measured_seconds / budget, len(self._rounds) / stop_rule.MIN_ROUNDS, 1), 3),
            }
        )
        self._record_facts(worker.request("observe", deadline + 1))
        if sustain:
            return "sustain" if self._measured_seconds >= sustain else None
        rounds_until_timeout = (deadline - clock.now()) / (clock.now() - round_began)
        return stop_rule.stop_reason(self._rounds, budget - self._measured_seconds, rounds_until_timeout)

    def _reference(self, deadline: float) -> float | None:
        # One between sustained rounds would be a rest.
        return None if self.case.sustain_seconds else self.rig.worker.request("reference", deadline)["seconds"]

    def _set_up(self, deadline: float) -> None:
        ready = self.rig.worker.request(
            "set_up", deadline, case=self._order(), warmup_seconds=warmup_seconds(self.case)
        )
        self._memo, self._wants_profile = ready["memo"], ready["wants_profile"]
        self._block_iterations = ready["block_iterations"]
        self._record_facts(ready)
        self.rig.journal.write(
            {"type": "warmup", "case": self.index, "samples": ready["warmup"], "settled": ready["settled"]}
        )

    def _order(self) -> dict[str, Any]:
        return {
            "index": self.index,
            "workload": self.case.workload,
            "params": self.case.params,
            "device": self.case.device,
            "timeout_seconds": self.case.timeout_seconds,
            "memo": self._memo,
        }

    def _record_facts(self, answer: dict[str, Any]) -> None:
        metrics, details, figures = answer["metrics"], answer["details"], answer.get("figures", {})
        if metrics or details or figures:
            self.rig.journal.write(
                {
                    "type": "facts",
                    "case": self.index,
                    "metrics": metrics,
                    "details": details,
                    "figures": figures,
                }
            )

    def _finish(self, status: str, reason: str | None = None, stop: str | None = None) -> None:
        self.status = status
        say(f"{self.case.id} on {self.case.device}: {status} after {len(self._rounds)} rounds ({reason or stop})")
        self.rig.journal.write_done(self.index, status, reason, stop)
