"""The job that runs any program once under the sampler, journaled like a benchmark with a single round."""

from __future__ import annotations

import contextlib
import os
import resource
import shlex
import shutil
import signal
import subprocess
import threading
import time
from pathlib import Path
from typing import Sequence

from edgebench_agent.base import clock
from edgebench_agent.base.errors import EdgebenchError, describe_exit, quoted
from edgebench_agent.base.os.launch import SIGNALLED_STATUS
from edgebench_agent.base.os.memory import inherited_peak_bytes, peak_of_child
from edgebench_agent.core.case import HOST_DEVICE, Case, case_id
from edgebench_agent.plan.model import Plan
from edgebench_agent.run.benchmarking import planned_case
from edgebench_agent.run.cancellation import POLL_SECONDS, Cancelled, handling
from edgebench_agent.run.context import RunContext
from edgebench_agent.run.job import Job, new_run_info


class CannotRun(EdgebenchError):
    exit_status = 127


def require_program(command: Sequence[str]) -> None:
    if shutil.which(command[0]) is None:
        way_out = "Put python3 before it" if command[0].endswith(".py") else "Check its name and permissions"
        raise CannotRun(f"{quoted(command[0])} is not a program that can be run. {way_out}.")


def profile_job(command: Sequence[str], interval_seconds: float, label: str | None = None) -> Job:
    # Bytes that are not text cannot go into a result.
    params = {"run": os.fsencode(shlex.join(command)).decode(errors="replace")}
    case = Case(case_id("command", params), "command", params, HOST_DEVICE, budget_seconds=0, timeout_seconds=0)
    plan = Plan("profile", interval_seconds, [case])
    return Job(new_run_info(plan.name, label), plan, kind="profile", command=list(command))


def profile(run: RunContext) -> None:
    journal, plan = run.journal, run.job.plan
    require_program(run.job.command)
    journal.write({"type": "cases", "cases": [planned_case(plan.cases[0])]})
    journal.write({"type": "turn", "case": 0})
    # The program may itself be edgebench, which would wait for ever for the lock that we hold.
    environment = {**os.environ, "EDGEBENCH_LOCK_DIR": str(run.folder.path)}
    with run.sampler.window(plan.sample_interval_seconds):
        drift, start = clock.Drift(), clock.now()
        process = subprocess.Popen(run.job.command, env=environment)
        wait_status, usage = _wait_for(process, run.folder.cancel_request)
        end = clock.now()
        status = -os.WTERMSIG(wait_status) if os.WIFSIGNALED(wait_status) else os.WEXITSTATUS(wait_status)
        process.returncode = status
    journal.write_drift(0, drift.notable_ratio())
    metrics = {"cpu_seconds": usage.ru_utime + usage.ru_stime}
    if peak_of_child(usage) > inherited_peak_bytes():
        metrics["peak_memory_bytes"] = peak_of_child(usage)
    journal.write({"type": "facts", "case": 0, "metrics": metrics, "details": {"timer": "clock"}, "figures": {}})
    journal.write(
        {
            "type": "round",
            "case": 0,
            "start": start,
            "end": end,
            "lead_in": 0,
            "samples": [end - start],
            "iterations": 1,
            "reference": None,
            "progress": 1,
        }
    )
    journal.write({"type": "exit", "case": 0, "status": status if status >= 0 else SIGNALLED_STATUS - status})
    if status:
        journal.write_done(0, "partial", f"the program {describe_exit(status)}", stop="exit")
    else:
        journal.write_done(0, "ok", None, stop="exit")
    if run.folder.cancel_request.exists():
        raise Cancelled


def _wait_for(process: subprocess.Popen[bytes], cancel_request: Path) -> tuple[int, resource.struct_rusage]:
    """The program is asked to end, and decides when it does. Ctrl-C reaches it from the terminal already."""

    def pass_on(number: int) -> None:
        if process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(process.pid, number)

    def watch_for_request() -> None:
        while process.returncode is None and not cancel_request.exists():
            time.sleep(POLL_SECONDS)
        pass_on(signal.SIGTERM)

    threading.Thread(target=watch_for_request, daemon=True).start()
    with handling(pass_on, signal.SIGTERM, signal.SIGHUP):
        return os.wait4(process.pid, 0)[1:]
