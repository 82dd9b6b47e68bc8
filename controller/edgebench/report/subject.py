"""All that a report is made from."""

import re
import subprocess
from dataclasses import dataclass
from functools import cached_property

from edgebench.analysis.compare import Comparison, Row, compare_hosts
from edgebench.analysis.outliers import Outlier, find_outliers
from edgebench.analysis.paired import paired_comparison
from edgebench.analysis.sides import Side, load_side, pair_with_run
from edgebench.store import baselines
from edgebench.store.results import traces_of
from edgebench.store.store import Store
from edgebench.store.traces import Traces
from edgebench_agent.core.case import HOST_DEVICE
from edgebench_agent.core.result import CaseResult, HostResult, RunResult
from edgebench_agent.views.cases import case_label

MOST_COMMITS = 50


@dataclass(frozen=True)
class Measured:
    """A case that has figures, and its host."""

    host: HostResult
    case: CaseResult
    seconds: float

    @property
    def label(self) -> str:
        return case_label(self.case.workload, self.case.params)

    @property
    def where(self) -> str:
        has_one_device = len({case.device for case in self.host.cases} - {HOST_DEVICE}) <= 1
        return self.host.name if has_one_device else f"{self.host.name} {self.case.device}"


@dataclass(frozen=True)
class Subject:
    result: RunResult
    traces: dict[str, Traces]
    outliers: list[Outlier]
    threshold: float
    baseline_name: str | None = None
    comparison: Comparison | None = None
    # Hash and subject, newest first.
    commits: tuple[tuple[str, str], ...] = ()

    @cached_property
    def measured(self) -> list[Measured]:
        return [
            Measured(host, case, case.seconds.median)
            for host in self.result.hosts
            for case in host.cases
            if case.seconds
        ]

    @cached_property
    def shared_cases(self) -> list[list[Measured]]:
        """The results of each case that ran in more than one place."""
        by_case: dict[tuple[str, int], list[Measured]] = {}
        for one in self.measured:
            by_case.setdefault((one.case.id, one.case.version), []).append(one)
        return [its for its in by_case.values() if len(its) > 1]

    @cached_property
    def changes(self) -> dict[tuple[str, str, str], Row]:
        return {(row.host, row.device, row.case): row for row in self.comparison.rows} if self.comparison else {}


def gather(store: Store, side: Side, baseline: Side | None, threshold: float, comparison: Comparison | None) -> Subject:
    result = side.runs[-1]
    traces = {host.name: traces_of(store, result.info.run, host.name) for host in result.hosts if side.is_stored}
    outliers = find_outliers(result.hosts, threshold)
    if baseline is None and (paired := paired_comparison(result)):
        return Subject(result, traces, outliers, paired.threshold, paired.old, paired)
    baseline = baseline or _usual_baseline(store, result)
    if baseline is None or not baseline.runs:
        return Subject(result, traces, outliers, threshold)
    pairs = pair_with_run(baseline, result)
    commits = _commits(baseline.runs[-1].info.commit, result.info.commit)
    comparison = comparison or compare_hosts(pairs, threshold)
    return Subject(result, traces, outliers, threshold, baseline.title, comparison, commits)


def _usual_baseline(store: Store, result: RunResult) -> Side | None:
    """The one that was set last, unless this run is in it or has nothing in common with it."""
    for name, runs in list(baselines.listed(store).items())[:1]:
        side = load_side(name, store)
        ours = {(host.name, case.id) for host in result.hosts for case in host.cases}
        theirs = {(host.name, case.id) for run in side.runs for host in run.hosts for case in host.cases}
        if ours & theirs and result.info.run not in (info.run for info in runs):
            return side
    return None


def _commits(old: str | None, new: str | None) -> tuple[tuple[str, str], ...]:
    """From the repository that we are in, if it has both."""
    if not all(re.fullmatch(r"[0-9a-f]{7,64}", commit or "") for commit in (old, new)):
        return ()
    command = [
        "git",
        "log",
        "--no-show-signature",
        f"--max-count={MOST_COMMITS + 1}",
        "--format=%h %s",
        f"{old}..{new}",
        "--",
    ]
    try:
        log = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=20).stdout
    except (OSError, subprocess.TimeoutExpired):
        return ()
    return tuple((line.partition(" ")[0], line.partition(" ")[2]) for line in log.split("\n") if line)
