"""A one-case plan on many real sshd hosts, beside Ansible and pyinfra copying a file and starting Python.

Every host lives on this machine, so each side's time is mostly the CPU time that it costs the controller and the hosts.
"""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks.pairs import Pairs
from edgebench.bundle.build import build_bundle
from edgebench_agent.timing.statistics import median
from tests.support.programs import CONTROLLER, SERVICES
from tests.support.sshd import BIN, Fleet, numbered_hosts, running_fleet

ROUNDS = 4
PLAN = "benchmarks: [{workload: command, run: 'true', budget: 10ms}]"
PLAYBOOK = """
- hosts: all
  gather_facts: false
  tasks:
    - copy: {src: payload, dest: "{{ home }}/payload"}
    - command: python3 -c pass
"""
PYINFRA_DEPLOY = """
from pyinfra.operations import files, server
from pyinfra import host
files.put(src="payload", dest=host.data.home + "/payload")
server.shell(commands=["python3 -c pass"])
"""


@dataclass(frozen=True)
class Lab:
    fleet: Fleet
    folder: Path

    def timed(self, *command: object, **variables: str) -> tuple[float, int]:
        """Seconds, and the peak memory of its largest process in bytes."""
        environment = {**os.environ, "PATH": f"{BIN}:{os.environ['PATH']}", **variables}
        with (self.folder / "output").open("w+") as output:
            start = time.perf_counter()
            process = subprocess.Popen(
                list(map(str, command)),
                cwd=self.folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
            _, status, usage = os.wait4(process.pid, 0)
            seconds, process.returncode = time.perf_counter() - start, status
        if status:
            sys.exit((self.folder / "output").read_text()[-3000:])
        return seconds, usage.ru_maxrss * 1024

    def wipe(self) -> None:
        for host in self.fleet.addresses:
            shutil.rmtree(self.fleet.data_home(host), ignore_errors=True)
            (self.fleet.home(host) / "payload").unlink(missing_ok=True)

    def edgebench(self) -> tuple[float, int]:
        options = "-i", "inventory.yaml", "-F", "ssh_config"
        return self.timed(*CONTROLLER, "run", "plan.yaml", *options, EDGEBENCH_HOME=str(self.folder / "controller"))

    def ansible(self) -> float:
        sockets = self.folder / "sockets"
        sockets.mkdir(exist_ok=True)
        try:
            return self.timed(
                *(Path(sys.executable).with_name("ansible-playbook"), "-i", "ansible.json", "-f", 50, "playbook.yaml"),
                ANSIBLE_HOME=str(self.folder / "ansible"),
                ANSIBLE_PIPELINING="1",
                ANSIBLE_PYTHON_INTERPRETER="python3",
                ANSIBLE_SSH_COMMON_ARGS=f"-F {self.folder}/ssh_config",
                ANSIBLE_SSH_CONTROL_PATH_DIR=str(sockets),
            )[0]
        finally:
            for socket in sockets.iterdir():
                subprocess.run([BIN / "ssh", "-F", "none", "-S", socket, "-O", "exit", "any"], capture_output=True)

    def pyinfra(self) -> float:
        return self.timed(SERVICES / "pyinfra/bin/pyinfra", "-y", "--parallel", 50, "hosts.py", "deploy.py")[0]


@contextlib.contextmanager
def lab_of(count: int) -> Iterator[Lab]:
    # The peers log in to every host at once, and copy by SFTP.
    settings = "MaxStartups 200", f"Subsystem sftp {BIN.parent}/libexec/sftp-server"
    with (
        tempfile.TemporaryDirectory() as name,
        running_fleet(Path(name), numbered_hosts(count), settings, quiet=True) as fleet,
    ):
        folder = fleet.folder
        fleet.config(folder, known_hosts=fleet.plain_known_hosts())
        homes = {host: {"home": str(fleet.home(host))} for host in fleet.addresses}
        ansible = {host: {**own, "ansible_remote_tmp": f"{folder}/tmp-{host}"} for host, own in homes.items()}
        pyinfra = [(host, {**own, "ssh_config_file": f"{folder}/ssh_config"}) for host, own in homes.items()]
        files = {
            "plan.yaml": PLAN,
            "inventory.yaml": json.dumps({"hosts": dict.fromkeys(homes)}),
            "playbook.yaml": PLAYBOOK,
            "ansible.json": json.dumps({"all": {"hosts": ansible}}),
            "deploy.py": PYINFRA_DEPLOY,
            "hosts.py": f"hosts = {pyinfra!r}",
        }
        for file, content in files.items():
            (folder / file).write_text(content)
        (folder / "payload").write_bytes(build_bundle().content)
        yield Lab(fleet, folder)


def main() -> bool:
    times: dict[str, list[float]] = {}
    with lab_of(50) as lab:
        sides = [("edgebench", lambda: lab.edgebench()[0]), ("Ansible", lab.ansible), ("pyinfra", lab.pyinfra)]
        for _ in range(ROUNDS):
            lab.wipe()
            sides.reverse()
            for name, measure in sides:
                for run in ("first", "repeat"):
                    times.setdefault(f"{name} {run}", []).append(measure())
    met = []
    for run in ("first", "repeat"):
        for peer, at_least in (("Ansible", 3), ("pyinfra", None)):
            pairs = Pairs(times[f"edgebench {run}"], times[f"{peer} {run}"])
            met.append(pairs.report(f"50 hosts, {run} run", peer, at_least))
    with lab_of(200) as lab:
        first, *repeats = (lab.edgebench() for _ in range(1 + ROUNDS))
    per_host = Pairs([seconds / 200 for seconds, _ in repeats], [one / 50 for one in times["edgebench repeat"]])
    met.append(per_host.report("200 hosts, repeat, per host", "at 50 hosts", 1))
    print(
        f"200 hosts, first run, per host: {first[0] / 200:.3f} s; at 50, {median(times['edgebench first']) / 50:.3f} s"
    )
    peak = max(memory for _, memory in (first, *repeats)) / 1e6
    print(f"200 hosts, the controller's peak memory: {peak:.0f} MB; target 300: {'met' if peak < 300 else 'MISSED'}")
    return all(met) and peak < 300


if __name__ == "__main__":
    sys.exit(not main())
