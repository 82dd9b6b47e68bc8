"""Installs what the tests run against into .services/, from conda-forge. Needs no root and starts nothing."""

import asyncio
import os
import pwd
import subprocess
from pathlib import Path

import rattler

SERVICES = Path(__file__).resolve().parent.parent / ".services"
ENVIRONMENTS = {
    "servers": ["openssh", "prometheus"],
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


def prepare_sshd_for_root() -> None:
    """Started by root, sshd drops its privileges to an account and a folder that it expects to find."""
    Path("/var/empty").mkdir(mode=0o755, exist_ok=True)
    if "sshd" not in (account.pw_name for account in pwd.getpwall()):
        subprocess.run(["useradd", "--system", "--home-dir", "/var/empty", "--shell", "/bin/false", "sshd"], check=True)


if __name__ == "__main__":
    if os.geteuid() == 0:
        prepare_sshd_for_root()
    asyncio.run(main())
    # From PyPI, whose releases say truly which of them still run on 3.8.
    pip = [SERVICES / "oldest/bin/python", "-m", "pip"]
    subprocess.run([*pip, "install", "--quiet", "pytest", "hypothesis"], check=True)
