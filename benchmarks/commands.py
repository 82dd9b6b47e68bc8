"""How long the commands keep a person waiting, beside a Python that only starts."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from benchmarks.pairs import alternate, report_limit
from edgebench_agent.timing.statistics import median


def seconds_of(*command: str) -> float:
    with tempfile.TemporaryDirectory() as home:
        program = Path(sys.executable).with_name(command[0])
        start = time.perf_counter()
        subprocess.run(
            [program, *command[1:]], check=True, capture_output=True, env={**os.environ, "EDGEBENCH_HOME": home}
        )
        return time.perf_counter() - start


def main() -> bool:
    met = []
    for command in ("edgebench --help", "edgebench-agent info"):
        timed = alternate(partial(seconds_of, *command.split()), partial(seconds_of, "python", "-c", "pass"), 20)
        timed.report(command, "an empty Python")
        met.append(report_limit(command, median(timed.ours), 0.3))
    met.append(
        report_limit("edgebench run quick, slowest of 3", max(seconds_of("edgebench", "run") for _ in range(3)), 30)
    )
    return all(met)


if __name__ == "__main__":
    sys.exit(not main())
