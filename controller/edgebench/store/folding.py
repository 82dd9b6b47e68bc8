"""From a stored journal to its host's result."""

from __future__ import annotations

from edgebench_agent.display.results import render_result
from edgebench_agent.journal.fold import Fold
from edgebench_agent.journal.reader import JournalError
from edgebench_agent.journal.result import HostResult, RunInfo, RunResult

_NO_RUN = RunInfo("", "", None, "", None)


def fold_journal(lines: bytes, host: str, status: str, error: str | None) -> tuple[HostResult, Fold]:
    """Each record has the right shape, but together they may still make no sense. That costs only this host."""
    fold = Fold()
    try:
        fold.add_lines(lines)
        result = fold.result(host, status, error)
        render_result(RunResult(_NO_RUN, [result]), "table")
    except (JournalError, ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as failure:
        reason = f"its journal gives no result ({type(failure).__name__}: {str(failure)[:200]}). Run the plan again."
        return HostResult(host, "failed", reason, {}, []), Fold()
    return result, fold
