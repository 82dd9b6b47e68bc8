"""Documents as Markdown. Text from users and devices stays text."""

from __future__ import annotations

import re
from typing import Iterator, Sequence

from edgebench_agent.base.text import printable
from edgebench_agent.core.document import Block, Column, Document, Notes, Paragraph, Section, Table


def as_markdown(document: Document) -> str:
    heading = f"{'#' * document.level} {_escaped(document.heading)}" if document.heading else ""
    return "\n\n".join(filter(None, [heading, *_parts(document.parts, document.level + 1)]))


def markdown_table(columns: Sequence[Column], rows: Sequence[Sequence[str]]) -> str:
    kept = [index for index in range(len(columns)) if any(row[index] for row in rows)]
    lines = [
        [columns[index].title for index in kept],
        ["---:" if columns[index].is_number else "---" for index in kept],
        *([_escaped(row[index]) for index in kept] for row in rows),
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _parts(parts: Sequence[Section | Block], level: int) -> Iterator[str]:
    for part in parts:
        if isinstance(part, Section):
            yield part.title and f"{'#' * level} {_escaped(part.title)}"
            yield from _parts(part.blocks, level + 1)
        elif isinstance(part, Table):
            rows = markdown_table(part.columns, part.texts)
            yield f"<details><summary>{part.folded_as}</summary>\n\n{rows}\n\n</details>" if part.folded_as else rows
        elif isinstance(part, Notes):
            yield "\n".join(f"- {_escaped(sentence)}" for sentence in part.sentences)
        elif isinstance(part, Paragraph):
            yield f"**{_escaped(part.title)}**: {_escaped(part.text)}"


def _escaped(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~#@$!])", r"\\\1", printable(text))
