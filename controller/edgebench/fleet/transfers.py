"""The controller's end of moving files: a plan's to a host, and a run's outputs back."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from edgebench.fleet.link import AgentFailed, Link, decoded
from edgebench.store.outputs import MAX_BYTES, MAX_FILES, Output, Outputs
from edgebench_agent.base.errors import EdgebenchError, describe_os_error
from edgebench_agent.base.units import format_bytes
from edgebench_agent.base.verbose import say
from edgebench_agent.plan.model import Plan
from edgebench_agent.run.sources import check_source, source_blocks

# Is told the words for a transfer under way, and how far it has come, from 0 to 1.
OnProgress = Callable[[str, float], None]
_SHOWN_AFTER_SECONDS = 0.5


@dataclass(frozen=True)
class _Wanted:
    files: list[tuple[str, int]]
    bytes_to_come: int


class _Meter:
    """Says nothing of a short transfer. Its words change only with each tenth, as a log gets a line for each change."""

    def __init__(self, verb: str, total_bytes: int, on_progress: OnProgress) -> None:
        self._verb = verb
        self._total_bytes = max(total_bytes, 1)
        self._on_progress = on_progress
        self._done_bytes = 0
        self._shown_from = time.monotonic() + _SHOWN_AFTER_SECONDS

    def count(self, size: int) -> None:
        self._done_bytes += size
        if time.monotonic() > self._shown_from:
            ratio = min(self._done_bytes / self._total_bytes, 1)
            self._on_progress(
                f"{self._verb} {format_bytes(self._total_bytes)} of files, {int(ratio * 10) * 10}%", ratio
            )


class Upload:
    """Over one connection. A host can have only this plan's files, and none without end."""

    def __init__(self, link: Link, host: str, plan: Plan, on_progress: OnProgress) -> None:
        self._link = link
        self._host = host
        self._files = {file.sha256: file for file in plan.attachments.values()}
        # One that was resumed and came out wrong is asked for again.
        self._tries = dict.fromkeys(self._files, 2)
        self._on_progress = on_progress
        self._meter: _Meter | None = None

    def answer(self, request: bytes, after_each_block: Callable[[], None]) -> None:
        wanted = decoded(request, _Wanted)
        for sha256, offset in wanted.files:
            if not self._tries.get(sha256) or not 0 <= offset <= self._files[sha256].size:
                raise AgentFailed("the agent asked for a file that is not the plan's, or has had it already.")
            self._tries[sha256] -= 1
            check_source(self._files[sha256])
        most_bytes = sum(file.size for file in self._files.values())
        self._meter = self._meter or _Meter("sending", min(wanted.bytes_to_come, most_bytes), self._on_progress)
        for sha256, offset in wanted.files:
            file = self._files[sha256]
            say(f"{self._host}: sending {file.source} from byte {offset:,} of {file.size:,}")
            for block in source_blocks(file, offset):
                self._link.send_unless_refused(block)
                self._meter.count(len(block))
                after_each_block()


def fetch_outputs(link: Link, offer: bytes, outputs: Outputs, on_progress: OnProgress) -> None:
    offered = decoded(offer, list[Output])
    # What is over the limits stays on the host. The smallest come first, so that no log is left for a trace's sake.
    taken, total_bytes = [], 0
    for file in sorted(offered, key=lambda one: one.size)[:MAX_FILES]:
        if (total_bytes := total_bytes + file.size) <= MAX_BYTES:
            taken.append(file)
    try:
        wanted = outputs.wanted(taken)
        link.send(" ".join(["fetch", *(f"{file.sha256}:{offset}" for file, offset in wanted)]).encode() + b"\n")
        meter = _Meter("fetching", sum(file.size - offset for file, offset in wanted), on_progress)
        for file, offset in wanted:
            if not outputs.add(file, offset, _blocks(link, file.size - offset, meter)):
                raise AgentFailed(f"{file.name[:100]!r} did not come back as the host has it.")
        outputs.settle(taken)
    except (ConnectionError, TimeoutError):
        raise
    except OSError as error:
        raise AgentFailed(describe_os_error(error)) from None
    except EdgebenchError as error:
        raise AgentFailed(str(error)) from None


def _blocks(link: Link, size: int, meter: _Meter) -> Iterator[bytes]:
    while size:
        kind, block = link.frame()
        if kind != "output" or not 0 < len(block) <= size:
            raise AgentFailed("the agent sent other files than it offered.")
        size -= len(block)
        meter.count(len(block))
        yield block
