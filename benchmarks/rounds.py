"""Rounds of one case on demand, taken as a run takes them: in a worker, under the sampler."""

from __future__ import annotations

import contextlib
import json
import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from edgebench_agent.devices.sensor_set import SensorSet
from edgebench_agent.journal.records import Record
from edgebench_agent.journal.writer import JournalWriter
from edgebench_agent.plan.load import parse_plan
from edgebench_agent.plan.pacing import ROUNDS_IN_BUDGET
from edgebench_agent.plan.schedule import worker_kind
from edgebench_agent.run.cancellation import Cancellation
from edgebench_agent.run.case_logs import CaseLogs
from edgebench_agent.run.context import RunContext
from edgebench_agent.run.folder import RunFolder
from edgebench_agent.run.job import new_job
from edgebench_agent.run.measurement import Measurement
from edgebench_agent.run.sampler import Sampler
from edgebench_agent.run.secrets import Secrets
from edgebench_agent.run.worker_client import WorkerClient
from edgebench_agent.timing.calls import percentile
from edgebench_agent.timing.statistics import median


@contextlib.contextmanager
def rounds_of(
    round_seconds: float, latest: dict[str, Record] | None = None, **entry: object
) -> Iterator[Callable[[], float]]:
    """Gives a function that times one more round, and returns its seconds per iteration.

    `latest` is kept up to date with the last record of each type.
    """
    with sampler_and_rounds(round_seconds, latest=latest, **entry) as (sampler, one_round), sampler.running():
        yield one_round


@contextlib.contextmanager
def sampler_and_rounds(
    round_seconds: float, files: Path | None = None, latest: dict[str, Record] | None = None, **entry: object
) -> Iterator[tuple[Sampler, Callable[..., float]]]:
    """The same, but with the sampler not yet running. `files` is the folder of those that the case names."""
    entry = {**entry, "budget": round_seconds * ROUNDS_IN_BUDGET, "timeout": "1h"}
    plan = parse_plan(json.dumps({"benchmarks": [entry]}).encode(), (files or Path()) / "benchmark")
    latest = {} if latest is None else latest
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        file = stack.enter_context((folder / "journal").open("ab"))
        journal = JournalWriter(file.fileno(), lambda record: latest.update({record["type"]: record}))
        sampler = Sampler(stack.enter_context(contextlib.closing(SensorSet())), journal, plan.sample_interval_seconds)
        place, secrets = RunFolder(folder), Secrets({})
        if files:
            place.files.symlink_to(files)
        else:
            place.files.mkdir()
        cancellation, logs = Cancellation(place.cancel_request), CaseLogs(place, secrets)
        worker = WorkerClient(RunContext(new_job(plan), place, journal, sampler, cancellation, {}, secrets, logs))
        stack.callback(worker.stop)
        measurement = Measurement(0, plan.cases[0], worker_kind(plan.cases[0], os.environ), worker, sampler, journal)

        def one_round(mean: bool = False, percent: int | None = None) -> float:
            measurement.take_turn()
            if measurement.status not in (None, "ok"):
                raise SystemExit(f"{plan.cases[0].id}: {latest['done']}")
            timed = latest["round"]
            if percent:
                return percentile(timed["calls"]["latencies"], percent)
            # A median of the blocks would hide a disturbance that hits only a few of them.
            return sum(timed["samples"]) / len(timed["samples"]) if mean else median(timed["samples"])

        one_round()
        yield sampler, one_round
