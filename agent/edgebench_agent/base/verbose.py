"""What --verbose adds. Not logging, whose import would slow each start on a device."""

from __future__ import annotations

import contextlib
import sys
import time

from edgebench_agent.base.text import printable

_began: list[float] = []


def turn_on() -> None:
    _began.append(time.monotonic())


def say(text: str) -> None:
    """Never give it a secret."""
    if _began:
        with contextlib.suppress(OSError):
            sys.stderr.write(f"[{time.monotonic() - _began[0]:7.3f}] {printable(text)}\n")
