"""Checks a host's key against known_hosts files, which it never writes.

paramiko's own reader raises on a file with any @ line in it, and knows no wildcards.
"""

from __future__ import annotations

import base64
import contextlib
import hmac
import re
from collections.abc import Iterator
from dataclasses import dataclass

import paramiko

from edgebench.transport.base import Refused
from edgebench.transport.ssh_config import SshSettings


@dataclass(frozen=True)
class KnownKey:
    place: str
    marker: str
    key_type: str
    key_base64: str


def known_keys(settings: SshSettings) -> list[KnownKey]:
    keys = list(_lines_for(settings.known_as, settings))
    # As in OpenSSH, a host on another port may be filed under its bare name.
    if settings.known_as.startswith("[") and not any(not key.marker for key in keys):
        keys += _lines_for(settings.hostname, settings)
    return keys


def verify(offered: paramiko.PKey, known: list[KnownKey], settings: SshSettings, ssh_command: str) -> None:
    same = [key for key in known if key.key_base64 == offered.get_base64()]
    trusted = [key for key in known if not key.marker]
    described = f"{offered.get_name()} {offered.fingerprint}"
    if revoked := next((key for key in same if key.marker == "@revoked"), None):
        raise Refused(f"its host key is revoked in {revoked.place}. Give the host a new key.")
    if any(not key.marker for key in same):
        return
    if trusted:
        raise Refused(
            f"its host key has changed: it offers {described}, which is not the key in {trusted[0].place}. "
            "Someone may be listening in. If the host was reinstalled, remove the old key with "
            f"ssh-keygen -R '{settings.known_as}', and connect once with ssh."
        )
    if any(key.marker == "@cert-authority" for key in known):
        raise Refused(
            "it is trusted only through a certificate authority, which paramiko cannot check. "
            "Add its own key to known_hosts."
        )
    raise Refused(f"its host key ({described}) is not in known_hosts. Check and accept it once with: {ssh_command}")


def _lines_for(name: str, settings: SshSettings) -> Iterator[KnownKey]:
    for file in settings.known_hosts_files:
        with contextlib.suppress(OSError):
            for number, line in enumerate(file.read_text(errors="replace").splitlines(), 1):
                fields = line.split()
                marker = fields.pop(0) if line.lstrip().startswith("@") else ""
                if len(fields) >= 3 and not fields[0].startswith("#") and _matches(fields[0], name.lower()):
                    yield KnownKey(f"{file}:{number}", marker, fields[1], fields[2])


def _matches(patterns: str, name: str) -> bool:
    if patterns.startswith("|1|"):
        try:
            salt, digest = map(base64.b64decode, patterns[3:].split("|"))
        except ValueError:
            return False
        return hmac.digest(salt, name.encode(), "sha1") == digest
    matched = [
        pattern
        for pattern in patterns.lower().split(",")
        if re.fullmatch(re.escape(pattern.lstrip("!")).replace(r"\*", ".*").replace(r"\?", "."), name)
    ]
    return bool(matched) and not any(pattern.startswith("!") for pattern in matched)
