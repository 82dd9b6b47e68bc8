"""What a document is built of, whatever format it is shown in."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any, Sequence, Union

_PROSE_CHARACTERS = 24
# How a status or a verdict is coloured.
TONES = {
    **dict.fromkeys(("failed", "unreachable", "lost", "slower", "now failing"), "bad"),
    **dict.fromkeys(("partial", "pending", "cancelled", "running", "skipped", "missing", "inconclusive"), "warn"),
    **dict.fromkeys(("ok", "faster"), "good"),
}


@dataclass(frozen=True)
class Column:
    title: str
    is_number: bool = False
    # In a table that is too wide, columns go in this order. 0 always stays.
    drop_order: int = 0
    # Never cut, because it is there to be copied.
    is_whole: bool = False


@dataclass(frozen=True)
class Cell:
    text: str
    tone: str = ""


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell]]
    # Shown only when asked for.
    is_folded: bool = False
    kind: str = "table"

    @property
    def ends_in_prose(self) -> bool:
        return any(len(row[-1].text) > _PROSE_CHARACTERS for row in self.rows) or self.columns[-1].title == "why"


@dataclass(frozen=True)
class Chart:
    title: str
    # The name of a function in report.js, and what it draws.
    drawer: str
    data: dict[str, Any]
    note: str = ""
    kind: str = "chart"


@dataclass(frozen=True)
class Notes:
    title: str
    sentences: Sequence[str]
    kind: str = "notes"


Block = Union[Table, Chart, Notes]


@dataclass(frozen=True)
class Section:
    title: str
    blocks: list[Block] = field(default_factory=list)


def marked(word: str, text: str | None = None) -> Cell:
    return Cell(word if text is None else text, TONES.get(word, ""))


def table(
    title: str, columns: Sequence[Column], rows: Sequence[Sequence[Cell | str]], fold_over: float = math.inf
) -> list[Block]:
    """None if there are no rows. Columns that are empty are left out."""
    cells = [[cell if isinstance(cell, Cell) else Cell(cell) for cell in row] for row in rows]
    kept = [index for index in range(len(columns)) if any(row[index].text for row in cells)]
    return (
        [Table(title, [columns[i] for i in kept], [[row[i] for i in kept] for row in cells], len(rows) > fold_over)]
        if rows
        else []
    )


def notes(title: str, sentences: Sequence[str]) -> list[Block]:
    return [Notes(title, sentences)] if sentences else []


def sections(*titled: tuple[str, list[Block]]) -> list[Section]:
    return [Section(title, blocks) for title, blocks in titled if blocks]


def figure(value: float) -> float:
    """Enough digits to draw."""
    return float(f"{value:.4g}")
