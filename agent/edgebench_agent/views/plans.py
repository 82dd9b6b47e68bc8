"""What a plan would run."""

from __future__ import annotations

import json
from dataclasses import asdict

from edgebench_agent.base.text import counted
from edgebench_agent.base.units import format_seconds
from edgebench_agent.core.document import Column
from edgebench_agent.plan.model import Plan
from edgebench_agent.plan.schedule import expected_run_seconds, expected_seconds
from edgebench_agent.views.text import csv_rows, rows_as

_COLUMNS = (Column("case", is_whole=True), Column("device"), Column("groups"), Column("expected", is_number=True))


def render_plan(plan: Plan, form: str) -> str:
    total = expected_run_seconds(plan.cases)
    if form == "json":
        cases = [{**asdict(case), "expected_seconds": expected_seconds(case)} for case in plan.cases]
        return json.dumps({"name": plan.name, "expected_seconds": total, "cases": cases})
    if form == "csv":
        figures = [(case.id, case.device, expected_seconds(case)) for case in plan.cases]
        return csv_rows([("case", "device", "expected_seconds"), *figures])
    rows = [
        (case.id, case.device, " ".join(case.groups), format_seconds(expected_seconds(case))) for case in plan.cases
    ]
    per_device = " A case on 'all' or 'gpus' runs once for each such device."
    footer = f"{counted(len(rows), 'case')}, about {format_seconds(total)} on each host."
    footer += per_device * any(case.device in ("all", "gpus") for case in plan.cases)
    return f"{rows_as(form, _COLUMNS, rows)}\n\n{footer}"
