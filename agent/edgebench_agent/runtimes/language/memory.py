"""Refuses a model that would only make the device swap."""

from __future__ import annotations

from edgebench_agent.base.os.memory import total_bytes
from edgebench_agent.base.os.sysroot import sysroot
from edgebench_agent.base.units import format_bytes
from edgebench_agent.core.task import Skip
from edgebench_agent.runtimes.language.engine import Settings
from edgebench_agent.runtimes.language.sizes import ModelSizes


def require_room(sizes: ModelSizes | None, settings: Settings) -> None:
    """For a model that lives in the host's memory."""
    total = total_bytes(sysroot())
    if sizes and total:
        cache = settings.concurrency * sizes.cache_bytes(settings.context)
        if sizes.read_bytes + cache > total:
            raise Skip(
                f"the model will not fit: it needs {format_bytes(sizes.read_bytes)} for weights and "
                f"{format_bytes(cache)} for its KV cache, and the device has {format_bytes(total)} in all. "
                "Lower 'context' or 'concurrency', or quantize it further."
            )
