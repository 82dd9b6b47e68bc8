"""This machine, without SSH."""

from __future__ import annotations

import contextlib
import os
import select
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from typing import IO

_ERROR_BYTES = 4096


@dataclass(frozen=True)
class LocalProcess:
    process: subprocess.Popen[bytes]
    errors: IO[bytes]

    def write(self, data: bytes) -> None:
        assert self.process.stdin
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def read(self, timeout_seconds: float) -> bytes | None:
        assert self.process.stdout
        if not select.select([self.process.stdout], [], [], timeout_seconds)[0]:
            return None
        return os.read(self.process.stdout.fileno(), 2**16)

    def outcome(self) -> tuple[int | None, str]:
        status = self.process.wait()
        self.errors.seek(0)
        return status, self.errors.read()[-_ERROR_BYTES:].decode(errors="replace")

    def close(self) -> None:
        self.process.kill()
        with contextlib.suppress(BrokenPipeError), self.process, self.errors:
            pass


class LocalTransport:
    default_python = sys.executable

    def start(self, command: str) -> LocalProcess:
        errors = tempfile.TemporaryFile()  # noqa: SIM115
        # In a session of its own, so that Ctrl-C reaches the controller alone, as it does over SSH.
        process = subprocess.Popen(
            command,
            shell=True,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            start_new_session=True,
        )
        return LocalProcess(process, errors)
