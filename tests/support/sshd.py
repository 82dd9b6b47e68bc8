"""Real SSH hosts: one OpenSSH sshd, with a loopback address and a home for each host."""

import contextlib
import os
import socket
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from tests.support.programs import SERVICES, background, eventually

BIN = SERVICES / "servers/bin"
ADDRESSES = {"a": "127.0.1.1", "b": "127.0.1.2", "c": "127.0.1.3"}
DOWN_ADDRESS = "127.0.1.9"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def accepts(address, port):
    with socket.socket() as probe:
        return probe.connect_ex((address, port)) == 0


def make_key(path, kind="ed25519", passphrase=""):
    subprocess.run([BIN / "ssh-keygen", "-q", "-t", kind, "-N", passphrase, "-f", path], check=True)
    return public_key(path)


def public_key(path):
    return " ".join(Path(f"{path}.pub").read_text().split()[:2])


def python_with_only_torch(folder):
    """A virtualenv that has torch and what torch needs, and neither edgebench nor its dependencies."""
    import torch

    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    (site,) = folder.glob("lib/python*/site-packages")
    hidden = ("edgebench", "click", "yaml", "pynvml", "prometheus_client", "paramiko", "rich")
    for entry in Path(torch.__file__).parents[1].iterdir():
        if not entry.name.startswith(hidden) and entry.suffix != ".pth":
            (site / entry.name).symlink_to(entry)
    return folder / "bin"


@dataclass(frozen=True)
class Fleet:
    folder: Path
    port: int

    def data_home(self, host):
        return self.folder / f"{host} home" / "data"

    def config(self, folder, *first_lines, known_hosts=None):
        """An ssh configuration with the aliases a, b, c and down."""
        trusted = f"[127.0.1.*]:{self.port} {public_key(self.folder / 'host_key')}"
        (folder / "known_hosts").write_text(f"{trusted if known_hosts is None else known_hosts}\n")
        lines = [*first_lines]
        for alias, address in {**ADDRESSES, "down": DOWN_ADDRESS}.items():
            lines += [f"Host {alias}", f"HostName {address}"]
        lines += ["Host *", f"Port {self.port}", "IdentitiesOnly yes", "GlobalKnownHostsFile /dev/null"]
        lines += [f"UserKnownHostsFile {folder}/known_hosts"]
        if not any("IdentityFile" in line for line in first_lines):
            lines += [f"IdentityFile {self.folder}/id"]
        (folder / "ssh_config").write_text("\n".join(lines) + "\n")
        return folder / "ssh_config"


@contextlib.contextmanager
def running_fleet(folder):
    fleet = Fleet(folder, free_port())
    for name, kind in (("host_key", "ed25519"), ("host_key_rsa", "rsa"), ("id", "ed25519")):
        make_key(folder / name, kind)
    path = f"{python_with_only_torch(folder / 'python')}:{os.defpath}"
    lines = [
        *(f"Port {fleet.port}", f"HostKey {folder}/host_key", f"HostKey {folder}/host_key_rsa", "PidFile none"),
        *(f"AuthorizedKeysFile {folder}/id.pub", "StrictModes no", "PasswordAuthentication no"),
        *("KbdInteractiveAuthentication no", "PerSourcePenalties no", "PermitUserRC no"),
        # As a chatty start-up file would, with no newline at the end.
        """ForceCommand cd "$HOME" && printf 'Welcome\\nback' && eval "$SSH_ORIGINAL_COMMAND" """,
        *(f"ListenAddress {address}" for address in ADDRESSES.values()),
    ]
    for host, address in ADDRESSES.items():
        home = fleet.data_home(host).parent
        home.mkdir()
        variables = {"HOME": home, "EDGEBENCH_HOME": fleet.data_home(host), "EDGEBENCH_LOCK_DIR": home, "PATH": path}
        # The hosts share this machine's few cores.
        variables["OMP_NUM_THREADS"] = 1
        lines += [f"Match LocalAddress {address}", "SetEnv " + " ".join(f'"{k}={v}"' for k, v in variables.items())]
    (folder / "sshd_config").write_text("\n".join(lines) + "\n")
    with background([BIN / "sshd"], "-D", "-f", folder / "sshd_config", "-E", folder / "sshd.log") as server:
        eventually(lambda: server.poll() is not None or accepts(ADDRESSES["c"], fleet.port))
        assert server.poll() is None, server.stderr.read() + (folder / "sshd.log").read_text()
        yield fleet
