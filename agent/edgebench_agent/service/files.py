"""Writes files and runs programs, as this user or through sudo."""

from __future__ import annotations

import contextlib
import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from edgebench_agent.base.errors import EdgebenchError, last_line
from edgebench_agent.base.os.home import data_folder
from edgebench_agent.base.os.programs import find_program
from edgebench_agent.base.os.system import HAS_TASK_SCHEDULER
from edgebench_agent.base.writing import write_whole

_PROGRAM_SECONDS = 90


class PasswordNeeded(EdgebenchError):
    pass


@dataclass(frozen=True)
class Account:
    through_sudo: bool = False
    sudo_password: str | None = None
    _encoding: ClassVar[str | None] = None

    def check(self) -> None:
        if self.through_sudo and not self.succeeds("true"):
            raise PasswordNeeded("sudo needs a password, or refuses this user. Leave out --system, which needs none.")

    def run(self, *command: str) -> None:
        done = self._call(command)
        if done.returncode:
            raise EdgebenchError(f"'{' '.join(command)}' failed: {last_line(done.stderr) or 'it gave no reason.'}")

    def succeeds(self, *command: str) -> bool:
        return self._call(command).returncode == 0

    def output_of(self, *command: str) -> str:
        """Empty if it fails."""
        done = self._call(command)
        return "" if done.returncode else done.stdout

    def write(self, path: Path, content: bytes, mode: int) -> bool:
        """Whole or not at all. False if it was already so."""
        if os.path.exists(path) and path.read_bytes() == content:
            return False
        self._write(path, content, mode)
        return True

    def _write(self, path: Path, content: bytes, mode: int) -> None:
        draft = str(path.with_name(f".new-{path.name}"))
        with tempfile.NamedTemporaryFile(prefix=".new-", dir=data_folder("service")) as source:
            source.write(content)
            source.flush()
            if not path.parent.is_dir():
                self.run("install", "-d", str(path.parent))
            self.run("install", "-m", f"{mode:o}", source.name, draft)
        self.run("mv", "-f", draft, str(path))

    def remove(self, path: Path) -> None:
        self.run("rm", "-f", str(path))
        if path.parent.name.startswith("edgebench"):
            self.succeeds("rmdir", str(path.parent))

    def _call(self, command: tuple[str, ...]) -> subprocess.CompletedProcess[str]:
        words = [_located(command[0]), *command[1:]]
        if self.through_sudo:
            asking = ["-n"] if self.sudo_password is None else ["-S", "-p", ""]
            words = [_located("sudo"), *asking, "--", *words]
        try:
            return subprocess.run(
                words,
                input="" if self.sudo_password is None else f"{self.sudo_password}\n",
                capture_output=True,
                text=True,
                encoding=self._encoding,
                errors="replace",
                timeout=_PROGRAM_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise EdgebenchError(f"'{' '.join(command)}' did not end. Try it on the host.") from None


class WindowsAccount(Account):
    """It has no install, mv or rm, and writes only in its own folders."""

    # schtasks writes in the console's code page.
    _encoding = "oem"

    def remove(self, path: Path) -> None:
        path.unlink(missing_ok=True)
        if path.parent.name.startswith("edgebench"):
            with contextlib.suppress(OSError):
                path.parent.rmdir()

    def _write(self, path: Path, content: bytes, mode: int) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, content, mode)


def own_account() -> Account:
    return WindowsAccount() if HAS_TASK_SCHEDULER else Account()


def _located(name: str) -> str:
    if found := find_program(name):
        return found
    raise EdgebenchError(f"this host has no {name}, which installing needs.")
