"""The controller sends lines. Each frame sent back is a line `<kind> <length>` and that many bytes."""

from __future__ import annotations

import os
import select
import sys


def send(kind: str, content: bytes | str = b"") -> None:
    data = content.encode(errors="replace") if isinstance(content, str) else content
    sys.stdout.buffer.write(f"{kind} {len(data)}\n".encode() + data)
    sys.stdout.buffer.flush()


def receive(timeout_seconds: float, or_until: int | None = None) -> list[bytes]:
    """The words that the controller has sent, if any came in time. Raises BrokenPipeError once it has gone."""
    watched = [sys.stdin.fileno(), *([] if or_until is None else [or_until])]
    if watched[0] not in select.select(watched, [], [], timeout_seconds)[0]:
        return []
    words = os.read(sys.stdin.fileno(), 1000)
    if not words:
        raise BrokenPipeError
    return words.split()
