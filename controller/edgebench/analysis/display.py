"""A comparison as a table, Markdown, CSV or JSON."""

import json
from collections import Counter
from collections.abc import Iterator

from edgebench.analysis.compare import VERDICTS, Comparison, HostNotes, Row
from edgebench_agent.base.text import first_few
from edgebench_agent.base.units import format_seconds
from edgebench_agent.core.document import Block, Column, Document, Section, notes, table
from edgebench_agent.views.text import csv_rows, document_as

COLUMNS = (
    Column("case"),
    Column("device", drop_order=3),
    Column("old", is_number=True, drop_order=2),
    Column("new", is_number=True, drop_order=2),
    Column("ratio", is_number=True),
    Column("interval", drop_order=4),
    Column("verdict"),
)
_CSV_FIELDS = ("host", "device", "case", "verdict", "ratio", "low", "high", "old_seconds", "new_seconds", "reason")


def render_comparison(comparison: Comparison, old: str, new: str, form: str) -> str:
    if form == "json":
        return json.dumps({"old": old, "new": new, **comparison_json(comparison)})
    if form == "csv":
        rows = [[*(getattr(row, name) for name in _CSV_FIELDS), "; ".join(row.differences)] for row in comparison.rows]
        return csv_rows([(*_CSV_FIELDS, "differences"), *rows])
    parts = _changes_first(comparison) if form == "markdown" else _by_host(comparison)
    return document_as(form, Document(f"{new} against {old}: {tally(comparison)}", list(parts), level=3))


def comparison_json(comparison: Comparison) -> dict[str, object]:
    rows, hosts = ([vars(one) for one in part] for part in (comparison.rows, comparison.hosts))
    return {"threshold": comparison.threshold, "rows": rows, "hosts": hosts}


def tally(comparison: Comparison) -> str:
    return f"{count_verdicts(comparison.rows)} (threshold {comparison.threshold * 100:g}%)"


def count_verdicts(rows: list[Row]) -> str:
    counts = Counter(map(verdict_word, rows))
    return ", ".join(f"{counts[word]:,} {word}" for word in ("now failing", *VERDICTS) if counts[word]) or "no cases"


def verdict_word(row: Row) -> str:
    return "now failing" if row.is_regression and row.verdict != "slower" else row.verdict


def cells(row: Row) -> list[str]:
    times = [format_seconds(seconds) if seconds else "" for seconds in (row.old_seconds, row.new_seconds)]
    interval = f"{row.low:.2f} to {row.high:.2f}" if row.low and row.high else ""
    return [row.label, row.device, *times, f"{row.ratio:.2f}×" if row.ratio else "", interval, verdict_word(row)]


def why(row: Row) -> str:
    return "; ".join(filter(None, [row.reason, ", ".join(row.differences)]))


def host_line(host: HostNotes) -> str:
    name = host.host if host.old_host in (None, host.host) else f"{host.old_host} → {host.host}"
    return ": ".join(filter(None, [name, host.problem or ", ".join(host.differences)]))


def _by_host(comparison: Comparison) -> Iterator[Section | Block]:
    """Regressions are said again at the end, where the reader of a long log looks."""
    regressions = []
    for host in comparison.hosts:
        rows = [row for row in comparison.rows if row.host == host.host]
        concerned: dict[str, list[str]] = {}
        for row in filter(why, rows):
            concerned.setdefault(why(row), []).append(row.label)
        reasons = [f"{first_few(labels)}: {said}" for said, labels in concerned.items()]
        yield Section(host_line(host), [*table("", COLUMNS, list(map(cells, rows))), *notes("", reasons)])
        worse = [f"{row.label} ({f'{row.ratio:.2f}×' if row.ratio else 'fails'})" for row in rows if row.is_regression]
        if worse and len(comparison.hosts) > 1:
            regressions.append(f"Regressed on {host.host}: {first_few(worse)}")
    yield from notes("", regressions)


def _changes_first(comparison: Comparison) -> Iterator[Section | Block]:
    """For a pull request: what changed comes first, and the rest is folded away."""
    yield from notes("", [host_line(host) for host in comparison.hosts if host_line(host) != host.host])
    columns = (Column("host"), *COLUMNS, Column("why"))
    ordered = sorted(comparison.rows, key=lambda row: (not row.is_regression, VERDICTS.index(row.verdict)))
    changed = sum(row.is_regression or row.verdict == "faster" for row in ordered)
    rows = [[row.host, *cells(row), why(row)] for row in ordered]
    yield from table("", columns, rows[:changed])
    yield from table("", columns, rows[changed:], fold_over=0, folded_as="{} other cases" if changed else "{} cases")
