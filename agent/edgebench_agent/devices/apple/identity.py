"""Apple silicon's GPU, as the I/O Registry describes it."""

from __future__ import annotations

import re
from typing import Any

from edgebench_agent.base.os.programs import find_program, output_of


def is_mac() -> bool:
    return find_program("ioreg") is not None


def accelerator_listing() -> str:
    return output_of("ioreg", "-r", "-d", "1", "-w", "0", "-c", "IOAccelerator")


def number_in(listing: str, key: str) -> int | None:
    found = re.search(rf'"{re.escape(key)}" ?= ?(\d+)', listing)
    return int(found[1]) if found else None


def apple_gpus(listing: str) -> list[dict[str, Any]]:
    model = re.search(r'"model" = "([^"]+)"', listing)
    cores = number_in(listing, "gpu-core-count")
    return [{"index": 0, "name": model[1], **({"cores": cores} if cores else {})}] if model else []
