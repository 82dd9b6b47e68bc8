"""Each workload's part of the report. One that declares none gets a row for each case, with its metrics."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Callable, Iterator, Mapping, Sequence

from edgebench_agent.core.document import Block, Cell, Column, marked, table
from edgebench_agent.core.result import CaseResult
from edgebench_agent.views.cases import case_cells, case_columns, case_label
from edgebench_agent.workloads.registry import WORKLOADS, metrics_of

_LEFT_OUT_ON_A_PHONE = ("±", "MHz", "W", "traffic", "bound", "memory")


@dataclass(frozen=True)
class WorkloadReport:
    # A case's change against the baseline.
    change: Callable[[CaseResult], Cell | str] = lambda case: ""

    def parts(self, cases: list[CaseResult], others_title: str) -> Iterator[tuple[str, list[Block]]]:
        """Of one device's cases."""
        declared = {name: workload.report for name, workload in WORKLOADS.items() if workload.report}
        yield from ((part.title, part.blocks(cases, self)) for part in declared.values())
        others = [case for case in cases if case.workload not in declared]
        metrics = dict.fromkeys(one.title or one.name for case in others for one in metrics_of(case))
        yield others_title, self.table("", others, {}, "case", "status", "time", "±", "rate", *metrics)

    def label(self, case: CaseResult) -> str:
        return case_label(case.workload, case.params)

    def table(
        self, title: str, cases: Sequence[CaseResult], own: Mapping[Column, Callable[[CaseResult], str]], *figures: str
    ) -> list[Block]:
        hidden = [Column(one.title, is_number=True) for case in cases for one in metrics_of(case) if one.title]
        known = {column.title: column for column in (*hidden, *case_columns(cases), Column("status"))}
        renamed = {"rate": "throughput", **{one.title: one.long_title for case in cases for one in metrics_of(case)}}
        shown = [name for name in figures if name in known]
        columns = [
            replace(known[name], title=renamed.get(name) or name, drop_order=name in _LEFT_OUT_ON_A_PHONE)
            for name in shown
        ]
        rows = []
        for case in cases:
            cells: dict[str, Cell | str] = {**case_cells(case), "status": marked(case.status)}
            if case.seconds is None:
                cells["time"] = "" if "status" in shown else marked(case.status)
            rows.append(
                [*(of(case) for of in own.values()), *(cells.get(name, "") for name in shown), self.change(case)]
            )
        return table(title, [*own, *columns, Column("against baseline")], rows)
