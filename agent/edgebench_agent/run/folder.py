"""A run's place on the device."""

from __future__ import annotations

import base64
import fcntl
import json
import os
import shutil
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from edgebench_agent import clock
from edgebench_agent.home import data_folder, data_home
from edgebench_agent.journal.records import FORMAT, RunRecord
from edgebench_agent.journal.writer import JournalWriter
from edgebench_agent.run.job import Job


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def journal(self) -> Path:
        return self.path / "journal.jsonl"

    @property
    def job(self) -> Path:
        return self.path / "job.json"

    @property
    def files(self) -> Path:
        return self.path / "files"

    @property
    def log(self) -> Path:
        """Whatever the supervisor and its workers print."""
        return self.path / "output.log"

    @property
    def cancel_request(self) -> Path:
        return self.path / "cancel"


def run_folder(run_id: str) -> RunFolder:
    return RunFolder(data_home() / "runs" / run_id)


def run_folders() -> list[RunFolder]:
    return [RunFolder(path) for path in (data_home() / "runs").glob("[!.]*")]


def create_run(job: Job) -> int | None:
    """The new journal's descriptor, locked. None if this run was started before."""
    draft = RunFolder(Path(tempfile.mkdtemp(prefix=".new-", dir=data_folder("runs"))))
    descriptor = os.open(draft.journal, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        JournalWriter(descriptor).write(_first_record(job))
        _write_inputs(draft, job)
        # The folder appears whole and already locked, and only one of two starters can put it there.
        draft.path.rename(run_folder(job.info.run).path)
    except OSError:
        os.close(descriptor)
        shutil.rmtree(draft.path)
        if run_folder(job.info.run).journal.exists():
            return None
        raise
    return descriptor


def _first_record(job: Job) -> RunRecord:
    info = job.info
    return {
        "type": "run",
        "format": FORMAT,
        "run": info.run,
        "plan": info.plan,
        "label": info.label,
        "started": info.started,
        "commit": info.commit,
        "t": clock.now(),
    }


def _write_inputs(folder: RunFolder, job: Job) -> None:
    folder.job.write_text(json.dumps(replace(job, plan=replace(job.plan, attachments={})).as_json()))
    folder.files.mkdir()
    for name, attachment in job.plan.attachments.items():
        path = folder.files / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(base64.b64decode(attachment.content_base64))
        path.chmod(0o700 if attachment.executable else 0o600)
