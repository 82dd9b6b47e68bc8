"""Files that edgebench writes for the user."""

import os
from pathlib import Path


def write_whole(path: Path, text: str) -> None:
    """Whole or not at all, because Prometheus or a browser may be reading the file."""
    if path.is_symlink() or (path.exists() and not path.is_file()):
        path.write_text(text, "utf-8", "replace")
        return
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_text(text, "utf-8", "replace")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
