"""Installs or removes the agent for a controller."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from edgebench_agent.service.files import PasswordNeeded
from edgebench_agent.service.install import InstallOptions, install, uninstall


def answer(options: dict[str, Any] | None, sudo_password: str | None) -> dict[str, Any]:
    try:
        return asdict(
            uninstall(sudo_password) if options is None else install(InstallOptions(**options), sudo_password)
        )
    except PasswordNeeded as error:
        return {"password_needed": str(error)}
