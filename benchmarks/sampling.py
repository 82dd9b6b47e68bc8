"""What watching costs: the sampler's CPU time, its effect on a workload, and memory over a long log."""

from __future__ import annotations

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.pairs import alternate
from benchmarks.rounds import sampler_and_rounds
from edgebench_agent.devices.sensor_set import SensorSet
from edgebench_agent.journal.writer import JournalWriter
from edgebench_agent.run.sampler import Sampler
from tests.support.boards import write_board

WATCHED_SECONDS = 30
SYNTHETIC_LINE = (
    "01-02-2026 03:04:05 RAM {0}/62841MB (lfb 73x4MB) CPU [25%@2201,20%@2201,off,off] EMC_FREQ 1%@2133 "
    "GR3D_FREQ 31%@[305,305] NVDLA0 off cpu@50.2C gpu@45.5C VDD_IN {0}mW/3188mW VDD_SOC 2390mW/2390mW\n"
)


@contextlib.contextmanager
def synthetic_orin() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["EDGEBENCH_SYSROOT"] = str(write_board(Path(folder), "agx_orin_r36"))
        try:
            yield Path(folder)
        finally:
            del os.environ["EDGEBENCH_SYSROOT"]


def report(what: str, met: bool) -> bool:
    print(f"{what}: {'met' if met else 'MISSED'}", flush=True)
    return met


def sampler_cost() -> bool:
    started: list[str] = []
    with synthetic_orin() as root, (root / "journal").open("ab") as file, contextlib.closing(SensorSet()) as sensors:
        sampler = Sampler(sensors, JournalWriter(file.fileno()), 0.1)
        sampler.sample(at_edge=True)
        sys.addaudithook(lambda event, _: event in ("subprocess.Popen", "os.fork") and started.append(event))
        before = time.process_time()
        with sampler.running():
            time.sleep(WATCHED_SECONDS)
        share, processes = (time.process_time() - before) / WATCHED_SECONDS, len(started)
        samples = (root / "journal").read_text().count('"sample"')
    what = f"{samples} samples of the AGX Orin tree at 10 Hz: {share:.2%} of a core, {processes} processes"
    return report(f"{what}; target under 1% and none", share < 0.01 and not processes)


def observer_effect(pairs: int, **entry: object) -> bool:
    with sampler_and_rounds(0.2, **entry) as (sampler, one_round):

        def watched() -> float:
            with sampler.running():
                return one_round(mean=True)

        timed = alternate(watched, lambda: one_round(mean=True), pairs)
    what = " ".join(map(str, entry.values()))
    return timed.report(f"{what}, sampled at 10 Hz", "not sampled", at_least=round(1 / 1.01, 4))


def peak_mebibytes(lines: int) -> float:
    with tempfile.NamedTemporaryFile("w") as log:
        log.writelines(SYNTHETIC_LINE.format(number % 50_000) for number in range(lines))
        log.flush()
        # A child's own high-water mark. The one that wait4 gives would start from this process's.
        at_exit = "import atexit; atexit.register(lambda: print(open('/proc/self/status').read()))"
        program = f"{at_exit}; import edgebench_agent.__main__"
        output = subprocess.check_output([sys.executable, "-c", program, "tegrastats", log.name], text=True)
    assert output.startswith(f"{lines:,} samples")
    return int(output.partition("VmHWM:")[2].split()[0]) / 1024


def main() -> bool:
    if "cuda" in sys.argv:
        return observer_effect(120, workload="pinn", variant="workspace", device="cuda")
    met = [sampler_cost()]
    with synthetic_orin():
        met.append(observer_effect(400, workload="matmul", size=256, device="cpu"))
    short, long = peak_mebibytes(10_000), peak_mebibytes(1_000_000)
    what = f"tegrastats log of 1,000,000 lines: {long:.1f} MiB, 10,000 lines {short:.1f} MiB: {long / short:.3f}×"
    return all([*met, report(f"{what}; target flat (1.02×)", long <= 1.02 * short)])


if __name__ == "__main__":
    sys.exit(not main())
