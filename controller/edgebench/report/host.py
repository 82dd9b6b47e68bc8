"""One host's part of the page."""

from dataclasses import dataclass

from edgebench.analysis.display import verdict_word, what_moved
from edgebench.report.subject import Subject
from edgebench.report.telemetry import telemetry_blocks
from edgebench.store.traces import Traces
from edgebench_agent.core.case import HOST_DEVICE
from edgebench_agent.core.document import Cell, Section, marked, notes, sections, table
from edgebench_agent.core.result import CaseResult, HostResult, StoredSystem
from edgebench_agent.core.system import chip_name
from edgebench_agent.views.cases import ENERGY_COLUMNS, case_label, energy_rows
from edgebench_agent.views.device import system_rows
from edgebench_agent.views.profile import profile_blocks
from edgebench_agent.views.results import by_device, notes_on
from edgebench_agent.views.workload_report import WorkloadReport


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
    def change(case: CaseResult) -> Cell | str:
        row = subject.changes.get((host.name, case.device, case.id))
        if not row or not (case.seconds or row.verdict == "missing"):
            return ""
        word = verdict_word(row)
        if word == row.verdict and row.ratio:
            return marked(word, f"{row.ratio - 1:+.0%} {word}")
        return marked(word, f"{word}: {what_moved(row)}" if row.ratio and what_moved(row) else word)

    devices = by_device(host)
    found = sections(
        *(
            (f"Profile of {case_label(one.workload, one.params)}", profile_blocks(one))
            for one in host.cases
            if one.profile
        )
    )
    for device, cases in devices.items():
        on = f" on {device}" if len(devices.keys() - {HOST_DEVICE}) > 1 and device != HOST_DEVICE else ""
        others = "Tracked" if host.tracker else "Commands" if device == HOST_DEVICE else "Other cases"
        energy = table("", ENERGY_COLUMNS, [row for case in cases for row in energy_rows(case)], fold_over=12)
        parts = [*WorkloadReport(change).parts(cases, others), ("Energy", energy)]
        found += sections(*((title + on, blocks) for title, blocks in parts))
    remarks = [note.removeprefix("! ").replace("; --format json has the figures", "") for note in notes_on(host.cases)]
    found += sections(
        ("Telemetry", telemetry_blocks(host, subject.traces.get(host.name, Traces()))),
        ("Findings and remarks", notes("", [*remarks, *host.sentences])),
    )
    statuses = [case.status for case in host.cases]
    counts = [marked(word, f"{statuses.count(word)} {word}") for word in dict.fromkeys(statuses) if word != "ok"]
    changes = (subject.changes.get((host.name, case.device, case.id)) for case in host.cases)
    words = [verdict_word(row) for row in changes if row]
    counts += [marked(word, f"{words.count(word)} {word}") for word in ("slower", "worse") if word in words]
    return HostPart(
        host.name, chip_name(host.system), marked(host.status), counts, host.error, _specification(host.system), found
    )


def _specification(system: StoredSystem) -> list[tuple[str, str]]:
    # A report is passed around, and a path holds a user's name.
    return [(title, text) for title, text in system_rows({**system, "python_path": None}) if text] if system else []
