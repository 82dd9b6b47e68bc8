"""The job that measures a plan's cases, batch by batch."""

from __future__ import annotations

from typing import Mapping

from edgebench_agent.core.case import Case, PowerSetting
from edgebench_agent.devices.maker import PowerError, PowerRefused
from edgebench_agent.devices.power import apply_setting, put_back
from edgebench_agent.journal.records import PlannedCase
from edgebench_agent.plan.schedule import Batch, schedule
from edgebench_agent.run.context import RunContext
from edgebench_agent.run.file_records import files_records
from edgebench_agent.run.find_runtimes import find_runtimes
from edgebench_agent.run.measurement import Measurement
from edgebench_agent.run.placement import place_cases
from edgebench_agent.run.worker_client import WorkerClient
from edgebench_agent.workloads.registry import WORKLOADS


def benchmark(run: RunContext) -> None:
    worker = WorkerClient(run)
    try:
        cases = _announce_cases(run, worker)
        for batch in schedule(cases, run.system["environment"], run.sampler.power_windows):
            run.cancellation.check()
            try:
                if set_power(batch, run, worker):
                    _measure(batch, cases, run, worker)
            finally:
                worker.stop()
                put_back()
    finally:
        worker.stop()


def set_power(batch: Batch, run: RunContext, worker: WorkerClient) -> bool:
    """False if that cannot be done, which ends the batch's cases."""
    if batch.power == PowerSetting():
        return True
    # A mode changes which CPUs are online, and a runtime counts them only when it starts.
    worker.stop()
    try:
        apply_setting(batch.power)
    except PowerError as error:
        for index in (index for group in batch.groups for index in group):
            run.journal.write_done(index, "skipped" if isinstance(error, PowerRefused) else "failed", str(error))
        return False
    return True


def _measure(batch: Batch, cases: Mapping[int, Case], run: RunContext, worker: WorkerClient) -> None:
    groups = [
        [Measurement(index, cases[index], batch.kind, worker, run.sampler, run.journal) for index in group]
        for group in batch.groups
    ]
    for group in groups:
        while unfinished := [one for one in group if one.status is None]:
            for measurement in unfinished:
                measurement.take_turn()
    # Last of all, because a process that has run the profiler launches kernels more slowly ever after.
    for group in groups:
        for measurement in group:
            measurement.profile()
            if run.job.plan.is_profiled:
                measurement.profile_in_full(run)


def _announce_cases(run: RunContext, worker: WorkerClient) -> dict[int, Case]:
    """Journals every case with the device that it gets here, and returns those that can be tried."""
    placed = place_cases(run.job.plan.cases, find_runtimes(run, worker))
    run.journal.write({"type": "cases", "cases": [planned_case(one.case) for one in placed]})
    for record in files_records(run.job.plan, [one.case for one in placed]):
        run.journal.write(record)
    for index, one in enumerate(placed):
        if one.refusal:
            run.journal.write_done(index, *one.refusal)
    return {index: one.case for index, one in enumerate(placed) if not one.refusal}


def planned_case(case: Case) -> PlannedCase:
    version = WORKLOADS[case.workload].version
    return PlannedCase(id=case.id, workload=case.workload, version=version, params=case.params, device=case.device)
