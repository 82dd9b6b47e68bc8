"""One connection to the agent on a host."""

from __future__ import annotations

import inspect
import json
import re
import shlex
import time
from collections.abc import Callable, Iterator
from typing import Any

from edgebench.bundle.build import Bundle
from edgebench.fleet import loader
from edgebench.transport.base import Process
from edgebench_agent import home
from edgebench_agent.errors import EdgebenchError, last_line

SILENCE_SECONDS = 30.0
_POLL_SECONDS = 0.1
# Shell start-up files may print anything before it.
_MARKER = "edgebench-loader"
_MAX_FRAME_BYTES = 64 * 2**20
_MAX_LINE_BYTES = 2**20
_NOT_FOUND_STATUSES = (126, 127)


class AgentFailed(EdgebenchError):
    """The host answered, but the agent could not do its work."""


def loader_source(bundle: Bundle) -> bytes:
    call = (
        f"try:\n    load(data_folder('agents'), {bundle.sha256!r}, {len(bundle.content)}, {_MARKER!r})\n"
        "except OSError as error:\n"
        "    sys.exit(f'cannot store the agent: {error}. Free some space, or set EDGEBENCH_HOME on the host.')"
    )
    return "\n".join([inspect.getsource(home), inspect.getsource(loader), call]).encode()


def start_command(python: str, source: bytes) -> str:
    """Short, and free of anything that shells quote differently. Any Python can run it, if only to refuse."""
    program = (
        "import sys; sys.path[:] = filter(None, sys.path); "
        'sys.version_info < (3, 8) and sys.exit("%s is Python %d.%d, and the agent needs 3.8 or later. '
        'Name a newer one with --python." % ((sys.executable,) + sys.version_info[:2])); '
        f"exec(sys.stdin.buffer.read({len(source)}))"
    )
    interpreter = f'"$HOME"/{shlex.quote(python[2:])}' if python.startswith("~/") else shlex.quote(python)
    return f"exec {interpreter} -c {shlex.quote(program)}"


class Link:
    """Raises OSError when the connection breaks or falls silent."""

    def __init__(self, process: Process, python: str) -> None:
        self._process = process
        self._python = python
        self._buffer = bytearray()
        self._while_waiting: Callable[[], None] = lambda: None

    def has_agent(self, source: bytes) -> bool:
        self.send(source)
        while True:
            if match := re.fullmatch(f"{_MARKER} (present|missing)".encode(), self._line()):
                return match[1] == b"present"

    def send(self, data: bytes) -> None:
        try:
            self._process.write(data)
        except TimeoutError:
            raise
        except OSError:
            raise self._ended() from None

    def frames(self, request: dict[str, Any], should_cancel: Callable[[], bool]) -> Iterator[tuple[str, bytes]]:
        self.send(json.dumps(request).encode() + b"\n")

        def cancel_if_asked() -> None:
            if should_cancel():
                self._while_waiting = lambda: None
                self.send(b"cancel\n")

        yield self._frame()
        # Only now is the agent done with the request, and listening for more.
        self._while_waiting = cancel_if_asked
        while True:
            yield self._frame()

    def _frame(self) -> tuple[str, bytes]:
        line = self._line()
        match = re.fullmatch(rb"([a-z]+) ([0-9]{1,9})", line)
        if not match or int(match[2]) > _MAX_FRAME_BYTES:
            raise AgentFailed(f"the agent sent {line[:60]!r}, which is not its protocol. Check what else prints there.")
        while len(self._buffer) < int(match[2]):
            self._receive()
        return match[1].decode(), self._take(int(match[2]))

    def _line(self) -> bytes:
        while b"\n" not in self._buffer:
            if len(self._buffer) > _MAX_LINE_BYTES:
                raise AgentFailed("the host sends output without end. Check its shell's start-up files.")
            self._receive()
        return self._take(self._buffer.index(b"\n") + 1).rstrip()

    def _take(self, count: int) -> bytes:
        taken = bytes(self._buffer[:count])
        del self._buffer[:count]
        return taken

    def _receive(self) -> None:
        deadline = time.monotonic() + SILENCE_SECONDS
        while True:
            self._while_waiting()
            chunk = self._process.read(_POLL_SECONDS)
            if chunk:
                self._buffer += chunk
                return
            if chunk is not None:
                raise self._ended()
            if time.monotonic() > deadline:
                raise TimeoutError(f"the host was silent for {SILENCE_SECONDS:.0f} s")

    def _ended(self) -> Exception:
        status, errors = self._process.outcome()
        if status in _NOT_FOUND_STATUSES:
            return AgentFailed(f"{self._python} is not there, or cannot be run. Name the host's Python with --python.")
        # No status, or that of a signal: the agent did not choose to end.
        if status is None or not 0 <= status < 128:
            return ConnectionError("the connection was closed")
        return AgentFailed(last_line(errors) or f"{self._python} ended with status {status}, and said nothing.")
