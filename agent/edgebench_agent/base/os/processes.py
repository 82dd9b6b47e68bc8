"""What another process uses. Only Linux says, and only of this user's processes."""

from __future__ import annotations

import contextlib
import os
import re
import socket
from pathlib import Path
from typing import Sequence
from urllib.parse import urlsplit

from edgebench_agent.base.os.sysroot import matching, text_or_none

_PROC = Path("/proc")
_LISTENING = "0A"
# Among the fields of /proc/N/stat that follow the name.
_PARENT, _MAJOR_FAULTS = 1, 9
# They listen for a server that is somewhere else.
_FORWARDERS = re.compile(r"ssh.*|autossh|socat|docker-proxy|rootless.*|slirp4netns|pasta.*|nginx|caddy|kubectl")


def family_of(process: int) -> list[int]:
    """It and its descendants."""
    parents = {one: int(fields[_PARENT]) for one in _all_processes() if (fields := _status_fields(one))}
    family = [process]
    for member in family:
        family += [child for child, parent in parents.items() if parent == member]
    return family


def resident_bytes(family: Sequence[int], field: str = "VmRSS") -> int | None:
    """With VmHWM, the most that each has had."""
    found = (re.search(rf"{field}:\s+(\d+)", text_or_none(_PROC / f"{member}/status") or "") for member in family)
    return 1024 * sum(int(one[1]) for one in found if one) or None


def forget_peak(family: Sequence[int]) -> None:
    """Starts VmHWM anew from what each has now."""
    for member in family:
        with contextlib.suppress(OSError):
            (_PROC / f"{member}/clear_refs").write_text("5")


def major_faults(family: Sequence[int]) -> int:
    """How often they have waited for a page from disk or swap."""
    return sum(int(fields[_MAJOR_FAULTS]) for fields in map(_status_fields, family) if fields)


def is_this_host(url: str) -> bool:
    """Only this host's own addresses can be bound."""
    with contextlib.suppress(OSError, ValueError):
        family, kind, _, _, address = socket.getaddrinfo(urlsplit(url).hostname, 0, type=socket.SOCK_STREAM)[0]
        with socket.socket(family, kind) as probe:
            probe.bind(address)
        return True
    return False


def listener_of(url: str) -> int | None:
    """The process that serves it here, unless that only passes connections on."""
    process = _owner_of_port(url)
    return None if process is None or _FORWARDERS.fullmatch(_name_of(process)) else process


def is_tunnel(url: str) -> bool:
    process = _owner_of_port(url)
    return process is not None and "ssh" in _name_of(process)


def _all_processes() -> list[int]:
    return [int(path.name) for path in matching(_PROC, "[0-9]*")]


def _status_fields(process: int) -> list[str]:
    return (text_or_none(_PROC / f"{process}/stat") or "").rpartition(")")[2].split()


def _name_of(process: int) -> str:
    return (text_or_none(_PROC / f"{process}/comm") or "").strip()


def _owner_of_port(url: str) -> int | None:
    if not is_this_host(url):
        return None
    address = urlsplit(url)
    port = f":{address.port or (443 if address.scheme == 'https' else 80):04X}"
    sockets = set()
    for table in ("tcp", "tcp6"):
        with contextlib.suppress(OSError):
            rows = map(str.split, (_PROC / "net" / table).read_text().splitlines()[1:])
            sockets |= {f"socket:[{row[9]}]" for row in rows if row[1].endswith(port) and row[3] == _LISTENING}
    for process in _all_processes() if sockets else ():
        for descriptor in matching(_PROC / str(process), "fd/*"):
            with contextlib.suppress(OSError):
                if os.readlink(descriptor) in sockets:
                    return process
    return None
