"""Takes in journals, JSON results and torch profiler traces that were made elsewhere."""

import json
import re
import zlib
from dataclasses import astuple
from pathlib import Path

import msgspec

from edgebench.store.imported_trace import journal_of_trace
from edgebench.store.intake import CheckedJournal
from edgebench.store.result_files import parse_result, read_file
from edgebench.store.results import result_of
from edgebench.store.store import ADD_RUN, Store
from edgebench_agent.base.errors import InputError
from edgebench_agent.core.result import RunInfo
from edgebench_agent.journal.reader import JournalError, whole_lines
from edgebench_agent.profiler.trace_file import is_trace
from edgebench_agent.run.folder import RunFolder


def import_file(store: Store, path: Path, host: str | None = None) -> tuple[RunInfo, bool]:
    """The run, and whether the store gained anything. A run's folder stands for its journal, which `host` renames."""
    file = RunFolder(path).journal if path.is_dir() else path
    content = journal_of_trace(file) if file.is_file() and is_trace(file) else read_file(file)
    text = content.decode(json.detect_encoding(content), errors="replace")
    if re.match(r'\s*\{\s*"type"', text):
        # As the device wrote it, whatever it has been through since.
        info, is_new = _import_journal(store, path, text.lstrip().replace("\r\n", "\n").encode(), host)
    else:
        info, is_new = _import_result(store, path, content)
    # Folded now, so that the first report or comparison need not wait.
    result_of(store, info)
    return info, is_new


def _import_journal(store: Store, path: Path, content: bytes, host: str | None) -> tuple[RunInfo, bool]:
    lines, journal = whole_lines(content), CheckedJournal()
    try:
        journal.add(lines)
    except JournalError as error:
        raise InputError(f"{path}: {error}") from None
    if not journal.info:
        raise InputError(f"{path}: this journal ends within its first line. Copy it again.")
    info, fold = journal.info, journal.fold
    ending = (fold.end["status"], fold.end["error"]) if fold.end else ("lost", "its journal ends before the run did.")
    return info, store.add_journal(
        info, host or fold.system.get("hostname", "unknown"), *ending, lines, fold.progress()
    )


def _import_result(store: Store, path: Path, content: bytes) -> tuple[RunInfo, bool]:
    """A host that has a journal here keeps it, because that holds more."""
    result, written = parse_result(content, path)
    run_id, is_new = result.info.run, False
    with store.transaction() as sql:
        sql.execute("BEGIN IMMEDIATE")
        sql.execute(ADD_RUN, astuple(result.info))
        rows = sql.execute("SELECT name, status, imported_result IS NOT NULL FROM hosts WHERE run = ?", (run_id,))
        known = {name: (status, is_imported) for name, status, is_imported in rows}
        for position, (host, as_written) in enumerate(zip(result.hosts, written, strict=True), len(known)):
            blob = zlib.compress(msgspec.json.encode(as_written))
            # A result that was saved while its run went on is replaced by a later one.
            if known.get(host.name) == ("running", True):
                same = "SELECT 1 FROM hosts WHERE run = ? AND name = ? AND imported_result = ?"
                if sql.execute(same, (run_id, host.name, blob)).fetchone():
                    continue
                sql.execute("DELETE FROM hosts WHERE run = ? AND name = ?", (run_id, host.name))
            elif host.name in known:
                continue
            failed = sum(case.status == "failed" for case in host.cases)
            sql.execute(
                """INSERT INTO hosts (run, name, position, status, error, cases_total, cases_failed, imported_result)
                VALUES (?, ?, ?, ?, ?, ?, ?, ?)""",
                (run_id, host.name, position, host.status, host.error, len(host.cases), failed, blob),
            )
            is_new = True
    return result.info, is_new
