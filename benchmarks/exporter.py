"""The exporter beside node_exporter, and the relay in front of 50 real sshd hosts."""

from __future__ import annotations

import contextlib
import ctypes
import http.client
import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.pairs import alternate
from edgebench.bundle.build import build_bundle
from edgebench_agent.timing.statistics import median, quantile
from tests.support.boards import write_board
from tests.support.programs import CONTROLLER, SERVICES, background, call, eventually, exporter, private_home, status_of
from tests.support.sshd import accepts, free_port, numbered_hosts, running_fleet
from tests.support.synthetic_fleet import orin

SCRAPES = 100_000
IDLE_SECONDS = 60
RELAY_ROUNDS, RELAY_INTERVAL_SECONDS = 12, 5


@contextlib.contextmanager
def scraper(command: list[object], port: int, env: dict[str, str]) -> Iterator[tuple[int, Callable[[], float]]]:
    """Gives the server's pid, and a function that times one scrape on a kept connection, as Prometheus makes it."""
    with (
        background(command, env=env, stderr=subprocess.DEVNULL) as process,
        contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as client,
    ):
        eventually(lambda: accepts("127.0.0.1", port))

        def scrape() -> float:
            start = time.perf_counter()
            client.request("GET", "/metrics")
            assert client.getresponse().read().startswith(b"# HELP")
            return time.perf_counter() - start

        yield process.pid, scrape


def resident_megabytes(pid: int) -> float:
    return int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024 / 1e6


def cpu_seconds(pid: int) -> float:
    """From the process's own clock, which keeps the time of threads that have ended."""
    clock = ctypes.c_int()
    assert ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)) == 0
    return time.clock_gettime(clock.value)


def verdict(what: str, figure: str, is_met: bool) -> bool:
    print(f"{what}: {figure}: {'met' if is_met else 'MISSED'}", flush=True)
    return is_met


def beside_node_exporter(folder: Path) -> bool:
    """Ours is the .pyz as it is deployed, on the synthetic AGX Orin tree, with 54 results."""
    env = {**private_home(folder), "EDGEBENCH_SYSROOT": str(write_board(folder / "root", "agx_orin_r36"))}
    orin("orin").write(folder / "home/runs/synthetic/journal.jsonl")
    (folder / "agent.pyz").write_bytes(build_bundle().content)
    agent, ports = [sys.executable, folder / "agent.pyz"], (free_port(), free_port())
    call(agent, "sample", "--format", "prometheus", env=env)
    peer = [SERVICES / "prometheus-node-exporter", f"--web.listen-address=127.0.0.1:{ports[1]}", "--log.level=error"]
    with scraper([*agent, "serve", "--listen", ports[0]], ports[0], env) as (pid, ours):
        with scraper(peer, ports[1], {}) as (peer_pid, theirs):
            met = [alternate(ours, theirs, 500).report("a scrape", "node_exporter", 1)]
            mine, its = resident_megabytes(pid), resident_megabytes(peer_pid)
        met.append(
            verdict(
                "memory",
                f"{mine:.1f} MB, node_exporter {its:.1f} MB: {mine / its:.2f}×; target 2×",
                mine <= 2 * its,
            )
        )
        before = cpu_seconds(pid)
        time.sleep(IDLE_SECONDS)
        share = (cpu_seconds(pid) - before) / IDLE_SECONDS
        met.append(verdict("idle", f"{share:.3%} of a core; target 0.2%", share < 0.002))
        for _ in range(SCRAPES):
            ours()
        growth = resident_megabytes(pid) / mine
        met.append(verdict(f"memory after {SCRAPES:,} more scrapes", f"{growth:.3f}×; target 1.02×", growth <= 1.02))
    return all(met)


def relay(folder: Path) -> bool:
    hosts = numbered_hosts(50)
    root = {"EDGEBENCH_SYSROOT": write_board(folder / "root", "agx_orin_r36")}
    (folder / "inventory.yaml").write_text(json.dumps({"hosts": list(hosts)}))
    with running_fleet(folder, hosts, variables=dict.fromkeys(hosts, root)) as fleet, ThreadPoolExecutor(50) as pool:
        options = "-i", folder / "inventory.yaml", "-F", fleet.config(folder)
        with exporter(CONTROLLER, *options, env=private_home(folder)) as url:

            def scrape(host: str) -> tuple[int, float]:
                start = time.perf_counter()
                return status_of(url.replace("targets", f"hosts/{host}/metrics")), time.perf_counter() - start

            for host in hosts:
                eventually(lambda host=host: scrape(host)[0] == 200)
            outcomes = []
            for _ in range(RELAY_ROUNDS):
                due = time.monotonic() + RELAY_INTERVAL_SECONDS
                outcomes += pool.map(scrape, hosts)
                time.sleep(max(0, due - time.monotonic()))
    failed, seconds = sum(status != 200 for status, _ in outcomes), [seconds for _, seconds in outcomes]
    figure = (
        f"{failed} of {len(outcomes)} scrapes failed; "
        f"median {median(seconds):.3f} s, slowest {quantile(seconds, 1):.3f} s"
    )
    return verdict("the relay, 50 hosts at once every 5 s", figure, not failed)


def main() -> bool:
    met = []
    for part in (beside_node_exporter, relay):
        with tempfile.TemporaryDirectory() as folder:
            met.append(part(Path(folder)))
    return all(met)


if __name__ == "__main__":
    sys.exit(not main())
