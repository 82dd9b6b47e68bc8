"""Times a case's calls one by one, without changing what its blocks measure."""

from __future__ import annotations

import itertools
import time
from dataclasses import dataclass, field
from typing import Callable

from edgebench_agent.core.task import SingleCalls
from edgebench_agent.journal.records import CallsRecord
from edgebench_agent.timing.blocks import Blocks, time_blocks
from edgebench_agent.timing.calls import CALLS_NEEDED, Calls, block_means, histogram, time_on_schedule
from edgebench_agent.timing.warmup import TimeBlock

# A block lasts 10 ms, so these calls take 20 µs. Reading the clock between shorter ones would show in their time.
_MOST_CALLS_TIMED_IN_A_BLOCK = 600


@dataclass
class CallTimer:
    asked: SingleCalls
    run: Callable[[], object]
    block_timer: TimeBlock
    # Waits for the device, if a call only queues its work.
    wait: Callable[[], None] | None
    lead_in_seconds: float = 0.0
    _seconds: list[float] = field(default_factory=list)
    _is_on_schedule: bool = False

    @property
    def times_whole_rounds(self) -> bool:
        """Then it leads in by itself, too."""
        return bool(self.asked.rate or self.asked.time_round)

    def time_block(self, iterations: int) -> float:
        if not self.wait and iterations <= _MOST_CALLS_TIMED_IN_A_BLOCK:
            return self._time_each(self.run, iterations)
        # Waiting after each call would keep the host from working ahead of the device.
        seconds = self.block_timer(iterations)
        if iterations == 1:
            self._seconds.append(seconds)
        return seconds

    def time_round(self, time_block: TimeBlock, block_iterations: int, seconds: float) -> Blocks:
        self._seconds.clear()
        return time_blocks(time_block, block_iterations, seconds)

    def calls_of(self, blocks: Blocks, seconds: float) -> CallsRecord:
        """Where the round's blocks did not show single calls, some more are made for that alone."""
        if not self._seconds:
            count = min(CALLS_NEEDED[99], int(seconds / blocks.samples[-1]))
            self._time_each(self._run_and_wait if self.wait else self.run, max(1, count))
        return {"latencies": histogram(self._seconds)}

    def time_whole_round(self, block_iterations: int, seconds: float) -> tuple[Calls, Blocks, CallsRecord]:
        calls = (self.asked.time_round or self._on_schedule)(self.lead_in_seconds, seconds)
        record: CallsRecord = {"latencies": histogram(calls.latencies)}
        if calls.missed_frames is not None:
            record["missed_frames"] = calls.missed_frames
        return calls, Blocks(block_means(calls.seconds), len(calls.seconds), block_iterations), record

    def _on_schedule(self, lead_in_seconds: float, seconds: float) -> Calls:
        assert self.asked.rate
        run = self._run_and_wait if self.wait else self.run
        # The warm-up ran flat out, and left the clocks and the power higher than the schedule keeps them.
        if lead_in_seconds and not self._is_on_schedule:
            time_on_schedule(run, self.asked.rate, lead_in_seconds)
        self._is_on_schedule = True
        return time_on_schedule(run, self.asked.rate, seconds)

    def _run_and_wait(self) -> None:
        assert self.wait
        self.run()
        self.wait()

    def _time_each(self, run: Callable[[], object], count: int) -> float:
        now = time.perf_counter
        moments = [now()]
        for _ in itertools.repeat(None, count):
            run()
            moments.append(now())
        self._seconds += [end - start for start, end in zip(moments, moments[1:])]
        return moments[-1] - moments[0]
