"""logind may be set to end all that a login has started, detached or not."""

from __future__ import annotations

import functools
import os
import re

from edgebench_agent.base.os.programs import find_program, output_of

_LOGIND = ("org.freedesktop.login1", "/org/freedesktop/login1", "org.freedesktop.login1.Manager")


def logout_kills_runs() -> bool:
    """By logind's own rule."""
    if "XDG_SESSION_ID" not in os.environ:
        return False
    settings = output_of("busctl", "get-property", *_LOGIND, "KillUserProcesses", "KillOnlyUsers", "KillExcludeUsers")
    kills, only, excluded, *_ = *settings.splitlines(), "", "", ""
    only_users, excluded_users = (re.findall(r'"(.*?)"', line) for line in (only, excluded))
    if _user() in (excluded_users or ["root"]):
        return False
    return _user() in only_users if only_users else kills == "b true"


@functools.lru_cache(maxsize=None)
def own_scope() -> list[str] | None:
    """What to put before a command for it to outlive the login. None if that cannot be had.

    It closes its standard output once it has left the login, and the command writes to its standard error instead.
    """
    if not logout_kills_runs():
        return []
    # Without lingering, the user's own manager ends with the last session too.
    if not _lingers():
        output_of("loginctl", "--no-ask-password", "enable-linger")
        if not _lingers():
            return None
    command = [find_program("systemd-run") or "systemd-run", "--user", "--scope", "--quiet", "--"]
    if output_of(*command, "echo", "works").strip() != "works":
        return None
    return [*command, "sh", "-c", 'exec "$@" >&2', "edgebench"]


def logout_advice() -> str:
    return (
        "Logging out ends this user's processes there (logind's KillUserProcesses). "
        f"Run 'sudo loginctl enable-linger {_user()}' there, or stay connected to the run's end."
    )


def _lingers() -> bool:
    return output_of("loginctl", "show-user", _user(), "--property=Linger").strip() == "Linger=yes"


def _user() -> str:
    return os.environ.get("USER") or os.environ.get("LOGNAME", "")
