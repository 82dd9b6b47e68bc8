"""Files beside a plan that its cases need on the device."""

from __future__ import annotations

import base64
import os
from pathlib import Path

from edgebench_agent.plan.document import Place
from edgebench_agent.plan.model import Attachment

MAX_BYTES = 64 * 2**20


class Attachments:
    def __init__(self, folder: Path) -> None:
        self.by_name: dict[str, Attachment] = {}
        self._folder = folder
        self._seen: set[str] = set()
        self._total_bytes = 0

    def add(self, name: str, place: Place) -> None:
        """Takes in a file, or a folder with all that is in it."""
        if name in self._seen:
            return
        self._seen.add(name)
        path = self._folder / name
        try:
            for file in sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]:
                if "__pycache__" not in file.parts:
                    self._add_file(file, place)
        except OSError as error:
            raise place.error(
                f"cannot read {error.filename}: {error.strerror}. Paths are relative to the plan's folder."
            ) from None

    def _add_file(self, file: Path, place: Place) -> None:
        name = file.relative_to(self._folder).as_posix()
        if name in self.by_name:
            return
        self._total_bytes += file.stat().st_size
        if not file.is_file():
            raise place.error(f"{file} is not a regular file. Name a file or a folder.")
        if self._total_bytes > MAX_BYTES:
            raise place.error(
                f"with {name}, the plan's files are over 64 MiB. "
                "Copy large files to the devices yourself, and refer to them by absolute path."
            )
        self.by_name[name] = Attachment(base64.b64encode(file.read_bytes()).decode(), os.access(file, os.X_OK))
