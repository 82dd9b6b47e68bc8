"""One run holds a device at a time, whichever account started it."""

from __future__ import annotations

import contextlib
import fcntl
import itertools
import os
from pathlib import Path
from typing import Callable, Iterator

from edgebench_agent.base.errors import EdgebenchError


@contextlib.contextmanager
def device_lock(on_waiting: Callable[[], None], pause: Callable[[], None]) -> Iterator[None]:
    """Calls `pause` between tries. The kernel drops the lock when its holder ends, so it is never stale."""
    # Not TMPDIR, which differs between accounts.
    path = Path(os.environ.get("EDGEBENCH_LOCK_DIR") or "/tmp") / "edgebench.lock"
    for attempt in itertools.count():
        descriptor = _open(path)
        try:
            if _take(descriptor, path):
                yield
                return
        finally:
            os.close(descriptor)
        if attempt == 0:
            on_waiting()
        pause()


def _open(path: Path) -> int:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # Linux refuses O_CREAT on another account's file in /tmp, so creating and opening are kept apart.
        with contextlib.suppress(FileExistsError):
            descriptor = os.open(path, os.O_RDONLY | os.O_CREAT | os.O_EXCL, 0o444)
            os.fchmod(descriptor, 0o444)
            return descriptor
        return os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError as error:
        raise EdgebenchError(
            f"cannot open the device lock {path}: {error.strerror}. "
            "Set EDGEBENCH_LOCK_DIR to a folder that every account can write."
        ) from None


def _take(descriptor: int, path: Path) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        # A cleaner of /tmp may have removed the file since it was opened.
        return os.path.samestat(os.fstat(descriptor), path.stat())
    except (BlockingIOError, FileNotFoundError):
        return False
