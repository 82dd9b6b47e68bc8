from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from edgebench_agent.journal.writer import JournalWriter
from edgebench_agent.run.cancellation import Cancellation
from edgebench_agent.run.folder import RunFolder
from edgebench_agent.run.job import Job
from edgebench_agent.run.sampler import Sampler


@dataclass(frozen=True)
class Stage:
    """A device that is held and being sampled, ready for a run's work."""

    job: Job
    folder: RunFolder
    journal: JournalWriter
    sampler: Sampler
    cancellation: Cancellation
    system: dict[str, Any]
