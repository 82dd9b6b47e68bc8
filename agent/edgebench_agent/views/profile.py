"""What a profiled program did."""

from __future__ import annotations

from typing import Iterator

from edgebench_agent.base.credentials import mask_credentials
from edgebench_agent.base.units import format_bytes, format_seconds, with_prefix
from edgebench_agent.core import names
from edgebench_agent.core.document import Column
from edgebench_agent.core.result import CaseResult, own_view, select
from edgebench_agent.views.device import render_summaries
from edgebench_agent.views.text import paragraph, table

_SHOWN = (
    *(names.GPU_UTILIZATION, names.GPU_CLOCK, names.GPU_MEMORY_USED, names.GPU_POWER, names.MODULE_POWER),
    *(names.CPU_UTILIZATION, names.CPU_CLOCK, names.MEMORY_USED, names.TEMPERATURE),
)


def render_profile(case: CaseResult) -> str:
    case = own_view(case)
    parts = [table((Column(""), Column("")), list(_facts(case)))]
    if shown := [one for name in _SHOWN for one in select(case.telemetry, name)]:
        parts.append(render_summaries(shown))
    if case.findings:
        parts.append("\n".join(paragraph(f"! {finding.message}", hang="  ") for finding in case.findings))
    return "\n\n".join(parts)


def _facts(case: CaseResult) -> Iterator[tuple[str, str]]:
    assert case.seconds
    yield "Program", mask_credentials(case.params["run"]) + (f" ({case.reason})" if case.reason else "")
    yield (
        "Time",
        f"{format_seconds(case.seconds.median)}, and {format_seconds(case.metrics['cpu_seconds'])} of CPU time",
    )
    if "peak_memory_bytes" in case.metrics:
        yield "Peak memory", f"{format_bytes(case.metrics['peak_memory_bytes'])}, in its largest process"
    for energy in case.energy:
        yield f"Energy, {energy.scope}", f"{with_prefix(energy.joules, 'J')}, at {with_prefix(energy.watts, 'W')}"
    if why := case.details.get("no_energy"):
        yield "No energy", why
    if reasons := select(case.telemetry, names.THROTTLED):
        shares = [f"{one.labels['reason']} for {max(one.mean, 0.01):.0%} of the time" for one in reasons if one.max]
        yield "Throttled", ", ".join(shares) or "never"
