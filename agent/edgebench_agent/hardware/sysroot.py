"""Reading /sys, /proc, /etc and /var, under EDGEBENCH_SYSROOT where that is set."""

from __future__ import annotations

import os
import re
from pathlib import Path

_CHUNK_BYTES = 65536


def sysroot() -> Path:
    return Path(os.environ.get("EDGEBENCH_SYSROOT") or "/")


def read_text(path: Path) -> str:
    # Not open(): it turns the EAGAIN of a power-gated Jetson zone into a TypeError.
    descriptor = os.open(path, os.O_RDONLY)
    try:
        content = b""
        while chunk := os.read(descriptor, _CHUNK_BYTES):
            content += chunk
    finally:
        os.close(descriptor)
    return content.decode(errors="replace").strip("\0 \t\r\n")


def read_int(path: Path) -> int:
    return int(read_text(path))


def text_or_none(path: Path) -> str | None:
    try:
        return read_text(path)
    except OSError:
        return None


def matching(folder: Path, pattern: str) -> list[Path]:
    """Matches in natural order: cpu2 comes before cpu10."""
    return sorted(folder.glob(pattern), key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(12), str(path)))
