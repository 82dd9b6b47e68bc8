"""The hosts side by side, and the change against the baseline."""

import math
from typing import Any

from edgebench.analysis.compare import Row
from edgebench.analysis.display import count_verdicts, is_news, verdict_word, what_moved, why
from edgebench.analysis.outliers import model_of
from edgebench.report.subject import MOST_COMMITS, Measured, Subject
from edgebench_agent.core.document import TONES, Block, Cell, Chart, Column, figure, table
from edgebench_agent.views.cases import unit_name
from edgebench_agent.workloads.registry import WORKLOADS

_SCOPES = {"module": "whole module", "gpu": "GPU alone", "cpu": "CPU alone"}


def fleet_blocks(subject: Subject) -> list[Block]:
    shared = subject.shared_cases
    # It opens on what most devices ran, and of those on the highest arithmetic rate.
    first = max(shared, key=lambda its: (len(its), its[0].case.metrics.get("flops_per_second", 0)), default=None)
    if first is None:
        return []
    places = {one.where: model_of(one.host) for its in shared for one in its}
    positions = {where: position for position, where in enumerate(places)}
    data = {
        "places": list(places.items()),
        "first": next(position for position, its in enumerate(shared) if its is first),
        "cases": [{"label": its[0].label, "measures": _measures(its, positions)} for its in shared],
    }
    return [Chart("", "fleet", data)]


def workload_blocks(subject: Subject) -> list[Block]:
    placed = [(one.where, one.case) for one in subject.measured]
    parts = (workload.report for workload in WORKLOADS.values() if workload.report)
    return [block for part in parts for block in part.across_hosts(placed)]


def _measures(its: list[Measured], positions: dict[str, int]) -> list[dict[str, Any]]:
    found: dict[tuple[str, str], list[list[float]]] = {}
    for one in its:
        metrics, place = one.case.metrics, positions[one.where]
        work = next((unit for unit in ("flops", "items", "bytes") if f"{unit}_per_second" in metrics), "iterations")
        speed = metrics.get(f"{work}_per_second", 1 / one.seconds)
        values = {("Speed", f"{unit_name(one.case, work)}/s"): speed}
        if "peak_ratio" in metrics:
            values["Share of peak", "%"] = 100 * metrics["peak_ratio"]
        for energy in one.case.energy:
            if energy.joules:
                scope = _SCOPES.get(energy.scope, energy.scope.replace(":", " "))
                values[f"Work per joule, {scope}", f"{unit_name(one.case, work)}/J"] = (
                    speed * one.seconds / energy.joules
                )
        for key, value in values.items():
            found.setdefault(key, []).append([place, figure(value)])
    return [{"name": name, "unit": unit, "values": values} for (name, unit), values in found.items()]


def change_blocks(subject: Subject) -> list[Block]:
    """A row for each host that has news. Each case's own change is in its host's tables."""
    if subject.comparison is None:
        return []
    by_host: dict[str, list[Row]] = {}
    for row in subject.comparison.rows:
        by_host.setdefault(row.host, []).append(row)
    rows: list[list[Cell | str]] = []
    for host in subject.comparison.hosts:
        its = by_host.get(host.host, [])
        news = [row for row in its if is_news(row) or row.verdict == "missing"]
        if news or host.differences:
            worst = max(news, key=lambda row: (row.is_regression, abs(math.log(row.ratio or 1))), default=None)
            tone = TONES.get(verdict_word(worst), "") if worst else ""
            said = [_describe(worst)] if worst else []
            said += [f"The system differs: {', '.join(host.differences)}."] * bool(host.differences)
            rows.append([host.host, Cell(count_verdicts(news or its), tone), " ".join(said)])
    commits = f"The last {MOST_COMMITS} commits" if len(subject.commits) > MOST_COMMITS else "Commits"
    return [
        *table("", [Column("host"), Column("cases"), Column("what changed most, and why")], rows),
        *table(f"{commits} since the baseline", [Column("commit"), Column("subject")], subject.commits[:MOST_COMMITS]),
    ]


def _describe(row: Row) -> str:
    took = f" takes {row.ratio:.2f}× the time" if row.verdict in ("slower", "faster") else ""
    if not took and row.ratio and what_moved(row):
        took = f" has {what_moved(row)}"
    return ": ".join(filter(None, [row.label + took, why(row).rstrip(".")])) + "."
