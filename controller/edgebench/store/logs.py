"""What the cases of a stored run printed."""

from collections.abc import Iterator
from dataclasses import dataclass

from edgebench.store.outputs import Outputs
from edgebench_agent.core.result import CaseResult, RunResult
from edgebench_agent.run.case_logs import log_name

# Far more than a device keeps of one case.
_MOST_BYTES = 2**20


@dataclass(frozen=True)
class Log:
    host: str
    # None for what a worker printed outside any case.
    case: CaseResult | None
    text: str


def logs_of(result: RunResult) -> Iterator[Log]:
    for host in result.hosts:
        files = Outputs(result.info.run, host.name).by_name()
        for position, case in [(None, None), *enumerate(host.cases)]:
            if path := files.get(log_name(position)):
                with path.open("rb") as file:
                    yield Log(host.name, case, file.read(_MOST_BYTES).decode(errors="replace"))
