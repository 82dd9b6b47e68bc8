"""Reading and comparing runs that have been made."""

from collections.abc import Iterator

from edgebench.analysis.compare import Comparison, compare_hosts
from edgebench.analysis.sides import Side, pair_hosts, with_names
from edgebench.store.results import result_of
from edgebench.store.store import open_store
from edgebench.store.telemetry import Sample, samples_of
from edgebench_agent.core.result import RunResult


def stored_result(reference: str) -> RunResult:
    with open_store() as store:
        return result_of(store, store.find_run(reference))


def stored_samples(reference: str) -> Iterator[Sample]:
    """A run that is not there is refused now, and not when the first sample is asked for."""
    with open_store() as store:
        run_id = store.find_run(reference).run

    def samples() -> Iterator[Sample]:
        with open_store() as store:
            yield from samples_of(store, run_id)

    return samples()


def compare_sides(old: Side, new: Side, threshold: float, old_host: str | None, new_host: str | None) -> Comparison:
    return with_names(compare_hosts(pair_hosts(old, new, old_host, new_host), threshold), old, new)
