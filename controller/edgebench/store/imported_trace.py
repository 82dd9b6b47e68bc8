"""A torch profiler trace as a run of one case."""

import json
import time
from pathlib import Path

from edgebench_agent.base.hashing import sha256_of
from edgebench_agent.core.case import HOST_DEVICE, Case, case_id
from edgebench_agent.core.result import to_json
from edgebench_agent.journal.records import JOURNAL_FORMAT, Record
from edgebench_agent.profiler.trace_figures import TraceFigures
from edgebench_agent.profiler.trace_file import read_trace
from edgebench_agent.run.benchmarking import planned_case


def journal_of_trace(path: Path) -> bytes:
    """Its id comes from its content, so that importing it twice changes nothing."""
    profile = TraceFigures(read_trace(path)).profile()
    assert profile.window
    seconds, written, params = profile.window.seconds, path.stat().st_mtime, {"run": "torch profiler trace"}
    case = Case(case_id("command", params), "command", params, HOST_DEVICE, budget_seconds=0, timeout_seconds=0)
    records: list[Record] = [
        {
            "type": "run",
            "format": JOURNAL_FORMAT,
            "run": f"trace-{sha256_of(path)[:12]}",
            "plan": path.name.encode(errors="replace").decode(),
            "label": None,
            "started": time.strftime("%Y-%m-%dT%H:%M:%S+00:00", time.gmtime(written)),
            "commit": None,
            "t": 0,
        },
        {"type": "system", "system": {"hostname": "trace"}},
        {"type": "cases", "cases": [planned_case(case)]},
        {
            "type": "round",
            "case": 0,
            "start": 0,
            "end": seconds,
            "samples": [seconds],
            "iterations": 1,
            "reference": None,
            "progress": 1,
        },
        {"type": "profile", "case": 0, "profile": to_json(profile)},
        {"type": "done", "case": 0, "status": "ok", "reason": None, "stop": "imported", "time": written},
        {"type": "end", "status": "ok", "error": None, "t": seconds},
    ]
    return "".join(json.dumps(record) + "\n" for record in records).encode()
