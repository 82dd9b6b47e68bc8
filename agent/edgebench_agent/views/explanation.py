"""An explanation, for people."""

from __future__ import annotations

from typing import Iterator, Sequence

from edgebench_agent.base.text import printable
from edgebench_agent.base.units import with_prefix
from edgebench_agent.core.document import Column
from edgebench_agent.results.explain.explanation import Candidate, Explanation, spoken, tera
from edgebench_agent.views.cases import case_table
from edgebench_agent.views.text import paragraph, table

# A share of another dtype's peak tells nothing if it is larger than this.
_LARGEST_SHARE = 10
_NARROW = {"int8", "fp8", "fp4"}
_UNCHECKED = {
    "sm_count": "the count of cores",
    "clock_megahertz": "the clock",
    "bandwidth": "the bandwidth",
}


def render_explanation(explained: Explanation) -> str:
    parts = [_with_code(*text.split("\n")) for text in explained.explanation or [explained.device]]
    if explained.candidates:
        parts.insert(1, _candidate_table(explained.candidates))
    if explained.cases:
        parts.append(table(*case_table(explained.cases), "  "))
    if rows := list(_peak_rows(explained)):
        columns = (
            Column("dtype"),
            Column("dense peak", is_number=True),
            Column("this figure", is_number=True),
            Column(""),
        )
        parts.append(table(columns, rows, "  "))
    if notes := " ".join(_notes(explained)):
        parts.append(paragraph(notes))
    return "\n\n".join(parts)


def _peak_rows(explained: Explanation) -> Iterator[tuple[str, ...]]:
    for dtype, peak in explained.peaks.items():
        ratio = (explained.peak_ratios or {}).get(dtype)
        is_comparable = explained.dtype not in ("int8", "fp4") or dtype in _NARROW
        share = f"{ratio:.0%}" if ratio and ratio < _LARGEST_SHARE and is_comparable else ""
        yield dtype, tera(peak, dtype), share, "inferred or unchecked" * (dtype in explained.uncertain)


def _candidate_table(candidates: Sequence[Candidate]) -> str:
    def row(one: Candidate) -> tuple[str, ...]:
        dtype = one.dtype or "fp32"
        return (
            one.device,
            f"{tera(one.peaks[dtype], dtype)} {spoken(dtype)}" if dtype in one.peaks else "",
            f"{one.peak_ratio:.0%}" if one.peak_ratio and one.peak_ratio < _LARGEST_SHARE else "",
            with_prefix(one.bandwidth_bytes_per_second, "B/s") if one.bandwidth_bytes_per_second else "",
            one.verdict or "",
        )

    columns = (
        Column("device", is_whole=True),
        Column("dense peak", is_number=True),
        Column("this figure", is_number=True),
        Column("memory", is_number=True, drop_order=1),
        Column("verdict"),
    )
    return table(columns, [row(one) for one in candidates], "  ")


def _notes(explained: Explanation) -> Iterator[str]:
    if explained.bandwidth_bytes_per_second and not explained.model_bytes:
        yield f"Its memory delivers up to {with_prefix(explained.bandwidth_bytes_per_second, 'B/s')}."
    if not (explained.peaks or explained.cases or explained.dtype or explained.model_bytes):
        yield "No arithmetic rate is known for it."
    if unchecked := [spelled for name, spelled in _UNCHECKED.items() if name in explained.uncertain]:
        yield f"Not checked against the maker's documents: {', '.join(unchecked)}."


def _with_code(prose: str, *code: str) -> str:
    """Code is not wrapped, so that it can be pasted."""
    return "\n".join([paragraph(prose), *(f"    {printable(line)}" for line in code)])
