"""The cells that every table of cases shares."""

from __future__ import annotations

from dataclasses import dataclass

from edgebench.analysis.display import verdict_word
from edgebench.report.subject import Subject
from edgebench_agent.core.document import Cell, Column, marked
from edgebench_agent.core.result import CaseResult, HostResult
from edgebench_agent.views.cases import COLUMNS, case_row

_LEFT_OUT_ON_A_PHONE = ("±", "MHz", "W", "traffic", "bound", "memory")
_TITLES = {"rate": "throughput", "gain": "speed-up", "peak": "of peak", "bits": "mantissa bits"}


@dataclass(frozen=True)
class CaseCells:
    """The terminal's own figures, by its column titles, with `status` and `change` besides."""

    subject: Subject
    host: HostResult

    def of(self, case: CaseResult, *titles: str) -> list[Cell | str]:
        cells: dict[str, Cell | str] = dict(zip((column.title for column in COLUMNS), case_row(case), strict=True))
        cells["status"], cells["change"] = marked(case.status), ""
        if case.seconds is None:
            cells["time"] = "" if "status" in titles else marked(case.status)
        row = self.subject.changes.get((self.host.name, case.device, case.id))
        if row and (case.seconds or row.verdict == "missing"):
            word = verdict_word(row)
            cells["change"] = marked(word, f"{row.ratio - 1:+.0%} {word}" if row.ratio else word)
        return [cells[title] for title in titles]


def columns(*titles: str) -> list[Column]:
    return [
        Column(
            _TITLES.get(title, title.replace("change", "against baseline")),
            title not in ("case", "bound", "status", "change"),
            drop_order=title in _LEFT_OUT_ON_A_PHONE,
        )
        for title in titles
    ]
