"""Charts that several parts of the report draw."""

from __future__ import annotations

from typing import Iterable

from edgebench_agent.core.document import Chart, figure


def grouped_bars(
    title: str, bars: Iterable[tuple[str, str, float, float | None]], unit: str, legend: str, note: str = ""
) -> Chart:
    """Each bar is its series, its group, its height, and the height of an outline behind it."""
    series: dict[str, list[tuple[str, float, float | None]]] = {}
    for name, group, height, outline in bars:
        series.setdefault(name, []).append((group, figure(height), outline and figure(outline)))
    drawn = [{"name": name, **dict(zip(("x", "y", "peak"), zip(*its)))} for name, its in series.items()]
    return Chart(title, "groupedBars", {"series": drawn, "unit": unit, "legend": legend}, note)
