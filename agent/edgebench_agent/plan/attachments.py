"""Files beside a plan that its cases need on the device."""

from __future__ import annotations

import base64
import os
import posixpath
from pathlib import Path
from typing import Callable, Sequence

from edgebench_agent.core.task import HUB_PREFIX, name_on_device
from edgebench_agent.plan.document import Place
from edgebench_agent.plan.hub import Hub
from edgebench_agent.plan.model import Attachment

MAX_BYTES = 64 * 2**20


class Attachments:
    def __init__(self, folder: Path, hub: Hub) -> None:
        self.by_name: dict[str, Attachment] = {}
        self._folder = folder
        self._hub = hub
        self._seen: set[str] = set()
        self._total_bytes = 0

    def add(self, name: str, place: Place, companions: Callable[[Path], Sequence[str]] = lambda path: ()) -> None:
        """Takes in a file with those that it refers to, or a folder with all that is in it."""
        if name in self._seen:
            return
        self._seen.add(name)
        try:
            path, files = self._locate(name)
            for file in files:
                self._add_file((name_on_device(name) / file.relative_to(path)).as_posix(), file, place)
            for other in companions(path):
                self.add(posixpath.join(posixpath.dirname(name), other), place)
        except OSError as error:
            raise place.error(
                f"cannot read {error.filename}: {error.strerror}. Paths are relative to the plan's folder."
            ) from None
        except ValueError as error:
            raise place.error(str(error)) from None

    def _locate(self, name: str) -> tuple[Path, list[Path]]:
        if name.startswith(HUB_PREFIX):
            fetched = self._hub.fetch(name)
            return fetched.path, fetched.files
        path = self._folder / name
        files = sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]
        return path, [file for file in files if "__pycache__" not in file.parts]

    def _add_file(self, name: str, file: Path, place: Place) -> None:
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
