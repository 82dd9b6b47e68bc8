"""What the live view costs on a synthetic AGX Orin with 300 real processes, beside procps's top."""

from __future__ import annotations

import contextlib
import json
import os
import sys
import tempfile
import time
from pathlib import Path

from edgebench_agent.base.os.sysroot import text_or_none
from tests.support.boards import write_board
from tests.support.emulator import in_emulator
from tests.support.programs import AGENT, CONTROLLER, background, write_plan
from tests.support.sshd import BIN, running_fleet

PROCESSES = 300
SECONDS = 20
AT_MOST = 0.02


def cpu_seconds(pids: list[int]) -> float:
    fields = [Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in pids]
    return sum(int(one[11]) + int(one[12]) for one in fields) / os.sysconf("SC_CLK_TCK")


def pids_at_home_in(home: Path) -> list[int]:
    return [
        int(file.parent.name)
        for file in Path("/proc").glob("[0-9]*/environ")
        if f"HOME={home}" in (text_or_none(file) or "").split("\0")
    ]


def main(folder: Path) -> bool:
    os.environ.update(EDGEBENCH_HOME=str(folder / "home"), PATH=f"{BIN}:{os.environ['PATH']}")
    root = write_board(folder / "orin", "agx_orin_r36", {"proc/stat": None, "proc/meminfo": None})
    board = {"EDGEBENCH_SYSROOT": str(root)}
    inventory = write_plan(folder, json.dumps({"hosts": {"a": {"env": board}}}), "inventory.yaml")
    (folder / "fleet").mkdir()
    with contextlib.ExitStack() as stack:
        sleepers = (background(["sleep", "600"], stdout=None, stderr=None) for _ in range(PROCESSES))
        for name in ("stat", "meminfo", *(str(stack.enter_context(one).pid) for one in sleepers)):
            (root / "proc" / name).symlink_to(f"/proc/{name}")
        fleet = stack.enter_context(running_fleet(folder / "fleet"))
        peer = stack.enter_context(in_emulator(["top", "-d", "1"]))
        local = stack.enter_context(in_emulator(AGENT, "top", env=board))
        remote = stack.enter_context(in_emulator(CONTROLLER, "top", "-F", fleet.config(folder), "-i", inventory))
        for terminal in (local, remote):
            terminal.shows(f"{PROCESSES} in all")
        measured = {
            "procps's top": [peer.process.pid],
            "edgebench-agent top": [local.process.pid],
            "edgebench top, on the controller": [remote.process.pid],
            "edgebench top, on the host": pids_at_home_in(fleet.home("a")),
        }
        assert all(measured.values())
        before, began = {what: cpu_seconds(pids) for what, pids in measured.items()}, time.monotonic()
        while time.monotonic() - began < SECONDS:
            time.sleep(0.5)
            for terminal in (peer, local, remote):
                terminal.text()
        elapsed = time.monotonic() - began
        shares = {what: (cpu_seconds(pids) - before[what]) / elapsed for what, pids in measured.items()}
    peer_share = shares.pop("procps's top")
    for what, share in shares.items():
        print(
            f"{what}: {share:.2%} of a core, procps's top {peer_share:.2%}: {peer_share / share:.2f}×; "
            f"target under {AT_MOST:.0%}: {'met' if share < AT_MOST else 'MISSED'}"
        )
    return max(shares.values()) < AT_MOST


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        sys.exit(not main(Path(name)))
