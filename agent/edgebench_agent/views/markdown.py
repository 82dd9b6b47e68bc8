"""Documents as Markdown. Text from users and devices stays text."""

from __future__ import annotations

import re
from typing import Iterator, Sequence

from edgebench_agent.base.text import printable
from edgebench_agent.core.document import Block, Document, Notes, Paragraph, Section, Table


def as_markdown(document: Document) -> str:
    heading = f"{'#' * document.level} {_escaped(document.heading)}" if document.heading else ""
    return "\n\n".join(filter(None, [heading, *_parts(document.parts, document.level + 1)]))


def _parts(parts: Sequence[Section | Block], level: int) -> Iterator[str]:
    for part in parts:
        if isinstance(part, Section):
            yield part.title and f"{'#' * level} {_escaped(part.title)}"
            yield from _parts(part.blocks, level + 1)
        elif isinstance(part, Table):
            yield _table(part)
        elif isinstance(part, Notes):
            yield "\n".join(f"- {_escaped(sentence)}" for sentence in part.sentences)
        elif isinstance(part, Paragraph):
            yield f"**{_escaped(part.title)}**: {_escaped(part.text)}"


def _table(table: Table) -> str:
    head = [[one.title for one in table.columns], ["---:" if one.is_number else "---" for one in table.columns]]
    rows = "\n".join(f"| {' | '.join(line)} |" for line in [*head, *(map(_escaped, row) for row in table.texts)])
    return f"<details><summary>{table.folded_as}</summary>\n\n{rows}\n\n</details>" if table.folded_as else rows


def _escaped(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~#@$!])", r"\\\1", printable(text))
