"""Installs what the tests run against into .services/. Needs no root and starts nothing."""

import asyncio
import getpass
import os
import pwd
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import rattler

SERVICES = Path(__file__).resolve().parent.parent / ".services"
ENVIRONMENTS = {
    "servers": ["openssh", "prometheus"],
    "shells": ["fish", "zsh"],
    # Too old, as on JetPack 4.
    "bare36": ["python=3.6"],
    # A device with nothing on it.
    "bare38": ["python=3.8"],
    # The oldest Python and torch that the agent supports, as on JetPack 5.
    "oldest": ["python=3.8", "pytorch 1.11.* cpu*", "pip"],
}


async def main() -> None:
    for name, specs in ENVIRONMENTS.items():
        print(f"Fetching {', '.join(specs)}", flush=True)
        records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
        await rattler.install(records, SERVICES / name, show_progress=False)


def fetch_promtool() -> None:
    """conda-forge's Prometheus comes without it, so it is unpacked from the distribution's package."""
    target = SERVICES / "promtool"
    target.unlink(missing_ok=True)
    if installed := shutil.which("promtool"):
        target.symlink_to(installed)
        return
    if not shutil.which("apt-get"):
        sys.exit("The tests need promtool, which comes with Prometheus. Put it on PATH.")
    with tempfile.TemporaryDirectory() as folder:
        # With lists and a cache of its own, apt needs no root and changes nothing.
        Path(folder, "partial").mkdir()
        options = [
            f"-oDir::State::Lists={folder}",
            f"-oDir::Cache={folder}",
            f"-oAPT::Sandbox::User={getpass.getuser()}",
        ]
        subprocess.run(["apt-get", "-qq", *options, "update"], check=True)
        # Newer releases give it a package of its own.
        for package in ("promtool", "prometheus"):
            if not subprocess.run(
                ["apt-get", "-qq", *options, "download", package], cwd=folder, capture_output=True
            ).returncode:
                break
        subprocess.run(["dpkg-deb", "--extract", *Path(folder).glob("*.deb"), f"{folder}/tree"], check=True)
        shutil.copy(f"{folder}/tree/usr/bin/promtool", target)


def prepare_sshd_for_root() -> None:
    """Started by root, sshd drops its privileges to an account and a folder that it expects to find."""
    Path("/var/empty").mkdir(mode=0o755, exist_ok=True)
    if "sshd" not in (account.pw_name for account in pwd.getpwall()):
        subprocess.run(["useradd", "--system", "--home-dir", "/var/empty", "--shell", "/bin/false", "sshd"], check=True)


if __name__ == "__main__":
    if os.geteuid() == 0:
        prepare_sshd_for_root()
    asyncio.run(main())
    fetch_promtool()
    # From PyPI, whose releases say truly which of them still run on 3.8.
    pip = [SERVICES / "oldest/bin/python", "-m", "pip"]
    subprocess.run([*pip, "install", "--quiet", "pytest", "hypothesis"], check=True)
