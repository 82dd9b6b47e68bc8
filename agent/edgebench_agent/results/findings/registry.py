"""The rules for any workload. Each gives its evidence and a next step, and stays quiet about a healthy case."""

from __future__ import annotations

from edgebench_agent.core.evidence import Evidence
from edgebench_agent.core.result import Finding
from edgebench_agent.devices.registry import MAKERS
from edgebench_agent.results.findings import figures, surroundings, throttling
from edgebench_agent.results.findings.profiled import with_verdict
from edgebench_agent.workloads.registry import workload_named

RULES = (
    figures.above_peak,
    surroundings.torch_without_cuda,
    *(rule for maker in MAKERS for rule in maker.setup_rules),
    surroundings.on_battery,
    surroundings.quiet_profile,
    surroundings.drifting_clock,
    surroundings.busy,
    throttling.by_heat,
    throttling.by_power_cap,
    throttling.dipped,
    *(rule for maker in MAKERS for rule in maker.clock_rules),
    figures.launch_bound,
    figures.too_noisy,
)


def findings_for(evidence: Evidence) -> list[Finding]:
    if evidence.case.seconds is None:
        return []
    rules = (*workload_named(evidence.case.workload).findings, *RULES)
    return with_verdict(evidence, [finding for rule in rules if (finding := rule(evidence))])
