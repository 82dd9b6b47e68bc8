"""Lines of styled text that fit a terminal's cells. Whatever text goes in stays text."""

from __future__ import annotations

import unicodedata
from typing import Iterable, List, Tuple

from edgebench_agent.base.text import printable

# The parameter of a terminal's style sequence.
PLAIN, BOLD, DIM, INVERSE, RED, GREEN, YELLOW, CYAN = "", "1", "2", "7", "31", "32", "33", "36"
_COLOURS = (RED, GREEN, YELLOW, CYAN)
Span = Tuple[str, str]
Line = List[Span]

LEVELS = "▁▂▃▄▅▆▇█"
_OWN_MARKS = LEVELS + "░·…°"
AS_ASCII = str.maketrans(_OWN_MARKS, "_.,-=+*#.|~ ")
_WITHOUT_OWN_MARKS = str.maketrans("", "", _OWN_MARKS)


def plain(text: str, style: str = PLAIN) -> Line:
    return [(text, style)]


def cells(text: str) -> int:
    if text.isascii() or text.translate(_WITHOUT_OWN_MARKS).isascii():
        return len(text)
    return sum(map(_cells_of, text))


def clipped(text: str, width: int) -> str:
    text = printable(text)
    if cells(text) <= width:
        return text
    text = text[: max(width - 1, 0)]
    while cells(text) >= width and text:
        text = text[:-1]
    return text + "…" * (width > 0)


def padded(text: str, width: int) -> str:
    text = clipped(text, width)
    return text + " " * (width - cells(text))


def rendered(line: Line, columns: int, is_styled: bool, in_colour: bool) -> str:
    parts = []
    for text, style in line:
        text = clipped(text, columns)
        columns -= cells(text)
        has_style = is_styled and style and text and (in_colour or style not in _COLOURS)
        parts.append(f"\x1b[{style}m{text}\x1b[0m" if has_style else text)
    return "".join(parts).rstrip()


def bar(share: float, width: int, style: str = GREEN) -> Line:
    filled = round(width * _clamped(share))
    return [("█" * filled, style), ("░" * (width - filled), DIM)]


def levels(shares: Iterable[float | None]) -> str:
    return "".join(" " if share is None else LEVELS[round(7 * _clamped(share))] for share in shares)


def packed(items: Iterable[Span], columns: int, label: str) -> list[Line]:
    """As many to a line as fit, after the label."""
    lines: list[Line] = []
    used = columns
    for text, style in items:
        if not lines or used + cells(text) > columns:
            lines.append(plain(" " * len(label) if lines else label))
            used = len(label)
        lines[-1] += [(text, style), ("  ", PLAIN)]
        used += cells(text) + 2
    return [line[:-1] for line in lines]


def _clamped(share: float) -> float:
    return min(1.0, max(0.0, share))


def _cells_of(character: str) -> int:
    if unicodedata.category(character) in ("Mn", "Me"):
        return 0
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1
