"""Reading and hashing files of any size in little memory."""

from __future__ import annotations

import hashlib
from pathlib import Path
from typing import BinaryIO, Iterator

BLOCK_BYTES = 2**20


def blocks_of(file: BinaryIO) -> Iterator[bytes]:
    return iter(lambda: file.read(BLOCK_BYTES), b"")


def sha256_of(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        for block in blocks_of(file):
            digest.update(block)
    return digest.hexdigest()
