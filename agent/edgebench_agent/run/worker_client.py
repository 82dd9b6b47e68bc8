"""The supervisor's end of the pipe to a worker."""

from __future__ import annotations

import contextlib
import json
import os
import select
import signal
import subprocess
import sys
from typing import Any

from edgebench_agent.base import clock
from edgebench_agent.base.errors import describe_exit, last_line
from edgebench_agent.base.os.launch import SIGNALLED_STATUS, agent_command, kill_group
from edgebench_agent.base.verbose import say
from edgebench_agent.plan.schedule import WorkerKind
from edgebench_agent.run.cancellation import POLL_SECONDS, Cancellation
from edgebench_agent.run.container import container_start
from edgebench_agent.run.folder import RunFolder

# Importing torch from a cold SD card takes a minute or two.
START_SECONDS = 300.0
_CONTAINER_EXIT_SECONDS = 15.0
_LOG_TAIL_BYTES = 2000


class RequestFailed(Exception):
    def __init__(self, reason: str, status: str = "failed") -> None:
        super().__init__(reason)
        self.status = status


class RequestTimedOut(Exception):
    pass


class WorkerClient:
    """Keeps at most one worker alive, because a small device has memory for only one torch."""

    def __init__(self, folder: RunFolder, cancellation: Cancellation, container: str | None = None) -> None:
        # The interpreter of the next worker, unless that is in a container.
        self.python = sys.executable
        # To add to the worker's times. A container may have a clock of its own, or run in a virtual machine.
        self.clock_offset = 0.0
        self._folder = folder
        self._container = container
        self._log_start = 0
        self._cancellation = cancellation
        self._process: subprocess.Popen[bytes] | None = None
        self._kind: WorkerKind | None = None

    def ensure(self, kind: WorkerKind) -> None:
        if self._process and self._kind == kind and self._process.poll() is None:
            return
        self.stop()
        deadline = clock.now() + START_SECONDS
        try:
            self._spawn(kind, deadline)
            self.request("start", deadline, uses_torch=kind.uses_torch)
            if self._container:
                self._match_clocks(deadline)
        except RequestTimedOut:
            raise RequestFailed(
                f"the worker did not start within {START_SECONDS:.0f} s. See {self._folder.log}."
            ) from None

    def request(self, action: str, deadline: float, **arguments: Any) -> dict[str, Any]:
        assert self._process
        self._write(json.dumps({"action": action, "arguments": arguments}).encode() + b"\n", deadline)
        reply = self._reply(self._process, deadline)
        if "answer" in reply:
            return dict(reply["answer"])
        if not reply["reusable"]:
            self.stop()
        raise RequestFailed(reply["reason"], reply["status"])

    def stop(self) -> None:
        """Ends the worker and all that it started."""
        process, self._process = self._process, None
        if process:
            assert process.stdin
            process.stdin.close()
            if self._container:
                # Killing a container's client would leave the container. The end of its input ends it.
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(_CONTAINER_EXIT_SECONDS)
            kill_group(process.pid)
            with process:
                pass

    def _spawn(self, kind: WorkerKind, deadline: float) -> None:
        if self._container:
            command, first_input = container_start(self._container, self._folder.files, kind.removed_variables)
        else:
            command = agent_command("edgebench_agent.worker.main", str(self._folder.files), python=self.python)
            first_input = b""
        with self._folder.log.open("ab") as log:
            self._log_start = log.tell()
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env={name: value for name, value in os.environ.items() if name not in kind.removed_variables},
                start_new_session=True,
            )
        self._kind = kind
        say(
            f"worker {self._process.pid} started by {self._container or self.python}; "
            f"its output goes to {self._folder.log}"
        )
        assert self._process.stdin
        os.set_blocking(self._process.stdin.fileno(), False)
        self._write(first_input, deadline)

    def _match_clocks(self, deadline: float) -> None:
        before = clock.now()
        theirs = self.request("now", deadline)["t"]
        after = clock.now()
        self.clock_offset = 0.0 if before <= theirs <= after else (before + after) / 2 - theirs

    def _write(self, data: bytes, deadline: float) -> None:
        """If the worker is gone or stuck, waiting for its answer finds that out."""
        assert self._process
        assert self._process.stdin
        rest = memoryview(data)
        with contextlib.suppress(BrokenPipeError):
            while rest and clock.now() < deadline:
                if select.select([], [self._process.stdin], [], POLL_SECONDS)[1]:
                    rest = rest[os.write(self._process.stdin.fileno(), rest) :]
                else:
                    self._cancellation.check()

    def _reply(self, process: subprocess.Popen[bytes], deadline: float) -> dict[str, Any]:
        assert process.stdout
        received = b""
        while True:
            self._cancellation.check()
            if select.select([process.stdout], [], [], max(0, min(POLL_SECONDS, deadline - clock.now())))[0]:
                chunk = os.read(process.stdout.fileno(), 2**16)
                if not chunk:
                    raise self._death(process)
                received += chunk
                # Python's start-up may print before the worker has taken the pipe for itself.
                line = received.rpartition(b"\x1e")[2]
                if b"\x1e" in received and line.endswith(b"\n"):
                    return dict(json.loads(line))
            elif process.poll() is not None:
                raise self._death(process)
            elif clock.now() >= deadline:
                self.stop()
                raise RequestTimedOut

    def _death(self, process: subprocess.Popen[bytes]) -> RequestFailed:
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(2)
        self.stop()
        status = process.returncode
        if self._container and status > SIGNALLED_STATUS:
            status = SIGNALLED_STATUS - status
        reason = f"the worker {'command ' if self._container and status > 0 else ''}{describe_exit(status)}"
        if status == -signal.SIGKILL:
            return RequestFailed(f"{reason}, as when the system runs out of memory. If so, try a smaller size.")
        with self._folder.log.open("rb") as log:
            log.seek(max(self._log_start, self._folder.log.stat().st_size - _LOG_TAIL_BYTES))
            said = last_line(log.read().decode(errors="replace"))
        if said:
            reason += f" after printing {said!r}"
        return RequestFailed(f"{reason}. See {self._folder.log}.")
