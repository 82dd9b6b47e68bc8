"""The top of the page: headline figures, problems and insights."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from edgebench.analysis.compare import unpaired_row
from edgebench.analysis.display import tally
from edgebench.analysis.outliers import describe_outlier
from edgebench.report.subject import Measured, Subject
from edgebench_agent.base.credentials import mask_credentials
from edgebench_agent.base.text import counted, first_few
from edgebench_agent.base.units import with_prefix
from edgebench_agent.core.document import Block, Cell, Column, marked, table
from edgebench_agent.core.result import CaseResult
from edgebench_agent.results.measures import work_done
from edgebench_agent.views.cases import case_label, rate, unit_name
from edgebench_agent.workloads.registry import WORKLOADS
from edgebench_agent.workloads.report_part import Headline

_MOST_OUTLIERS = 5

_ACRONYMS = ("cuda", "tf32", "cpu", "gpu", "dla")


@dataclass(frozen=True)
class Tile:
    title: str
    figure: Cell
    detail: str


def tiles(subject: Subject) -> Iterator[Tile]:
    hosts = subject.result.hosts
    statuses = [case.status for host in hosts for case in host.cases]
    yield Tile(
        "Benchmarks run", Cell(f"{statuses.count('ok'):,}"), f"of {len(statuses):,}, on {counted(len(hosts), 'host')}"
    )
    if best := _best(subject, lambda case: case.metrics.get("flops_per_second")):
        yield Tile("Peak throughput", Cell(rate(best.case)), f"{best.label}{_ran_as(best.case)}, {best.where}")
    for headline, best in _headlines(subject):
        if headline.title:
            yield Tile(headline.title, Cell(headline.text(best.case)), f"{best.label}, {best.where}")
    counts = {
        "host": sum(host.status != "ok" for host in hosts),
        "failed case": statuses.count("failed"),
        "regression": sum(row.is_regression and not row.now_fails for row in subject.changes.values()),
        "missed limit": sum(len(case.missed_limits) for host in hosts for case in host.cases),
        "outlier": len(subject.outliers),
    }
    said = [counted(count, noun) + " not ok" * (noun == "host") for noun, count in counts.items() if count]
    total = sum(counts.values())
    skipped = f"{statuses.count('skipped')} skipped" if "skipped" in statuses else "no host or case failed"
    yield Tile("Problems", Cell(str(total), "bad" if total else "good"), ", ".join(said) or skipped)


def problems(subject: Subject) -> list[Block]:
    """What holds for several hosts or cases is said once."""
    rows: list[list[Cell | str]] = []
    alike: dict[tuple[str, str], tuple[list[str], list[str]]] = {}
    for host in subject.result.hosts:
        if host.status != "ok":
            rows.append([marked(host.status), host.name, "", host.error or ""])
        for case in host.cases:
            faults = [(case.status, mask_credentials(case.reason or ""))] * (case.status != "ok")
            for fault in (*faults, *(("missed limit", missed) for missed in case.missed_limits)):
                names, labels = alike.setdefault(fault, ([], []))
                names.append(host.name)
                labels.append(case_label(case.workload, case.params))
    for (status, reason), (names, labels) in sorted(alike.items(), key=lambda entry: entry[0][0]):
        rows.append([marked(status), _some(names), _some(labels), reason])
    return table("", [Column("status"), Column("host"), Column("case"), Column("why")], rows)


def insights(subject: Subject) -> Iterator[str]:
    if subject.comparison:
        yield f"Against {subject.baseline_name}: {tally(subject.comparison)}."
    yield from map(describe_outlier, subject.outliers[:_MOST_OUTLIERS])
    yield from _widest_gap(subject)
    if best := _best(subject, lambda case: case.metrics.get("peak_ratio")):
        metrics = best.case.metrics
        clock = f" at {metrics['peak_clock_hertz'] / 1e6:.0f} MHz" if "peak_clock_hertz" in metrics else ""
        yield (
            f"The closest to its peak is {best.label}{_ran_as(best.case)} on {best.where}: "
            f"{rate(best.case)}, or {metrics['peak_ratio']:.0%} of the dense peak{clock}."
        )
    yield from (f"On {one.where}, {said.text(one.case)}" for said, one in _headlines(subject) if not said.title)
    if worst := _best(
        subject, lambda case: 1 / share if 0 < (share := case.metrics.get("settled_ratio", 1)) < 0.95 else None
    ):
        yield (
            f"Under sustained load, {worst.label} on {worst.where} settles "
            f"at {worst.case.metrics['settled_ratio']:.0%} of its burst rate."
        )
    yield from _thriftiest(subject)
    concerned: dict[str, list[tuple[Measured, str]]] = {}
    for one in subject.measured:
        for finding in one.case.findings:
            concerned.setdefault(finding.code, []).append((one, finding.message))
    for code, found in concerned.items():
        first, message = found[0]
        reach = f"{counted(len(found), 'case')} on {_some([one.host.name for one, _ in found])}"
        yield f"{_title(code)}: {reach}. For {first.label} on {first.where}: {message}"


def _widest_gap(subject: Subject) -> Iterator[str]:
    """Only one that `compare` would call a difference."""
    gaps = []
    for its in subject.shared_cases:
        _, amounts = work_done(*(one.case.metrics for one in its))
        ranked = sorted(zip(its, amounts, strict=True), key=lambda entry: entry[0].seconds / entry[1])
        fast, slow = ranked[0][0], ranked[-1][0]
        row = unpaired_row(slow.host.name, [fast.case], [slow.case], subject.threshold)
        if row.ratio and row.verdict == "slower":
            gaps.append((row.ratio, fast, slow))
    if gaps:
        ratio, fast, slow = max(gaps, key=lambda gap: gap[0])
        yield f"The widest gap is in {fast.label}: {fast.where} is {ratio:.2f}× as fast as {slow.where}."


def _headlines(subject: Subject) -> Iterator[tuple[Headline, Measured]]:
    for name, workload in WORKLOADS.items():
        for headline in workload.report.headlines if workload.report else ():
            if best := _best(subject, headline.score, name):
                yield headline, best


def _title(code: str) -> str:
    return " ".join(word.upper() if word in _ACRONYMS else word for word in code.capitalize().split("-"))


def _thriftiest(subject: Subject) -> Iterator[str]:
    """Scopes are never ranked together."""
    best: dict[str, tuple[float, Measured]] = {}
    for one in subject.measured:
        for energy in one.case.energy:
            if (
                energy.flops_per_joule
                and energy.scope in ("module", "gpu")
                and energy.flops_per_joule > best.get(energy.scope, (0,))[0]
            ):
                best[energy.scope] = energy.flops_per_joule, one
    for scope, (work, one) in best.items():
        covered = "the whole module" if scope == "module" else "the GPU alone"
        yield (
            f"The most work per joule, counting {covered}, "
            f"is {with_prefix(work, unit_name(one.case, 'flops') + '/J')}: {one.label} on {one.where}."
        )


def _best(subject: Subject, score: Callable[[CaseResult], float | None], workload: str = "") -> Measured | None:
    among = (one for one in subject.measured if one.case.status == "ok" and workload in ("", one.case.workload))
    scored = [(value, one) for one in among if (value := score(one.case))]
    return max(scored, key=lambda entry: entry[0])[1] if scored else None


def _ran_as(case: CaseResult) -> str:
    arithmetic = case.details.get("arithmetic", "")
    return "" if arithmetic in case.id else f" (ran as {arithmetic})"


def _some(names: list[str]) -> str:
    return first_few(list(dict.fromkeys(names)))
