"""What the user's ssh would do for a host."""

import getpass
import os
import re
import shlex
import shutil
import socket
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

import paramiko

from edgebench.inventory.hosts import Address, parse_address
from edgebench.transport.base import SILENCE_SECONDS, Refused
from edgebench_agent.base.errors import InputError

_DEFAULT_CONNECT_SECONDS = 15.0
# The agent speaks every second.
_SHORTEST_SILENCE_SECONDS = 5.0
_DEFAULTS = {
    "port": ["22"],
    "identityfile": ["~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa"],
    "userknownhostsfile": ["~/.ssh/known_hosts"],
    "globalknownhostsfile": ["/etc/ssh/ssh_known_hosts"],
    "identityagent": ["SSH_AUTH_SOCK"],
    "serveralivecountmax": ["3"],
}
_METHODS = {
    "publickey": "pubkeyauthentication",
    "password": "passwordauthentication",
    "keyboard-interactive": "kbdinteractiveauthentication",
}
_YES, _NO = ("yes", "true"), ("no", "false", "off")


@dataclass(frozen=True)
class SshSettings:
    hostname: str
    port: int
    user: str
    methods: list[str]
    batch_mode: bool
    identity_files: list[Path]
    certificate_files: list[Path]
    identities_only: bool
    agent_socket: str | None
    user_known_hosts_files: list[Path]
    global_known_hosts_files: list[Path]
    revoked_keys_file: Path | None
    hash_known_hosts: bool
    # For a key that is not known: ask, accept-new or yes, which refuses it.
    host_key_checking: str
    # The name that known_hosts files it under, and the one that its certificate must hold.
    known_as: str
    principal: str
    connect_seconds: float
    silence_seconds: float
    proxy_command: str | None
    jump: Address | None
    # For the user to try.
    ssh_command: str


def resolve(address: Address, config_file: Path | None) -> SshSettings:
    arguments = _ssh_arguments(address, config_file)
    found = _ask_openssh(arguments, address) if shutil.which("ssh") else _ask_paramiko(address, config_file)
    options = {**_DEFAULTS, **found}

    def option(name: str) -> str:
        value = options.get(name, [""])[0]
        return "" if value == "none" else value

    hostname, port, user, alias = option("hostname"), int(option("port")), option("user"), option("hostkeyalias")
    local = socket.gethostname()
    tokens = {"%": "%", "h": hostname, "p": str(port), "r": user, "n": address.host, "k": alias or address.host}
    tokens |= {"d": str(Path.home()), "u": getpass.getuser(), "i": str(os.getuid()), "l": local}
    tokens["L"] = local.partition(".")[0]

    def expand(text: str) -> str:
        return re.sub("%(.)", lambda token: tokens.get(token[1], token[0]), text)

    def paths(name: str) -> list[Path]:
        # ssh prints several paths on a line without quoting those that hold spaces.
        written = [one for line in options.get(name, []) for one in re.split(r" (?=[/~%])", line) if one != "none"]
        return [Path(os.path.expandvars(os.path.expanduser(expand(one)))) for one in written]

    agent = option("identityagent")
    preferred = option("preferredauthentications").split(",") if option("preferredauthentications") else _METHODS
    checking = option("stricthostkeychecking").lower() or "ask"
    alive_seconds = float(option("serveraliveinterval") or 0) * float(option("serveralivecountmax"))
    return SshSettings(
        hostname=hostname,
        port=port,
        user=user,
        methods=[method for method, switch in _METHODS.items() if method in preferred and option(switch) not in _NO],
        batch_mode=option("batchmode") in _YES,
        identity_files=paths("identityfile"),
        certificate_files=paths("certificatefile"),
        identities_only=option("identitiesonly") in _YES,
        agent_socket=os.environ.get(agent) if agent == "SSH_AUTH_SOCK" else agent and str(paths("identityagent")[0]),
        user_known_hosts_files=paths("userknownhostsfile"),
        global_known_hosts_files=paths("globalknownhostsfile"),
        revoked_keys_file=next(iter(paths("revokedhostkeys")), None),
        hash_known_hosts=option("hashknownhosts") in _YES,
        host_key_checking="accept-new" if checking in _NO else "yes" if checking in _YES else checking,
        known_as=alias or (hostname if port == 22 else f"[{hostname}]:{port}"),
        principal=alias or hostname,
        connect_seconds=float(option("connecttimeout") or 0) or _DEFAULT_CONNECT_SECONDS,
        silence_seconds=max(alive_seconds, _SHORTEST_SILENCE_SECONDS) if alive_seconds else SILENCE_SECONDS,
        proxy_command=expand(option("proxycommand")) or None,
        jump=_last_jump(expand(option("proxyjump"))),
        ssh_command=shlex.join(["ssh", *arguments, address.host]),
    )


def _last_jump(chain: str) -> Address | None:
    """As in ssh, the last jump host is itself reached through those before it."""
    if not chain:
        return None
    earlier, _, last = chain.rpartition(",")
    try:
        return replace(parse_address(last.removeprefix("ssh://")), options=("-J", earlier) if earlier else ())
    except InputError as error:
        raise Refused(f"ProxyJump: {error}") from None


def _ssh_arguments(address: Address, config_file: Path | None) -> list[str]:
    given = {"-F": config_file, "-l": address.user, "-p": address.port}
    return [*(word for flag, value in given.items() if value for word in (flag, str(value))), *address.options]


def _ask_openssh(arguments: list[str], address: Address) -> dict[str, list[str]]:
    answer = subprocess.run(
        ["ssh", "-G", *arguments, "--", address.host],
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
    return options


def _ask_paramiko(address: Address, config_file: Path | None) -> dict[str, list[str]]:
    path, advice = config_file or Path.home() / ".ssh" / "config", "Install OpenSSH's client, which reads that."
    given: dict[str, object] = {"user": address.user, "port": address.port}
    for flag, value in zip(address.options[::2], address.options[1::2], strict=False):
        if flag not in ("-J", "-i"):
            raise Refused(f"without ssh, the option {flag} cannot be used. {advice}")
        given["proxyjump" if flag == "-J" else "identityfile"] = value
    text = path.read_text(errors="replace") if path.exists() else ""
    if re.search(r"^\s*include\b", text, re.I | re.M):
        raise Refused(f"{path} has an Include line, which paramiko would ignore. {advice}")
    try:
        configured = paramiko.SSHConfig.from_text(re.sub(r"\s+#.*", "", text)).lookup(address.host)
    except (paramiko.SSHException, ImportError) as error:
        raise Refused(f"{path}: {error}. {advice}") from None
    found = {"user": getpass.getuser(), **configured, **{name: value for name, value in given.items() if value}}
    return {name: value if isinstance(value, list) else [str(value)] for name, value in found.items() if value}
