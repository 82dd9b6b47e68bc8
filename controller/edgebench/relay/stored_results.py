"""The store's latest result of each case, and its ratio to the baseline."""

import threading
import time
from collections.abc import Collection, Iterator
from datetime import datetime, timezone

import msgspec

from edgebench.analysis.compare import compare_hosts
from edgebench.store import baselines, results
from edgebench.store.store import Store
from edgebench_agent.core import names
from edgebench_agent.core.reading import Reading, reading
from edgebench_agent.core.result import CaseResult, HostResult, RunResult
from edgebench_agent.exporter.families import exposition
from edgebench_agent.exporter.latest_results import KEPT_RESULTS, KEPT_SECONDS
from edgebench_agent.exporter.results import result_key, result_readings

_EXPIRY_CHECK_SECONDS = 3600


class StoredResults:
    def __init__(self, store: Store, host_names: Collection[str], baseline: str | None) -> None:
        """With no baseline named, it is the one that was set last."""
        self._store, self._host_names, self._baseline = store, host_names, baseline
        self._lock = threading.Lock()
        self._rendered: tuple[object, bytes] = None, b""

    def exposition(self) -> bytes:
        with self._lock:
            state = self._store.revision(), time.time() // _EXPIRY_CHECK_SECONDS
            if state != self._rendered[0]:
                self._rendered = state, exposition(self._readings()).encode()
            return self._rendered[1]

    def _readings(self) -> Iterator[Reading]:
        known = baselines.listed(self._store)
        name = self._baseline or next(iter(known), "")
        old = [results.result_of(self._store, info) for info in known.get(name, [])]
        since = datetime.fromtimestamp(time.time() - KEPT_SECONDS, timezone.utc).isoformat()
        counts = dict.fromkeys(self._host_names, 0)
        for (info, host_name), keys in results.latest_cases(self._store, since).items():
            if host_name not in counts:
                continue
            host = results.host_result(self._store, info.run, host_name)
            cases = [case for case in host.cases if (case.device, case.id) in keys][: KEPT_RESULTS - counts[host_name]]
            counts[host_name] += len(cases)
            measured_at = msgspec.convert(info.started, datetime).timestamp()
            own = [one for case in cases for one in result_readings(case, measured_at)]
            for one in (*own, *_against(name, old, host, cases)):
                yield one._replace(labels=(*one.labels, ("host", host_name)))


def _against(name: str, baseline: list[RunResult], host: HostResult, cases: list[CaseResult]) -> Iterator[Reading]:
    served = {(case.device, case.id): case for case in cases}
    before = [one for run in baseline for one in run.hosts if one.name == host.name]
    for row in compare_hosts([(before, [host])]).rows:
        if row.ratio is not None and (case := served.get((row.device, row.case))):
            key = {**result_key(case), "baseline": name}
            yield reading(names.BENCHMARK_BASELINE, row.ratio, **key)
            yield reading(names.BENCHMARK_REGRESSED, int(row.is_regression), **key)
