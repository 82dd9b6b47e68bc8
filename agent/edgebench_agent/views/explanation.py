"""An explanation, for people."""

from __future__ import annotations

from edgebench_agent.base.text import printable
from edgebench_agent.core.document import Column
from edgebench_agent.results.explain.explanation import Explanation, tera
from edgebench_agent.views.cases import case_table
from edgebench_agent.views.text import paragraph, table


def render_explanation(explained: Explanation) -> str:
    parts = [_with_code(*text.split("\n")) for text in explained.explanation or [explained.device]]
    if explained.cases:
        parts.append(table(*case_table(explained.cases), "  "))
    ratios = explained.peak_ratios or {}
    rows = [
        (
            dtype,
            tera(peak, dtype),
            f"{ratios[dtype]:.0%}" if dtype in ratios else "",
            "inferred or unchecked" if dtype in explained.uncertain else "",
        )
        for dtype, peak in explained.peaks.items()
    ]
    if rows:
        columns = (
            Column("dtype"),
            Column("dense peak", is_number=True),
            Column("this figure", is_number=True),
            Column(""),
        )
        parts.append(table(columns, rows, "  "))
    if "clock_megahertz" in explained.uncertain:
        parts.append("The clock behind these peaks has not been checked against the maker's documents.")
    return "\n\n".join(parts)


def _with_code(prose: str, *code: str) -> str:
    """Code is not wrapped, so that it can be pasted."""
    return "\n".join([paragraph(prose), *(f"    {printable(line)}" for line in code)])
