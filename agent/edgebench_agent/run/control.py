"""The device's end of a controller's connection: starts a run once, and streams its journal.

The controller sends one line, {"run", "offset", "job"}, and later at most the line `cancel`. Each frame
sent back is a line `<kind> <length>` and that many bytes.
"""

from __future__ import annotations

import json
import os
import select
import subprocess
import sys
import time
from typing import Any, BinaryIO

from edgebench_agent.journal.reader import is_being_written, read_whole_lines
from edgebench_agent.run.folder import RunFolder, create_run, run_folder
from edgebench_agent.run.job import Job
from edgebench_agent.run.launch import agent_command

HEARTBEAT_SECONDS = 2.0
_POLL_SECONDS = 0.1


def main() -> None:
    request = json.loads(sys.stdin.buffer.readline())
    folder = run_folder(request["run"])
    try:
        if request["job"]:
            _start_detached(request["job"], folder)
        _follow(folder, request["offset"], sys.stdout.buffer)
    except BrokenPipeError:
        pass
    except OSError as error:
        _send(sys.stdout.buffer, "failed", f"cannot keep the run in {folder.path}: {error.strerror}.".encode())


def _start_detached(job: dict[str, Any], folder: RunFolder) -> None:
    descriptor = create_run(Job.from_json(job))
    if descriptor is None:
        return
    command = agent_command("edgebench_agent.run.supervisor", str(folder.path), str(descriptor), with_dependencies=True)
    try:
        with folder.log.open("ab") as log:
            # The supervisor inherits the journal's lock, so the run never looks abandoned.
            subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[descriptor],
                start_new_session=True,
            )
    finally:
        os.close(descriptor)


def _follow(folder: RunFolder, offset: int, output: BinaryIO) -> None:
    _send(output, "following")
    last_sent = time.monotonic()
    while True:
        # Asked before reading, so that nothing can be written between the last read and the verdict.
        alive = is_being_written(folder.journal)
        while lines := read_whole_lines(folder.journal, offset):
            _send(output, "journal", lines)
            offset += len(lines)
            last_sent = time.monotonic()
        if not alive:
            _send(output, "closed", str(folder.log).encode(errors="replace"))
            return
        if time.monotonic() - last_sent >= HEARTBEAT_SECONDS:
            _send(output, "following")
            last_sent = time.monotonic()
        if select.select([sys.stdin], [], [], _POLL_SECONDS)[0]:
            if not os.read(sys.stdin.fileno(), 100):
                return
            folder.cancel_request.touch()


def _send(output: BinaryIO, kind: str, content: bytes = b"") -> None:
    output.write(f"{kind} {len(content)}\n".encode() + content)
    output.flush()
