"""Logs in with the keys that ssh would offer."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from pathlib import Path

import paramiko
from cryptography.exceptions import UnsupportedAlgorithm

from edgebench.transport.base import Refused
from edgebench.transport.ssh_config import SshSettings


def log_in(connection: paramiko.Transport, settings: SshSettings) -> None:
    unusable: list[Path] = []
    with contextlib.closing(paramiko.Agent()) as agent:
        for key in _keys(settings, agent, unusable):
            with contextlib.suppress(paramiko.AuthenticationException):
                connection.auth_publickey(settings.user, key)
            if connection.is_authenticated():
                return
            if not connection.is_active():
                break
    if unusable:
        advice = f"{unusable[0]} needs a passphrase or cannot be read: load it with ssh-add."
    else:
        advice = "Install one with ssh-copy-id, or name the right user as user@host."
    raise Refused(f"it accepts none of your keys for the user {settings.user}. {advice}")


def _keys(settings: SshSettings, agent: paramiko.Agent, unusable: list[Path]) -> Iterator[paramiko.PKey]:
    """The configured identities first, because a server hangs up after a few wrong keys."""
    in_agent = {key.get_base64(): key for key in agent.get_keys()}
    for file in settings.identity_files:
        if held := in_agent.pop(_public_key(file), None):
            yield held
        elif file.is_file():
            try:
                yield paramiko.PKey.from_path(file)
            except (
                OSError,
                TypeError,
                ValueError,
                UnsupportedAlgorithm,
                paramiko.SSHException,
                paramiko.pkey.UnknownKeyType,
            ):
                unusable.append(file)
    if not settings.identities_only:
        yield from in_agent.values()


def _public_key(identity: Path) -> str:
    try:
        return (identity if identity.suffix == ".pub" else Path(f"{identity}.pub")).read_text().split()[1]
    except (OSError, ValueError, IndexError):
        return ""
