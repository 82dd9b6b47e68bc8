"""Where a server listens."""

from __future__ import annotations

import re

from edgebench_agent.base.errors import InputError, quoted

DEFAULT_LISTEN = "127.0.0.1:19400"


def parse_listen(listen: str) -> tuple[str, int]:
    """A port alone stays on loopback."""
    match = re.fullmatch(r"(?:(?:\[([\w:.%]+)\]|([\w.-]*)):)?(\d{1,5})", listen, re.ASCII)
    if not match or int(match[3]) > 65535:
        raise InputError(f"--listen {quoted(listen)} is not an address. Write it like 127.0.0.1:19400 or [::1]:19400.")
    return match[1] or match[2] or "127.0.0.1", int(match[3])


def format_listen(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
