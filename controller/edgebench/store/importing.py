"""Takes in the journal of a run that a device made on its own."""

from __future__ import annotations

from pathlib import Path

from edgebench.store.intake import MAX_JOURNAL_BYTES, CheckedJournal
from edgebench.store.store import Store
from edgebench_agent.errors import InputError
from edgebench_agent.journal.reader import JournalError, whole_lines
from edgebench_agent.journal.result import RunInfo
from edgebench_agent.run.folder import RunFolder


def import_journal(store: Store, path: Path) -> tuple[RunInfo, bool]:
    """The run, and whether the store gained anything. A run's folder stands for its journal."""
    with (RunFolder(path).journal if path.is_dir() else path).open("rb") as file:
        lines = whole_lines(file.read(MAX_JOURNAL_BYTES + 2**20))
    journal = CheckedJournal()
    try:
        journal.add(lines)
    except JournalError as error:
        if journal.first or "Upgrade" in str(error):
            raise InputError(f"{path}: {error}") from None
    if not journal.first:
        raise InputError(f"{path}: this is not an edgebench journal. Name a run's journal.jsonl.")
    info = RunInfo(*(journal.first[key] for key in ("run", "plan", "label", "started", "commit")))
    fold = journal.fold
    status, error_text = (
        (fold.end["status"], fold.end["error"]) if fold.end else ("lost", "its journal ends before the run did.")
    )
    return info, store.add_journal(
        info, fold.system.get("hostname", "unknown"), status, error_text, lines, fold.progress()
    )
