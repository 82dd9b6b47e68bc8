"""Reads a journal that may still be growing."""

from __future__ import annotations

import fcntl
import json
import os
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Iterator

from edgebench_agent.errors import EdgebenchError

if TYPE_CHECKING:
    from edgebench_agent.journal.records import Record

_CHUNK_BYTES = 2**20


class JournalError(EdgebenchError):
    pass


def read_whole_lines(path: Path, offset: int) -> bytes:
    """About a megabyte from the offset on."""
    with path.open("rb") as file:
        file.seek(offset)
        return whole_lines(file.read(_CHUNK_BYTES) + file.readline())


def whole_lines(content: bytes) -> bytes:
    """Half a line at the end is left for later."""
    return content[: content.rfind(b"\n") + 1]


def parse_records(lines: bytes) -> Iterator[Record]:
    for line in lines.splitlines():
        try:
            yield json.loads(line)
        except ValueError:
            raise JournalError(f"the journal is damaged at {line[:40]!r}. Run the plan again.") from None


def is_being_written(path: Path) -> bool:
    """The supervisor holds a lock on its journal, which the kernel drops however it ends."""
    with path.open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def when_no_longer_written(path: Path) -> int:
    """A descriptor that becomes readable then."""
    readable, writable = os.pipe()

    def wait() -> None:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH)
        os.close(writable)

    threading.Thread(target=wait, daemon=True).start()
    return readable
