"""One run of any program under the sampler, journaled like a benchmark with a single round."""

from __future__ import annotations

import contextlib
import os
import shlex
import shutil
import signal
import subprocess
import sys
from dataclasses import dataclass
from typing import Callable, Iterator, Sequence

from edgebench_agent.base import clock
from edgebench_agent.base.errors import EdgebenchError, describe_exit, quoted
from edgebench_agent.base.os.launch import SIGNALLED_STATUS
from edgebench_agent.base.os.memory import own_bytes
from edgebench_agent.core.case import HOST_DEVICE, Case, case_id
from edgebench_agent.core.result import RunResult
from edgebench_agent.plan.model import Plan
from edgebench_agent.results.fold import Progress
from edgebench_agent.run.benchmarking import planned_case
from edgebench_agent.run.foreground import run_here
from edgebench_agent.run.job import new_job
from edgebench_agent.run.stage import Stage

_MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024


class CannotRun(EdgebenchError):
    exit_status = 127


@dataclass(frozen=True)
class Profile:
    result: RunResult
    exit_status: int


def profile_command(
    command: Sequence[str], interval_seconds: float, label: str | None, on_progress: Callable[[Progress], None]
) -> Profile:
    if shutil.which(command[0]) is None:
        way_out = "Put python3 before it" if command[0].endswith(".py") else "Check its name and permissions"
        raise CannotRun(f"{quoted(command[0])} is not a program that can be run. {way_out}.")
    # Bytes that are not text cannot go into a result.
    params = {"run": os.fsencode(shlex.join(command)).decode(errors="replace")}
    case = Case(case_id("command", params), "command", params, HOST_DEVICE, budget_seconds=0, timeout_seconds=0)
    statuses: list[int] = []

    def work(stage: Stage) -> None:
        stage.journal.write({"type": "cases", "cases": [planned_case(case)]})
        statuses.append(_run_once(command, stage))

    result = run_here(new_job(Plan("profile", interval_seconds, [case]), label), on_progress, work)
    status = statuses[0] if statuses else 1
    return Profile(result, status if status >= 0 else SIGNALLED_STATUS - status)


def _run_once(command: Sequence[str], stage: Stage) -> int:
    journal = stage.journal
    journal.write({"type": "turn", "case": 0})
    # The program may itself be edgebench, which would wait for ever for the lock that we hold.
    environment = {**os.environ, "EDGEBENCH_LOCK_DIR": str(stage.folder.path)}
    with stage.sampler.window(stage.job.plan.sample_interval_seconds):
        start = clock.now()
        process = subprocess.Popen(command, env=environment)
        with _signals_passed_to(process):
            _, wait_status, usage = os.wait4(process.pid, 0)
        end = clock.now()
    process.returncode = status = (
        -os.WTERMSIG(wait_status) if os.WIFSIGNALED(wait_status) else os.WEXITSTATUS(wait_status)
    )
    metrics = {"cpu_seconds": usage.ru_utime + usage.ru_stime}
    if usage.ru_maxrss * _MAXRSS_BYTES > _inherited_peak_bytes():
        metrics["peak_memory_bytes"] = usage.ru_maxrss * _MAXRSS_BYTES
    journal.write({"type": "facts", "case": 0, "metrics": metrics, "details": {"timer": "clock"}, "figures": {}})
    journal.write(
        {
            "type": "round",
            "case": 0,
            "start": start,
            "end": end,
            "samples": [end - start],
            "iterations": 1,
            "reference": None,
            "progress": 1,
        }
    )
    if status:
        journal.write_done(0, "partial", f"the program {describe_exit(status)}", stop="exit")
    else:
        journal.write_done(0, "ok", None, stop="exit")
    return status


def _inherited_peak_bytes() -> int:
    """On Linux a child starts out with our own peak, so a smaller one of its own cannot be seen."""
    # Not getrusage, which would give what we inherited in turn.
    peak = own_bytes("VmHWM")
    # The kernel's counts are approximate, by up to a few pages for each CPU.
    return peak + 2**20 if peak else 0


@contextlib.contextmanager
def _signals_passed_to(process: subprocess.Popen[bytes]) -> Iterator[None]:
    """The program decides when it ends. Ctrl-C reaches it from the terminal already."""

    def pass_on(number: int, frame: object) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.kill(process.pid, number)

    previous = {number: signal.signal(number, pass_on) for number in (signal.SIGTERM, signal.SIGHUP)}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
