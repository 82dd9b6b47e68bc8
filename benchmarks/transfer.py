"""A run whose plan has one large file, on a real sshd host, beside scp copying that file.

`python -m benchmarks.transfer [MEGABYTES [PAIRS]]`. Our time is that of the whole command, its one case included.
"""

from __future__ import annotations

import os
import re
import shutil
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.fleet import Lab
from benchmarks.pairs import Pairs, alternate
from edgebench_agent.base.hashing import sha256_of
from tests.support.programs import CONTROLLER, SERVICES
from tests.support.runs import wire
from tests.support.sshd import ADDRESSES, BIN, running_fleet

PLAN = "benchmarks: [{workload: command, run: 'true', files: [weights], budget: 10ms}]"
MOST_MEMORY_BYTES = 150e6


def write_weights(path: Path, size: int) -> None:
    with path.open("wb") as file:
        for _ in range(size // 10**6):
            file.write(os.urandom(10**6))
        os.fsync(file.fileno())
    # The hash of a file that was written a moment ago is not remembered.
    os.utime(path, (time.time() - 60,) * 2)


def with_hosts_memory(home: Path, work: Callable[[], object]) -> int:
    """The highest peak of any process on the host, as seen ten times a second."""
    peaks, is_over = [0], threading.Event()

    def watch() -> None:
        while not is_over.wait(0.1):
            for process in Path("/proc").glob("[0-9]*"):
                try:
                    if os.fsencode(f"HOME={home}") in (process / "environ").read_bytes().split(b"\0"):
                        peaks.extend(
                            int(kb) * 1024 for kb in re.findall(r"VmHWM:\s*(\d+)", (process / "status").read_text())
                        )
                except OSError:
                    continue

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        work()
    finally:
        is_over.set()
        watcher.join()
    return max(peaks)


def report(what: str, amount: float, at_most: float) -> bool:
    met = 0 < amount <= at_most
    print(f"{what}: {amount / 1e6:,.2f} MB; target {at_most / 1e6:,.0f} MB: {'met' if met else 'MISSED'}", flush=True)
    return met


def measure(lab: Lab, size: int, pairs: int) -> bool:
    fleet, folder = lab.fleet, lab.folder
    (folder / "plan.yaml").write_text(PLAN)
    write_weights(folder / "weights", size)

    def run(*config_lines: str) -> tuple[float, int]:
        command = *CONTROLLER, "run", "plan.yaml", "-H", "a", "-F", fleet.config(folder, *config_lines)
        return lab.timed(*command, EDGEBENCH_HOME=str(folder / "controller"))

    def empty_cache() -> None:
        shutil.rmtree(fleet.data_home("a") / "files", ignore_errors=True)
        os.sync()

    def ours() -> float:
        empty_cache()
        return run()[0]

    def scp() -> float:
        empty_cache()
        options = "-q", "-S", BIN / "ssh", "-F", fleet.config(folder)
        seconds = lab.timed(BIN / "scp", *options, "weights", "a:copy")[0]
        (fleet.home("a") / "copy").unlink()
        return seconds

    def bytes_sent(break_after: object = "") -> int:
        for name in ("wire", "wire.sent"):
            (folder / name).unlink(missing_ok=True)
        run(wire(folder, break_after))
        return sum(map(int, (folder / "wire.sent").read_text().split()))

    own_memory: list[int] = []
    hosts_memory = with_hosts_memory(fleet.home("a"), lambda: own_memory.append(run()[1]))
    results = [
        report("the controller's peak memory", own_memory[0], MOST_MEMORY_BYTES),
        report("the host's peak memory", hosts_memory, MOST_MEMORY_BYTES),
        report("sent by a second run", bytes_sent(), 1e6),
    ]
    empty_cache()
    results.append(report("sent in all over a link that is cut halfway", bytes_sent(size // 2), 1.01 * size + 1e6))
    what = f"a run that sends {size / 1e9:g} GB"
    timed = alternate(ours, scp, pairs)
    results.append(timed.report(what, "scp", 0.7))
    start = time.perf_counter()
    sha256_of(folder / "weights")
    hashing = time.perf_counter() - start
    Pairs([one + hashing for one in timed.ours], timed.peer).report(f"{what}, plus hashing a file that is new", "scp")
    return all(results)


def main(megabytes: int = 2000, pairs: int = 6) -> bool:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "fleet").mkdir()
        settings = [f"Subsystem sftp {SERVICES}/servers/libexec/sftp-server"]
        with running_fleet(folder / "fleet", {"a": ADDRESSES["a"]}, settings, quiet=True) as fleet:
            return measure(Lab(fleet, folder), megabytes * 10**6, pairs)


if __name__ == "__main__":
    sys.exit(not main(*map(int, sys.argv[1:])))
