"""What the user's ssh would do for a host."""

from __future__ import annotations

import getpass
import os
import re
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import paramiko

from edgebench.inventory.hosts import Address
from edgebench.transport.base import Refused

_DEFAULT_CONNECT_SECONDS = 15.0
_DEFAULTS = {
    "port": ["22"],
    "identityfile": ["~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa"],
    "userknownhostsfile": ["~/.ssh/known_hosts"],
    "globalknownhostsfile": ["/etc/ssh/ssh_known_hosts"],
}


@dataclass(frozen=True)
class SshSettings:
    hostname: str
    port: int
    user: str
    identity_files: list[Path]
    identities_only: bool
    known_hosts_files: list[Path]
    # The name that known_hosts files it under.
    known_as: str
    connect_seconds: float
    proxy_command: str | None


def resolve(address: Address, config_file: Path | None) -> SshSettings:
    options = _ask_openssh(address, config_file) if shutil.which("ssh") else _ask_paramiko(address, config_file)

    def option(name: str) -> str | None:
        value = options.get(name, ["none"])[0]
        return None if value == "none" else value

    hostname, port, user = options["hostname"][0], int(options["port"][0]), options["user"][0]
    tokens = {"%": "%", "h": hostname, "p": str(port), "r": user, "n": address.host, "d": str(Path.home())}

    def expand(text: str) -> str:
        return re.sub("%(.)", lambda token: tokens.get(token[1], token[0]), text)

    proxy_command = option("proxycommand")
    if jumps := option("proxyjump"):
        proxy_command = _jump_command(jumps, hostname, port, config_file)
    elif proxy_command:
        proxy_command = expand(proxy_command)
    known_hosts = [*options["userknownhostsfile"], *options["globalknownhostsfile"]]
    return SshSettings(
        hostname=hostname,
        port=port,
        user=user,
        identity_files=[Path(os.path.expanduser(expand(file))) for file in options.get("identityfile", [])],
        identities_only=option("identitiesonly") == "yes",
        known_hosts_files=[Path(os.path.expanduser(expand(file))) for line in known_hosts for file in _paths(line)],
        known_as=option("hostkeyalias") or (hostname if port == 22 else f"[{hostname}]:{port}"),
        connect_seconds=float(option("connecttimeout") or 0) or _DEFAULT_CONNECT_SECONDS,
        proxy_command=proxy_command,
    )


def _paths(line: str) -> list[str]:
    """ssh prints several paths on a line without quoting those that hold spaces."""
    return re.split(r" (?=[/~%])", line)


def _config_options(config_file: Path | None) -> list[str]:
    return ["-F", str(config_file)] if config_file else []


def _ask_openssh(address: Address, config_file: Path | None) -> dict[str, list[str]]:
    command = ["ssh", "-G", *_config_options(config_file)]
    command += ["-l", address.user] if address.user else []
    command += ["-p", str(address.port)] if address.port else []
    answer = subprocess.run(
        [*command, "--", address.host],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if answer.returncode:
        raise Refused(f"ssh rejects its configuration: {' '.join(answer.stderr.split())}")
    options: dict[str, list[str]] = {}
    for line in answer.stdout.splitlines():
        name, _, value = line.partition(" ")
        options.setdefault(name, []).append(value)
    return {**_DEFAULTS, **options}


def _ask_paramiko(address: Address, config_file: Path | None) -> dict[str, list[str]]:
    path = config_file or Path.home() / ".ssh" / "config"
    try:
        config = paramiko.SSHConfig.from_path(str(path)) if path.exists() else paramiko.SSHConfig()
    except paramiko.SSHException as error:
        raise Refused(f"{path}: {error}. Install OpenSSH's client, which reads more of this format.") from None
    given = {"user": address.user, "port": address.port}
    found = {
        "user": getpass.getuser(),
        **config.lookup(address.host),
        **{k: v for k, v in given.items() if v},
    }
    options = {name: value if isinstance(value, list) else [str(value)] for name, value in found.items() if value}
    return {**_DEFAULTS, **options}


def _jump_command(jumps: str, hostname: str, port: int, config_file: Path | None) -> str:
    """The command that ssh itself uses for ProxyJump."""
    earlier, _, last = jumps.rpartition(",")
    command = [
        "ssh",
        *_config_options(config_file),
        "-o",
        "BatchMode=yes",
        *(["-J", earlier] if earlier else []),
    ]
    return shlex.join([*command, "-W", f"[{hostname}]:{port}", "--", f"ssh://{last}"])
