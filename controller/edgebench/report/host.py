"""One host's part of the page."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from edgebench.report.case_cells import CaseCells, columns
from edgebench.report.matmul import matmul_blocks
from edgebench.report.pinn import pinn_blocks
from edgebench.report.subject import Subject
from edgebench.report.telemetry import telemetry_blocks
from edgebench.store.traces import Traces
from edgebench_agent.core.case import HOST_DEVICE
from edgebench_agent.core.document import Block, Cell, Column, Section, marked, notes, sections, table
from edgebench_agent.core.result import CaseResult, HostResult
from edgebench_agent.devices.system import chip_name
from edgebench_agent.views.cases import ENERGY_COLUMNS, energy_rows
from edgebench_agent.views.device import system_rows
from edgebench_agent.views.results import by_device, notes_on
from edgebench_agent.workloads.ops import FAMILIES

_OPS_FIGURES = ("status", "time", "±", "rate", "traffic", "bound", "change")
_OTHER_FIGURES = ("case", "status", "time", "±", "rate", "memory", "change")


@dataclass(frozen=True)
class HostPart:
    name: str
    chip: str
    status: Cell
    counts: list[Cell]
    error: str | None
    specification: list[tuple[str, str]]
    sections: list[Section]


def host_part(subject: Subject, host: HostResult) -> HostPart:
    cells, devices, found = CaseCells(subject, host), by_device(host), []
    for device, cases in devices.items():
        on = f" on {device}" if len(devices.keys() - {HOST_DEVICE}) > 1 and device != HOST_DEVICE else ""
        found += sections(
            (f"Matrix products{on}", matmul_blocks(cases, cells)),
            (f"PINN{on}", pinn_blocks(cases, cells)),
            (f"Tensor operations{on}", _ops(cases, cells)),
            (
                "Tracked" if host.tracker else "Commands" if device == HOST_DEVICE else f"Other cases{on}",
                _others(cases, cells),
            ),
            (
                f"Energy{on}",
                table("", ENERGY_COLUMNS, [row for case in cases for row in energy_rows(case)], fold_over=12),
            ),
        )
    remarks = [note.removeprefix("! ").replace("; --format json has the figures", "") for note in notes_on(host.cases)]
    found += sections(
        ("Telemetry", telemetry_blocks(host, subject.traces.get(host.name, Traces()))),
        ("Findings and remarks", notes("", [*remarks, *host.sentences])),
    )
    statuses = [case.status for case in host.cases]
    counts = [marked(word, f"{statuses.count(word)} {word}") for word in dict.fromkeys(statuses) if word != "ok"]
    changes = (subject.changes.get((host.name, case.device, case.id)) for case in host.cases)
    if slower := sum(row.verdict == "slower" for row in changes if row):
        counts.append(marked("slower", f"{slower} slower"))
    return HostPart(
        host.name, chip_name(host.system), marked(host.status), counts, host.error, _specification(host.system), found
    )


def _specification(system: dict[str, Any]) -> list[tuple[str, str]]:
    # A report is passed around, and a path holds a user's name.
    return [(title, text) for title, text in system_rows({**system, "python_path": None}) if text] if system else []


def _ops(cases: list[CaseResult], cells: CaseCells) -> list[Block]:
    blocks = []
    for family, members in FAMILIES.items():
        its = [case for case in cases if case.workload == "ops" and case.params["op"] in members]
        rows = [[case.params["op"], f"{case.params['elements']:,}", *cells.of(case, *_OPS_FIGURES)] for case in its]
        blocks += table(
            family.capitalize(), [Column("operation"), Column("elements", True), *columns(*_OPS_FIGURES)], rows
        )
    return blocks


def _others(cases: list[CaseResult], cells: CaseCells) -> list[Block]:
    others = [case for case in cases if case.workload not in ("matmul", "pinn", "ops")]
    return table("", columns(*_OTHER_FIGURES), [cells.of(case, *_OTHER_FIGURES) for case in others])
