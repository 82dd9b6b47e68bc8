"""A comparison as a table, Markdown, CSV or JSON."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator

from edgebench.analysis.compare import VERDICTS, Comparison, HostNotes, Row
from edgebench_agent.base.text import first_few
from edgebench_agent.base.units import format_seconds
from edgebench_agent.core.document import Column
from edgebench_agent.views.text import csv_rows, markdown_table, markdown_text, paragraph, table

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
    title = f"{new} against {old}: {tally(comparison)}"
    return "\n\n".join(_markdown(comparison, title) if form == "markdown" else _plain(comparison, title))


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


def host_line(notes: HostNotes) -> str:
    name = notes.host if notes.old_host in (None, notes.host) else f"{notes.old_host} → {notes.host}"
    return ": ".join(filter(None, [name, notes.problem or ", ".join(notes.differences)]))


def _plain(comparison: Comparison, title: str) -> Iterator[str]:
    yield paragraph(title)
    for notes in comparison.hosts:
        rows = [row for row in comparison.rows if row.host == notes.host]
        yield "\n".join(
            filter(None, [paragraph(host_line(notes), hang="    "), table(COLUMNS, list(map(cells, rows)), "  ")])
        )
        concerned: dict[str, list[str]] = {}
        for row in filter(why, rows):
            concerned.setdefault(why(row), []).append(row.label)
        lines = [f"{first_few(labels)}: {said}" for said, labels in concerned.items()]
        if lines:
            yield "\n".join(paragraph(line, "  ", hang="    ") for line in lines)
    yield from _regressions(comparison)


def _regressions(comparison: Comparison) -> Iterator[str]:
    """Said again at the end, where the reader of a long log looks."""
    by_host: dict[str, list[str]] = {}
    for row in comparison.rows:
        if row.is_regression:
            by_host.setdefault(row.host, []).append(f"{row.label} ({f'{row.ratio:.2f}×' if row.ratio else 'fails'})")
    if by_host and len(comparison.hosts) > 1:
        yield "\n".join(paragraph(f"Regressed on {host}: {first_few(its)}", hang="  ") for host, its in by_host.items())


def _markdown(comparison: Comparison, title: str) -> Iterator[str]:
    """What changed comes first, and the rest is folded away."""
    yield f"### {markdown_text(title)}"
    if lines := [host_line(notes) for notes in comparison.hosts if host_line(notes) != notes.host]:
        yield "\n".join(f"- {markdown_text(line)}" for line in lines)
    columns = (Column("host"), *COLUMNS, Column("why"))
    ordered = sorted(comparison.rows, key=lambda row: (not row.is_regression, VERDICTS.index(row.verdict)))
    is_news = [row.is_regression or row.verdict == "faster" for row in ordered]
    rows = [[row.host, *cells(row), why(row)] for row in ordered]
    if changed := rows[: sum(is_news)]:
        yield markdown_table(columns, changed)
    if rest := rows[sum(is_news) :]:
        yield (
            f"<details><summary>{len(rest)} "
            f"{'other ' * bool(changed)}cases</summary>\n\n{markdown_table(columns, rest)}\n\n</details>"
        )
