"""A run as it is handed to a device: who it is, and what to do."""

from __future__ import annotations

import os
import subprocess
from dataclasses import asdict, dataclass
from datetime import datetime, timezone
from typing import Any

from edgebench_agent.journal.result import RunInfo
from edgebench_agent.plan.model import Attachment, Case, Plan


@dataclass(frozen=True)
class Job:
    info: RunInfo
    plan: Plan

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Job:
        plan = data["plan"]
        cases = [Case(**case) for case in plan["cases"]]
        attachments = {name: Attachment(**file) for name, file in plan["attachments"].items()}
        return cls(RunInfo(**data["info"]), Plan(plan["name"], plan["sample_interval_seconds"], cases, attachments))


def new_job(plan: Plan, label: str | None = None) -> Job:
    started = datetime.now(timezone.utc)
    run_id = f"{started:%Y%m%d-%H%M%S}-{os.urandom(3).hex()}"
    return Job(RunInfo(run_id, plan.name, label, started.isoformat(timespec="seconds"), _git_commit()), plan)


def _git_commit() -> str | None:
    try:
        answer = subprocess.run(["git", "rev-parse", "--verify", "HEAD"], capture_output=True, text=True, timeout=5)
    except (OSError, subprocess.TimeoutExpired):
        return None
    return answer.stdout.strip() if answer.returncode == 0 else None
