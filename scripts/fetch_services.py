"""Installs what the tests run against into .services/. Needs no root and starts nothing.

With --peers, it installs what the benchmarks are measured against, and with --slow what only tests/slow needs.
"""

import asyncio
import contextlib
import getpass
import os
import pwd
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import rattler

SERVICES = Path(__file__).resolve().parent.parent / ".services"
ENVIRONMENTS = {
    "servers": ["openssh", "prometheus"],
    "shells": ["fish", "zsh"],
    "compose": ["docker-compose"],
    "llama": ["llama.cpp * cpu*"],
    # Too old, as on JetPack 4.
    "bare36": ["python=3.6"],
    # A device with nothing on it.
    "bare38": ["python=3.8"],
    # The oldest Python and torch that the agent supports, as on JetPack 5.
    "oldest": ["python=3.8", "pytorch 1.11.* cpu*", "pip"],
}
SLOW_ENVIRONMENTS = {"ollama": ["ollama * cpu*"]}
# The release of Grafana in deploy/compose.yaml.
GRAFANA_SCHEMA = ["@grafana/schema@12.4.3", "typescript@5.9"]
Apt = Callable[..., subprocess.CompletedProcess[str]]


async def fetch_environments(environments: dict[str, list[str]]) -> None:
    for name, specs in environments.items():
        print(f"Fetching {', '.join(specs)}", flush=True)
        records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
        await rattler.install(records, SERVICES / name, show_progress=False)


@contextlib.contextmanager
def private_apt() -> Iterator[tuple[Apt, Path]]:
    """With lists and a cache of its own, apt needs no root and changes nothing."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "partial").mkdir()
        options = [
            f"-oDir::State::Lists={folder}",
            f"-oDir::Cache={folder}",
            f"-oAPT::Sandbox::User={getpass.getuser()}",
        ]

        def apt(*arguments: str) -> subprocess.CompletedProcess[str]:
            return subprocess.run(["apt-get", *options, *arguments], cwd=folder, capture_output=True, text=True)

        apt("update").check_returncode()
        yield apt, Path(folder)


def fetch_program(name: str, packages: list[str], path: str, with_libraries: bool = False) -> None:
    """Makes .services/NAME run it: from PATH, or unpacked from the first of these packages that exists."""
    target, tree = SERVICES / name, SERVICES / "unpacked" / name
    target.unlink(missing_ok=True)
    if installed := shutil.which(name):
        target.symlink_to(installed)
        return
    if not shutil.which("apt-get"):
        sys.exit(f"The tests need {name}. Put it on PATH.")
    print(f"Fetching {name}", flush=True)
    with private_apt() as (apt, folder):
        if not any(apt("download", package).returncode == 0 for package in packages):
            sys.exit(f"The tests need {name}, which apt cannot fetch. Put it on PATH.")
        if with_libraries:
            plan = apt("--simulate", "--no-install-recommends", "install", packages[0]).stdout
            apt("download", *re.findall(r"^Inst (\S+)", plan, re.M)).check_returncode()
        tree.mkdir(parents=True, exist_ok=True)
        for package in folder.glob("*.deb"):
            subprocess.run(["dpkg-deb", "--extract", package, tree], check=True)
    libraries = ":".join(str(one) for one in {file.parent for file in tree.glob("**/lib*.so*")})
    target.write_text(f'#!/bin/sh\nLD_LIBRARY_PATH="{libraries}" exec "{tree / path}" "$@"\n')
    target.chmod(0o755)


def prepare_sshd_for_root() -> None:
    """Started by root, sshd drops its privileges to an account and a folder that it expects to find."""
    Path("/var/empty").mkdir(mode=0o755, exist_ok=True)
    if "sshd" not in (account.pw_name for account in pwd.getpwall()):
        subprocess.run(["useradd", "--system", "--home-dir", "/var/empty", "--shell", "/bin/false", "sshd"], check=True)


def fetch_for_tests() -> None:
    if os.geteuid() == 0:
        prepare_sshd_for_root()
    asyncio.run(fetch_environments(ENVIRONMENTS))
    # conda-forge's Prometheus comes without it. Newer distributions give it a package of its own.
    fetch_program("promtool", ["promtool", "prometheus"], "usr/bin/promtool")
    fetch_program("chromium", ["chromium"], "usr/lib/chromium/chromium", with_libraries=True)
    fetch_program("systemd-analyze", ["systemd"], "usr/bin/systemd-analyze", with_libraries=True)
    if not shutil.which("npm"):
        sys.exit("The tests need Node.js and npm, to check the dashboards against Grafana's schema.")
    subprocess.run(["npm", "install", "--silent", "--prefix", SERVICES / "grafana-schema", *GRAFANA_SCHEMA], check=True)
    # From PyPI, whose releases say truly which of them still run on 3.8.
    pip = [SERVICES / "oldest/bin/python", "-m", "pip"]
    subprocess.run([*pip, "install", "--quiet", "pytest", "pytest-xdist", "hypothesis"], check=True)


def fetch_peers() -> None:
    fetch_program("prometheus-node-exporter", ["prometheus-node-exporter"], "usr/bin/prometheus-node-exporter")
    # In an environment of its own, because it pins an older paramiko.
    subprocess.run([sys.executable, "-m", "venv", SERVICES / "pyinfra"], check=True)
    subprocess.run([SERVICES / "pyinfra/bin/pip", "install", "--quiet", "pyinfra"], check=True)


def fetch_for_slow_tests() -> None:
    asyncio.run(fetch_environments(SLOW_ENVIRONMENTS))


if __name__ == "__main__":
    {"": fetch_for_tests, "--peers": fetch_peers, "--slow": fetch_for_slow_tests}["".join(sys.argv[1:])]()
