"""The supervisor's end of the pipe to a worker."""

from __future__ import annotations

import contextlib
import json
import os
import select
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edgebench_agent import clock
from edgebench_agent.errors import describe_exit, last_line
from edgebench_agent.run.cancellation import POLL_SECONDS, Cancellation
from edgebench_agent.run.launch import agent_command

# Importing torch from a cold SD card takes a minute or two.
START_SECONDS = 300.0
_LOG_TAIL_BYTES = 2000


@dataclass(frozen=True)
class WorkerKind:
    """Cases of one kind can share a worker."""

    uses_torch: bool
    removed_variables: frozenset[str]


class RequestFailed(Exception):
    def __init__(self, reason: str, status: str = "failed") -> None:
        super().__init__(reason)
        self.status = status


class RequestTimedOut(Exception):
    pass


class WorkerClient:
    """Keeps at most one worker alive, because a small device has memory for only one torch."""

    def __init__(self, log: Path, cancellation: Cancellation) -> None:
        self._log = log
        self._log_start = 0
        self._cancellation = cancellation
        self._process: subprocess.Popen[bytes] | None = None
        self._kind: WorkerKind | None = None

    def ensure(self, kind: WorkerKind) -> None:
        if self._process and self._kind == kind and self._process.poll() is None:
            return
        self.stop()
        environment = {name: value for name, value in os.environ.items() if name not in kind.removed_variables}
        with self._log.open("ab") as log:
            self._log_start = log.tell()
            self._process = subprocess.Popen(
                agent_command("edgebench_agent.worker.main"),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=environment,
                start_new_session=True,
            )
        self._kind = kind
        try:
            self.request("start", clock.now() + START_SECONDS, uses_torch=kind.uses_torch)
        except RequestTimedOut:
            raise RequestFailed(f"the worker did not start within {START_SECONDS:.0f} s. See {self._log}.") from None

    def request(self, action: str, deadline: float, **arguments: Any) -> dict[str, Any]:
        assert self._process
        assert self._process.stdin
        # If the worker is gone, waiting for its answer finds out why.
        with contextlib.suppress(BrokenPipeError):
            self._process.stdin.write(json.dumps({"action": action, "arguments": arguments}).encode() + b"\n")
            self._process.stdin.flush()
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
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            with contextlib.suppress(BrokenPipeError), process:
                pass
            process.wait()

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
        reason = f"the worker {describe_exit(process.returncode)}"
        if process.returncode == -signal.SIGKILL:
            return RequestFailed(f"{reason}, as when the system runs out of memory. If so, try a smaller size.")
        with self._log.open("rb") as log:
            log.seek(max(self._log_start, self._log.stat().st_size - _LOG_TAIL_BYTES))
            said = last_line(log.read().decode(errors="replace"))
        if said:
            reason += f" after printing {said!r}"
        return RequestFailed(f"{reason}. See {self._log}.")
