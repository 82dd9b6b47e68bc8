"""Carries out a run on this device, and ends its journal with how that went."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import traceback
from pathlib import Path
from typing import Any, Callable

from edgebench_agent import clock
from edgebench_agent.errors import EdgebenchError
from edgebench_agent.journal.records import PlannedCase, Record
from edgebench_agent.journal.writer import JournalWriter
from edgebench_agent.plan.model import Case, Plan
from edgebench_agent.run.cancellation import Cancellation, Cancelled
from edgebench_agent.run.devices import link_telemetry, place_cases
from edgebench_agent.run.folder import RunFolder
from edgebench_agent.run.job import Job
from edgebench_agent.run.lock import device_lock
from edgebench_agent.run.measurement import Measurement, Rig
from edgebench_agent.run.sampler import Sampler
from edgebench_agent.run.schedule import schedule, worker_kind
from edgebench_agent.run.worker_client import START_SECONDS, RequestFailed, RequestTimedOut, WorkerClient
from edgebench_agent.sensors.sensor_set import SensorSet
from edgebench_agent.system import describe_system
from edgebench_agent.workloads.registry import WORKLOADS

_IDLE_SAMPLES = 2


def main(folder: str, journal_descriptor: str) -> None:
    """The entry of a detached supervisor."""
    supervise(RunFolder(Path(folder)), int(journal_descriptor))


def supervise(
    folder: RunFolder, journal_descriptor: int, listener: Callable[[Record], None] = lambda record: None
) -> None:
    journal = JournalWriter(journal_descriptor, listener)
    cancellation = Cancellation(folder.cancel_request)
    status, error = "ok", None
    with cancellation.on_signals():
        try:
            plan = Job.from_json(json.loads(folder.job.read_bytes())).plan
            with device_lock(_waiter(journal, cancellation)):
                _run(plan, folder, journal, cancellation)
        except Cancelled:
            status = "cancelled"
        except (EdgebenchError, OSError) as failure:
            status, error = "failed", str(failure)
        except Exception as failure:
            with folder.log.open("a") as log:
                traceback.print_exc(file=log)
            status, error = (
                "failed",
                f"the supervisor failed with {failure!r}. Please report it, with {folder.log}.",
            )
        shutil.rmtree(folder.files, ignore_errors=True)
        try:
            journal.write({"type": "end", "status": status, "error": error, "t": clock.now()})
        finally:
            os.close(journal_descriptor)


def _waiter(journal: JournalWriter, cancellation: Cancellation) -> Callable[[], None]:
    announced = False

    def wait() -> None:
        nonlocal announced
        if not announced:
            journal.write({"type": "waiting"})
            announced = True
        cancellation.pause()

    return wait


def _run(plan: Plan, folder: RunFolder, journal: JournalWriter, cancellation: Cancellation) -> None:
    with contextlib.ExitStack() as stack:
        sensors = stack.enter_context(contextlib.closing(SensorSet()))
        system = describe_system(sensors)
        journal.write({"type": "system", "system": system})
        sampler = Sampler(sensors, journal, plan.sample_interval_seconds)
        _watch_idle(sampler, journal, cancellation)
        stack.enter_context(sampler.running())
        rig = Rig(WorkerClient(folder.log, cancellation), sampler, journal, folder.files)
        stack.callback(rig.worker.stop)

        cases = _announce_cases(plan, system, rig)
        for batch in schedule(cases, os.environ):
            groups = [[Measurement(index, cases[index], batch.kind, rig) for index in group] for group in batch.groups]
            for group in groups:
                while unfinished := [one for one in group if one.status is None]:
                    for measurement in unfinished:
                        measurement.take_turn()
            # Last of all, because a process that has run the profiler launches kernels more slowly ever after.
            for group in groups:
                for measurement in group:
                    measurement.profile()
            rig.worker.stop()


def _watch_idle(sampler: Sampler, journal: JournalWriter, cancellation: Cancellation) -> None:
    start = clock.now()
    for _ in range(_IDLE_SAMPLES):
        cancellation.pause()
        sampler.sample()
    journal.write({"type": "idle", "start": start, "end": clock.now()})


def _announce_cases(plan: Plan, system: dict[str, Any], rig: Rig) -> dict[int, Case]:
    """Journals every case with the device that it gets here, and returns those that can be tried."""
    torch_problem = _ask_torch(plan, system, rig)
    placed = place_cases(plan.cases, system, torch_problem)
    rig.journal.write({"type": "cases", "cases": [_planned(one.case) for one in placed]})
    for index, one in enumerate(placed):
        if one.refusal:
            rig.journal.write_done(index, *one.refusal)
    return {index: one.case for index, one in enumerate(placed) if not one.refusal}


def _ask_torch(plan: Plan, system: dict[str, Any], rig: Rig) -> str | None:
    """Adds what only torch knows to the system. Returns the problem, if there is one."""
    first = next((case for case in plan.cases if WORKLOADS[case.workload].uses_torch), None)
    if first is None:
        return None
    try:
        rig.worker.ensure(worker_kind(first, os.environ))
        found = rig.worker.request("describe_torch", clock.now() + START_SECONDS)
    except RequestFailed as error:
        return str(error)
    except RequestTimedOut:
        return f"torch did not list its devices within {START_SECONDS:.0f} s. Check the GPU's driver."
    found["devices"] = link_telemetry(found["devices"], system["gpus"])
    system.update(found)
    rig.journal.write({"type": "system", "system": found})
    return None


def _planned(case: Case) -> PlannedCase:
    version = WORKLOADS[case.workload].version
    return {
        "id": case.id,
        "workload": case.workload,
        "version": version,
        "params": case.params,
        "device": case.device,
    }
