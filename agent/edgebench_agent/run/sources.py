"""Reads a plan's files where the plan was read, and notices those that have changed since."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import Iterator

from edgebench_agent.base.errors import EdgebenchError
from edgebench_agent.base.hashing import BLOCK_BYTES, sha256_of
from edgebench_agent.plan.model import Attachment


class SourceChanged(EdgebenchError):
    def __init__(self, file: Attachment, what: str = "has changed") -> None:
        super().__init__(f"{file.source} {what} since the plan was read. Run the plan again.")


def check_source(file: Attachment) -> None:
    """One that was only touched passes."""
    with _explained(file):
        status = Path(file.source).stat()
        is_untouched = status.st_mtime_ns == file.modified_ns
        if status.st_size != file.size or not (is_untouched or sha256_of(Path(file.source)) == file.sha256):
            raise SourceChanged(file)


def source_blocks(file: Attachment, offset: int) -> Iterator[bytes]:
    """Exactly as many bytes as were planned. Whoever takes them checks the hash."""
    with _explained(file), open(file.source, "rb") as source:
        source.seek(offset)
        while offset < file.size:
            if not (block := source.read(min(BLOCK_BYTES, file.size - offset))):
                raise SourceChanged(file)
            offset += len(block)
            yield block


@contextlib.contextmanager
def _explained(file: Attachment) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise SourceChanged(file, "has been removed") from None
    except OSError as error:
        raise SourceChanged(file, f"has become unreadable ({error.strerror})") from None
