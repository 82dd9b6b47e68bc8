"""Real runs for judging `compare`: pairs of identical runs, each followed by one that does 25% more work."""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.programs import AGENT, private_home

PAIRS = 20


def plan(work: float) -> str:
    loop = f"awk 'BEGIN {{ for (i = 0; i < {work * 600_000:.0f}; i++) s += i }}'"
    entries = [
        {"workload": "matmul", "size": f"{work * 512:.0f}x512x512"},
        {"workload": "matmul", "dtype": "fp64", "size": f"{work * 1024:.0f}x256x256"},
        {"workload": "ops", "op": "gelu", "elements": round(work * 1_000_000)},
        {"workload": "pinn", "phase": "forward", "variant": "standard", "points": round(work * 4000)},
        {"workload": "command", "run": loop},
    ]
    return json.dumps({"benchmarks": entries})


def collect(folder: Path) -> None:
    """Writes old-N.json, same-N.json and more-N.json. In the last, each case is given the id of the lighter one."""
    with tempfile.TemporaryDirectory() as scratch:
        for number in range(PAIRS):
            for name, work in (("same", 1), ("old", 1), ("more", 1.25)):
                Path(scratch, "plan.yaml").write_text(plan(work))
                command = [*AGENT, "run", f"{scratch}/plan.yaml", "--format", "json"]
                environment = {"PATH": "/usr/bin:/bin", **private_home(Path(scratch))}
                result = json.loads(subprocess.run(command, capture_output=True, check=True, env=environment).stdout)
                if work == 1:
                    ids = [case["id"] for case in result["hosts"][0]["cases"]]
                for case, its_id in zip(result["hosts"][0]["cases"], ids, strict=True):
                    case["id"] = its_id
                (folder / f"{name}-{number}.json").write_text(json.dumps(result))


if __name__ == "__main__":
    collect(Path(sys.argv[1]))
