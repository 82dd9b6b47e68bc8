"""Takes in the journal of a run that a device made on its own."""

from __future__ import annotations

import json
from pathlib import Path

from edgebench.store.store import Store
from edgebench_agent.errors import InputError
from edgebench_agent.journal.fold import Fold
from edgebench_agent.journal.reader import JournalError, whole_lines
from edgebench_agent.journal.result import RunInfo
from edgebench_agent.run.folder import RunFolder


def import_journal(store: Store, path: Path) -> tuple[RunInfo, bool]:
    """The run, and whether the store gained anything. A run's folder stands for its journal."""
    lines = whole_lines((RunFolder(path).journal if path.is_dir() else path).read_bytes())
    fold = Fold()
    try:
        first = json.loads(lines.partition(b"\n")[0])
        info = RunInfo(*(first[key] for key in ("run", "plan", "label", "started", "commit")))
        if first["type"] != "run" or not all(isinstance(value, (str, type(None))) for value in vars(info).values()):
            raise ValueError
        fold.add_lines(lines)
        name = str(fold.system.get("hostname", "unknown"))
        host = fold.result(name, "lost", "its journal ends before the run did.")
    except JournalError as error:
        raise InputError(f"{path}: {error}") from None
    except (ValueError, LookupError, TypeError, ArithmeticError, AttributeError):
        raise InputError(f"{path}: this is not an edgebench journal. Name a run's journal.jsonl.") from None
    return info, store.add_journal(info, host, lines, fold.progress())
