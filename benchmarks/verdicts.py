"""How often `compare` is right: pairs of identical real runs, each followed by one that does 25% more work.

Given a folder, it keeps the runs there, and judges those that are there already.
"""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from edgebench.analysis.compare import Row, compare_hosts
from edgebench.analysis.sides import load_side, pair_hosts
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


def judged(folder: Path, kind: str) -> list[Row]:
    sides = [(load_side(f"{folder}/old-{n}.json"), load_side(f"{folder}/{kind}-{n}.json")) for n in range(PAIRS)]
    return [row for old, new in sides for row in compare_hosts(pair_hosts(old, new)).rows]


def plain_rule(row: Row) -> str:
    ratio = row.new_seconds / row.old_seconds
    return "slower" if ratio > 1.05 else "faster" if ratio < 1 / 1.05 else "same"


def main(folder: Path) -> bool:
    if not (folder / f"more-{PAIRS - 1}.json").exists():
        collect(folder)
    shares = {}
    for kind, title in (("same", "identical runs"), ("more", "25% more work")):
        rows = judged(folder, kind)
        for rule, verdicts in (("compare", [row.verdict for row in rows]), ("a plain 5% rule", map(plain_rule, rows))):
            shares[kind, rule] = Counter({word: count / len(rows) for word, count in Counter(verdicts).items()})
            said = ", ".join(f"{share:.0%} {word}" for word, share in shares[kind, rule].most_common())
            print(f"{title}, {len(rows)} cases, {rule}: {said}")
    same, more = shares["same", "compare"], shares["more", "compare"]
    targets = {
        "at most 1% of identical cases called changed": same["slower"] + same["faster"] <= 0.01,
        "more work never called the same": not more["same"],
        "more work caught at least 80% of the time": more["slower"] >= 0.8,
    }
    for target, is_met in targets.items():
        print(f"{target}: {'met' if is_met else 'MISSED'}")
    return all(targets.values())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(not main(Path(sys.argv[1] if sys.argv[1:] else temporary)))
