"""What OLD and NEW name: a result file, a baseline or a run."""

from __future__ import annotations

import contextlib
import difflib
import os
import re
from dataclasses import dataclass, replace
from pathlib import Path

from edgebench.analysis.compare import Comparison, Pair
from edgebench.store import baselines
from edgebench.store.result_files import parse_result, read_file
from edgebench.store.results import result_of
from edgebench.store.store import NoSuchRun, Store, open_store
from edgebench_agent.base.errors import InputError, quoted, suggest
from edgebench_agent.base.text import first_few
from edgebench_agent.core.result import HostResult, RunResult

# Two letters of four in each other's place are this alike.
_ALIKE = 0.75


@dataclass(frozen=True)
class Side:
    name: str
    # Oldest first.
    runs: list[RunResult]
    is_stored: bool = True

    @classmethod
    def of_run(cls, result: RunResult) -> Side:
        return cls(f"run {result.info.run}", [result])

    @property
    def title(self) -> str:
        """For a heading: its label, or else its name, and its commits."""
        labels = list(dict.fromkeys(run.info.label for run in self.runs if run.info.label))
        commits = list(dict.fromkeys(run.info.short_commit for run in self.runs if run.info.commit))
        is_one_run = self.is_stored and self.name.startswith("run ")
        name = labels.pop() if is_one_run and labels else self.name
        known = ", ".join(first_few(part) for part in (labels, commits) if part)
        return f"{name} ({known})" if known else name

    def hosts(self) -> dict[str, list[HostResult]]:
        found: dict[str, list[HostResult]] = {}
        for host in (host for run in self.runs for host in run.hosts):
            found.setdefault(host.name, []).append(host)
        return found


def load_side(reference: str, store: Store | None = None) -> Side:
    """A file needs no store, and none is made for it."""
    path = Path(reference)
    if os.path.exists(path) and not path.is_dir():
        return Side(reference, [parse_result(read_file(path), path)[0]], is_stored=False)
    with contextlib.nullcontext(store) if store else open_store() as opened:
        known = baselines.listed(opened)
        if reference in known:
            return Side(f"baseline {reference}", [result_of(opened, info) for info in known[reference]])
        try:
            info = opened.find_run(reference)
        except NoSuchRun as error:
            nearest = f" Baselines: {', '.join(known)}." if known else ""
            raise NoSuchRun(f"{quoted(reference)} is no file or baseline, and {error}{nearest}") from None
        return Side.of_run(result_of(opened, info))


def load_baseline(reference: str) -> Side:
    """A gate's first run has none yet, and gets a side with no runs. What looks like a misspelt name is refused."""
    try:
        return load_side(reference)
    except NoSuchRun:
        with open_store() as store:
            # One that differs only in its numbers is the next of a series.
            others = [name for name in baselines.listed(store) if re.split(r"\d+", name) != re.split(r"\d+", reference)]
        if alike := difflib.get_close_matches(reference, others, n=1, cutoff=_ALIKE):
            raise InputError(
                f"{quoted(reference)} is no file or baseline. Did you mean {quoted(alike[0])}? "
                "To start a baseline of this name, run without --baseline, and then use 'edgebench baseline set'."
            ) from None
        return Side(reference, [])


def with_names(comparison: Comparison, old: Side, new: Side) -> Comparison:
    return replace(comparison, old=old.name, new=new.name, old_title=old.title, new_title=new.title)


def pair_hosts(old: Side, new: Side, old_host: str | None = None, new_host: str | None = None) -> list[Pair]:
    """By name. Two sides that have one host each are paired whatever those are called, as CI runners need."""
    before, after = old.hosts(), new.hosts()
    if old_host or new_host:
        return [(_named(before, old_host, new_host, old), _named(after, new_host, old_host, new))]
    if len(before) == len(after) == 1:
        return list(zip(before.values(), after.values(), strict=True))
    return [(before.get(name, []), after.get(name, [])) for name in {**after, **before}]


def pair_with_run(baseline: Side, result: RunResult) -> list[Pair]:
    """Only the run's own hosts: one that was not asked for is not missing."""
    return [(old, new) for old, new in pair_hosts(baseline, Side.of_run(result)) if new]


def _named(hosts: dict[str, list[HostResult]], name: str | None, other: str | None, side: Side) -> list[HostResult]:
    chosen = name or (next(iter(hosts)) if len(hosts) == 1 else other or "")
    if chosen not in hosts:
        raise InputError(f"{side.name} has no host {quoted(chosen)}. {suggest(chosen, hosts, most=20)}")
    return hosts[chosen]
