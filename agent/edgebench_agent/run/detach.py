"""Starts a supervisor that outlives the connection, and the login."""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
from pathlib import Path
from typing import IO, Callable, Iterator, Mapping

from edgebench_agent.base.os.launch import agent_command, start_outside_login
from edgebench_agent.run.folder import create_run, run_folder, take_over
from edgebench_agent.run.job import Job
from edgebench_agent.run.logout import own_scope

_SUPERVISOR = "edgebench_agent.run.supervisor"
# A pipe holds this much on any system.
_PIPE_BYTES = 2048


def start_detached(
    job: Job, cancelled: bool, secrets: Mapping[str, str], place_files: Callable[[Path], None] | None = None
) -> None:
    """Does nothing if this run was started before."""
    folder = run_folder(job.folder_name)
    scope = own_scope()
    # The supervisor inherits the journal's lock, so the run never looks abandoned.
    descriptor = take_over(folder) if folder.journal.exists() else create_run(job, cancelled, place_files)
    if descriptor is None:
        return
    try:
        if cancelled:
            folder.cancel_request.touch()
        if scope is None:
            folder.ends_at_logout.touch()
        # Neither in a file nor in its environment, which a list of processes can show.
        with folder.log.open("ab") as log, _pipe_with(json.dumps(secrets).encode()) as piped_secrets:
            supervisor = start_outside_login(
                lambda word: [
                    *(scope or []),
                    *agent_command(_SUPERVISOR, str(folder.path), word, with_dependencies=True),
                ],
                descriptor,
                stdin=piped_secrets,
                stdout=subprocess.PIPE if scope else log,
                stderr=log,
                env={name: value for name, value in os.environ.items() if name not in secrets},
            )
        if supervisor.stdout:
            # A controller that detaches logs out as soon as we answer.
            with supervisor.stdout:
                supervisor.stdout.read()
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def _pipe_with(content: bytes) -> Iterator[IO[bytes]]:
    """What fits is in it before its reader starts, which then needs nothing more of this process."""
    reading, writing = os.pipe()
    with open(reading, "rb") as reader, open(writing, "wb", buffering=0) as writer:
        writer.write(content[:_PIPE_BYTES])
        yield reader
        reader.close()
        with contextlib.suppress(OSError):
            writer.write(content[_PIPE_BYTES:])
