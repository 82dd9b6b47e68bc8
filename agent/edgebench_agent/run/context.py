"""What the supervisor hands to every kind of job."""

from __future__ import annotations

from dataclasses import dataclass

from edgebench_agent.core.system import System
from edgebench_agent.journal.writer import JournalWriter
from edgebench_agent.run.cancellation import Cancellation
from edgebench_agent.run.case_logs import CaseLogs
from edgebench_agent.run.folder import RunFolder
from edgebench_agent.run.job import Job
from edgebench_agent.run.sampler import Sampler
from edgebench_agent.run.secrets import Secrets


@dataclass(frozen=True)
class RunContext:
    """A device that is held and being sampled, ready for the job."""

    job: Job
    folder: RunFolder
    journal: JournalWriter
    sampler: Sampler
    cancellation: Cancellation
    system: System
    secrets: Secrets
    logs: CaseLogs
