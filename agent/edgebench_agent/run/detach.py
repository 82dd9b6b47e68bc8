"""Starts a supervisor that outlives the connection, and the login."""

from __future__ import annotations

import os
import subprocess
from typing import Any

from edgebench_agent.base.os.launch import agent_command
from edgebench_agent.base.os.programs import find_program, output_of
from edgebench_agent.run.folder import create_run, run_folder
from edgebench_agent.run.job import Job

_SUPERVISOR = "edgebench_agent.run.supervisor"
_LOGIND = ("org.freedesktop.login1", "/org/freedesktop/login1", "org.freedesktop.login1.Manager")


def start_detached(job_json: dict[str, Any], cancelled: bool) -> None:
    """Does nothing if this run was started before."""
    job = Job.from_json(job_json)
    folder = run_folder(job.folder_name)
    if folder.journal.exists():
        return
    scope = _own_scope()
    # The supervisor inherits the journal's lock, so the run never looks abandoned.
    descriptor = create_run(job, cancelled)
    if descriptor is None:
        return
    try:
        with folder.log.open("ab") as log:
            command = agent_command(_SUPERVISOR, str(folder.path), str(descriptor), with_dependencies=True)
            subprocess.Popen(
                [*scope, *command],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[descriptor],
                start_new_session=True,
            )
    finally:
        os.close(descriptor)


def logout_kills_runs() -> bool:
    """logind's KillUserProcesses ends all that a session started, detached or not."""
    if "XDG_SESSION_ID" not in os.environ:
        return False
    return output_of("busctl", "get-property", *_LOGIND, "KillUserProcesses").split() == ["b", "true"]


def _own_scope() -> list[str]:
    """What to put before a command to move it out of the session, where that is needed and possible."""
    if not logout_kills_runs() or not (systemd_run := find_program("systemd-run")):
        return []
    # Without lingering, the user's own manager ends with the last session too.
    output_of("loginctl", "--no-ask-password", "enable-linger")
    options = ["--user", "--scope", "--quiet", "--"]
    return [systemd_run, *options] if output_of("systemd-run", *options, "echo", "works").strip() == "works" else []
