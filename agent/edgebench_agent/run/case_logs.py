"""What workers print, kept for each case: its start and its end, with secrets hidden."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass, field

from edgebench_agent.base.errors import last_line
from edgebench_agent.run.folder import RunFolder
from edgebench_agent.run.secrets import Secrets

# Of each end of a case's output, and of each end once the run's logs have grown to their limit.
_KEPT_BYTES, _LEAST_KEPT_BYTES = 64 * 2**10, 2**10
_RUN_BYTES = 16 * 2**20
_RECENT_BYTES = 2000


def log_name(case: int | None) -> str:
    """Among a run's outputs. What a worker prints outside any case has a log too."""
    return "worker.log" if case is None else f"case-{case}.log"


@dataclass
class _Log:
    kept_bytes: int
    printed_bytes: int = 0
    end: bytearray = field(default_factory=bytearray)


class CaseLogs:
    def __init__(self, folder: RunFolder, secrets: Secrets) -> None:
        self._folder = folder
        self._secrets = secrets
        self._case: int | None = None
        self._logs: dict[int | None, _Log] = {}
        self._total_bytes = 0
        self._held_back = b""
        self._recent = b""

    def turn_to(self, case: int | None) -> None:
        """What is printed from now on is this case's."""
        self._release()
        self._case = case

    def add(self, output: bytes) -> None:
        safe, self._held_back = self._secrets.hide_in_output(self._held_back + output)
        self._keep(safe)

    def take_last_line(self) -> str:
        """Of what was printed since this was last asked."""
        self._release()
        recent, self._recent = self._recent, b""
        return last_line(recent.decode(errors="replace"))

    def finish(self, case: int | None) -> None:
        """The start of a log is written as it comes, and its end only now."""
        self._release()
        if (log := self._logs.pop(case, None)) and log.end:
            left_out = log.printed_bytes - log.kept_bytes - len(log.end)
            self._write(case, (f"\n[{left_out:,} bytes left out]\n".encode() if left_out else b"") + log.end)

    def close(self) -> None:
        self._release()
        for case in list(self._logs):
            self.finish(case)

    def _release(self) -> None:
        held_back, self._held_back = self._held_back, b""
        self._keep(self._secrets.hide_cut_short(held_back))

    def _keep(self, output: bytes) -> None:
        if not output:
            return
        self._recent = (self._recent + output)[-_RECENT_BYTES:]
        if self._case not in self._logs:
            self._logs[self._case] = _Log(_KEPT_BYTES if self._total_bytes < _RUN_BYTES else _LEAST_KEPT_BYTES)
        log = self._logs[self._case]
        room = max(0, log.kept_bytes - log.printed_bytes)
        self._total_bytes += min(len(output), max(0, 2 * log.kept_bytes - log.printed_bytes))
        log.printed_bytes += len(output)
        log.end += output[room:]
        del log.end[: -log.kept_bytes]
        if room:
            self._write(self._case, output[:room])

    def _write(self, case: int | None, output: bytes) -> None:
        # A log that cannot be written is no reason to lose a measurement.
        with contextlib.suppress(OSError):
            self._folder.outputs.mkdir(exist_ok=True)
            for path in (self._folder.outputs / log_name(case), self._folder.log):
                with path.open("ab") as file:
                    file.write(output)
