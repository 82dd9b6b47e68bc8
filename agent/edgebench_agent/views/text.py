"""Documents, tables and paragraphs for a terminal. Text from users and devices stays text."""

from __future__ import annotations

import csv
import io
import shutil
import sys
import textwrap
from typing import Sequence

from edgebench_agent.base.text import printable, shorten
from edgebench_agent.core.document import Block, Column, Document, Notes, Paragraph, Section, Table
from edgebench_agent.core.document import table as table_blocks
from edgebench_agent.views.markdown import as_markdown

WIDTH = 100
_GAP = "  "
_NARROWEST = 12


def document_as(form: str, document: Document) -> str:
    return as_markdown(document) if form == "markdown" else as_text(document)


def as_text(document: Document) -> str:
    return "\n\n".join(filter(None, [paragraph(document.heading), _parts(document.parts, "")]))


def _parts(parts: Sequence[Section | Block], indent: str) -> str:
    text = ""
    for before, part in zip([None, *parts], parts):
        if shown := _part(part, indent):
            # Notes that follow notes make one list.
            gap = "\n" if isinstance(before, Notes) and isinstance(part, Notes) else "\n\n"
            text += gap + shown if text else shown
    return text


def _part(part: Section | Block, indent: str) -> str:
    if isinstance(part, Section):
        return "\n".join(filter(None, [paragraph(part.title, hang="    "), _parts(part.blocks, "  ")]))
    if isinstance(part, Table):
        return table(part.columns, part.texts, indent)
    if isinstance(part, Notes):
        return "\n".join(paragraph(one, indent + part.bullet, indent + "  ") for one in part.sentences)
    return paragraph(f"{part.title}: {part.text}", indent, indent + "  ") if isinstance(part, Paragraph) else ""


def page_width() -> int:
    return max(40, shutil.get_terminal_size((WIDTH, 0)).columns) if sys.stdout.isatty() else WIDTH


def paragraph(text: str, indent: str = "", hang: str | None = None) -> str:
    return textwrap.fill(
        printable(text),
        min(page_width(), WIDTH),
        initial_indent=indent,
        subsequent_indent=indent if hang is None else hang,
        break_long_words=False,
        break_on_hyphens=False,
    )


def table(columns: Sequence[Column], rows: Sequence[Sequence[str]], indent: str = "") -> str:
    """Leaves out empty columns, and then the least needed ones until the rest fit. On a terminal it then cuts text."""
    cells = [[column.title for column in columns], *([printable(cell) for cell in row] for row in rows)]
    widths = {
        index: max(len(row[index]) for row in cells)
        for index in range(len(columns))
        if any(row[index] for row in cells[1:])
    }
    for index in sorted((i for i in widths if columns[i].drop_order), key=lambda i: columns[i].drop_order):
        if len(indent) + sum(widths.values()) + len(_GAP) * (len(widths) - 1) > page_width():
            del widths[index]
    cuttable = [i for i in widths if not columns[i].is_number and not columns[i].is_whole]
    if sys.stdout.isatty() and cuttable:
        widest = max(cuttable, key=widths.__getitem__)
        excess = len(indent) + sum(widths.values()) + len(_GAP) * (len(widths) - 1) - page_width()
        widths[widest] = min(widths[widest], max(widths[widest] - excess, _NARROWEST))
        cells = [
            [shorten(cell, widths[widest]) if i == widest else cell for i, cell in enumerate(row)] for row in cells
        ]
    lines = (
        _GAP.join(row[i].rjust(width) if columns[i].is_number else row[i].ljust(width) for i, width in widths.items())
        for row in (cells if any(cells[0]) else cells[1:])
    )
    return "\n".join((indent + line).rstrip() for line in lines)


def rows_as(form: str, columns: Sequence[Column], rows: Sequence[Sequence[str]]) -> str:
    if form == "csv":
        return csv_rows([[column.title for column in columns], *rows])
    return document_as(form, Document("", table_blocks("", columns, rows)))


def csv_rows(rows: Sequence[Sequence[object]]) -> str:
    output = io.StringIO()
    csv.writer(output, lineterminator="\n").writerows([_csv_cell(cell) for cell in row] for row in rows)
    return output.getvalue().rstrip("\n")


def _csv_cell(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    # A spreadsheet would run such a cell as a formula.
    return ("'" if cell.lstrip().startswith(("=", "+", "-", "@")) else "") + printable(cell)
