"""Packs the agent and its pinned dependencies into one file. The same code always gives the same bytes."""

import hashlib
import io
import zipfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import edgebench_agent
from edgebench_agent.base.errors import EdgebenchError

ENTRY = Path(__file__).with_name("entry.py")
_SHEBANG = b"#!/usr/bin/env python3\n"
_PACKED_SUFFIXES = (".py", ".json", ".yaml", ".css", ".cu", ".typed", ".service", ".conf")


@dataclass(frozen=True)
class Bundle:
    content: bytes

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.content).hexdigest()


def build_bundle() -> Bundle:
    here, package = Path(__file__).parent, Path(edgebench_agent.__file__).parent
    try:
        buffer = io.BytesIO((here / "dependencies.zip").read_bytes())
    except FileNotFoundError:
        raise EdgebenchError(
            f"{here / 'dependencies.zip'} is missing. Installing makes it: run 'pip install -e .' in the checkout."
        ) from None
    files = {
        path.relative_to(package.parent).as_posix(): path
        for path in package.rglob("*")
        if path.suffix in _PACKED_SUFFIXES
    }
    with zipfile.ZipFile(buffer, "a") as archive:
        for name, path in sorted({**files, "__main__.py": ENTRY}.items()):
            archive.writestr(zipfile.ZipInfo(name), path.read_bytes(), zipfile.ZIP_DEFLATED)
    return Bundle(_SHEBANG + buffer.getvalue())
