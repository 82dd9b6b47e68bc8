"""The supervisor's end of the pipe to a worker."""

from __future__ import annotations

import contextlib
import json
import os
import select
import signal
import subprocess
import sys
from typing import TYPE_CHECKING, Any, Callable, TypeVar, cast

from edgebench_agent.base import clock
from edgebench_agent.base.errors import describe_exit, last_line
from edgebench_agent.base.os.launch import SIGNALLED_STATUS, agent_command, kill_group
from edgebench_agent.base.verbose import say
from edgebench_agent.plan.schedule import WorkerKind
from edgebench_agent.run.cancellation import POLL_SECONDS, Cancellation
from edgebench_agent.run.container import container_start
from edgebench_agent.run.folder import RunFolder
from edgebench_agent.runtimes.definition import Runtime
from edgebench_agent.worker.protocol import REPLY_MARK, Refusal, Request
from edgebench_agent.worker.session import Session

if TYPE_CHECKING:
    from typing import Concatenate, ParamSpec

    _Arguments = ParamSpec("_Arguments")
    _Answer = TypeVar("_Answer")

# Importing a runtime from a cold SD card takes a minute or two.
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
    """Keeps at most one worker alive, because a small device has memory for only one runtime."""

    def __init__(self, folder: RunFolder, cancellation: Cancellation, container: str | None = None) -> None:
        # The interpreter for each runtime's workers, unless they are in a container.
        self.pythons: dict[Runtime, str | None] = {}
        self.default_python = sys.executable
        self.environment = dict(os.environ)
        # To add to the worker's times. A container may have a clock of its own, or run in a virtual machine.
        self.clock_offset = 0.0
        self._folder = folder
        self._container = container
        self._log_start = 0
        self._cancellation = cancellation
        self._process: subprocess.Popen[bytes] | None = None
        self._started_as: tuple[WorkerKind, str] | None = None

    @property
    def pid(self) -> int | None:
        """None where there is no worker, or it is in a container."""
        return self._process.pid if self._process and not self._container else None

    def ensure(self, kind: WorkerKind) -> None:
        python = self.pythons.get(kind.runtime) or self.default_python
        if self._process and self._started_as == (kind, python) and self._process.poll() is None:
            return
        self.stop()
        deadline = clock.now() + START_SECONDS
        try:
            self._spawn(kind, python, deadline)
            self.request(Session.start, deadline, kind.runtime.name, kind.runtime.package)
            if self._container:
                self._match_clocks(deadline)
        except RequestTimedOut:
            raise RequestFailed(
                f"the worker did not start within {START_SECONDS:.0f} s. See {self._folder.log}."
            ) from None

    def request(
        self,
        action: Callable[Concatenate[Session, _Arguments], _Answer],
        deadline: float,
        *arguments: _Arguments.args,
        **named: _Arguments.kwargs,
    ) -> _Answer:
        """Has the worker call this method of its session."""
        assert self._process
        request = Request(action=action.__name__, arguments=arguments, named=named)
        self._write(json.dumps(request).encode() + b"\n", deadline)
        reply = self._reply(self._process, deadline)
        if "answer" in reply:
            return cast("_Answer", reply["answer"])
        refusal = cast(Refusal, reply)
        if not refusal["reusable"]:
            self.stop()
        raise RequestFailed(refusal["reason"], refusal["status"])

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

    def _spawn(self, kind: WorkerKind, python: str, deadline: float) -> None:
        if self._container:
            command, first_input = container_start(self._container, self._folder.files, kind.removed_variables)
        else:
            command = agent_command("edgebench_agent.worker.main", str(self._folder.files), python=python)
            first_input = b""
        with self._folder.log.open("ab") as log:
            self._log_start = log.tell()
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env={name: value for name, value in self.environment.items() if name not in kind.removed_variables},
                start_new_session=True,
            )
        self._started_as = kind, python
        say(f"worker {self._process.pid} started by {self._container or python}; its output goes to {self._folder.log}")
        assert self._process.stdin
        os.set_blocking(self._process.stdin.fileno(), False)
        self._write(first_input, deadline)

    def _match_clocks(self, deadline: float) -> None:
        before = clock.now()
        theirs = self.request(Session.now, deadline)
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
                _, marked, line = received.rpartition(REPLY_MARK)
                if marked and line.endswith(b"\n"):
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
