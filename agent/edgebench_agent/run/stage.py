from __future__ import annotations

from typing import Any, NamedTuple

from edgebench_agent.journal.writer import JournalWriter
from edgebench_agent.run.cancellation import Cancellation
from edgebench_agent.run.folder import RunFolder
from edgebench_agent.run.job import Job
from edgebench_agent.run.sampler import Sampler


class Stage(NamedTuple):
    """A device that is held and being sampled, ready for a run's work."""

    job: Job
    folder: RunFolder
    journal: JournalWriter
    sampler: Sampler
    cancellation: Cancellation
    system: dict[str, Any]
