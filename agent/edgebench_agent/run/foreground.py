"""A run with no controller: this process is its supervisor."""

from __future__ import annotations

import platform
from typing import Callable

from edgebench_agent.core.result import RunResult
from edgebench_agent.journal.records import Record
from edgebench_agent.results.fold import Fold, Progress
from edgebench_agent.run.folder import create_run, run_folder
from edgebench_agent.run.job import Job
from edgebench_agent.run.plan_files import gathered_files
from edgebench_agent.run.secrets import required_secrets
from edgebench_agent.run.supervisor import supervise


def run_here(
    job: Job, on_progress: Callable[[Progress], None], on_record: Callable[[Record], None] = lambda _: None
) -> RunResult:
    fold = Fold()

    def listen(record: Record) -> None:
        fold.add(record)
        on_record(record)
        if record["type"] != "sample":
            on_progress(fold.progress())

    secrets = required_secrets(job.plan.cases)
    with gathered_files(job.plan) as files:
        descriptor = create_run(job, place_files=files.place)
    assert descriptor is not None, "a new job has a new id"
    supervise(run_folder(job.folder_name), descriptor, secrets, listen)
    return RunResult(job.info, [fold.result(platform.node())])
