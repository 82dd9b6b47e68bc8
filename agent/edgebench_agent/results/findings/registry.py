"""The rules for any workload. Each gives its evidence and a next step, and stays quiet about a healthy case."""

from __future__ import annotations

from edgebench_agent.core.evidence import Evidence
from edgebench_agent.core.result import Finding
from edgebench_agent.devices.registry import MAKERS
from edgebench_agent.results.findings import (
    above_peak,
    battery,
    busy,
    launch_bound,
    no_cuda,
    noise,
    power_cap,
    quiet_profile,
    thermal,
)
from edgebench_agent.workloads.registry import workload_named

RULES = (
    above_peak.find,
    no_cuda.find,
    *(rule for maker in MAKERS for rule in maker.setup_rules),
    battery.find,
    quiet_profile.find,
    busy.find,
    thermal.find,
    power_cap.find,
    *(rule for maker in MAKERS for rule in maker.clock_rules),
    launch_bound.find,
    noise.find,
)


def findings_for(evidence: Evidence) -> list[Finding]:
    if evidence.case.seconds is None:
        return []
    rules = (*workload_named(evidence.case.workload).findings, *RULES)
    return [finding for rule in rules if (finding := rule(evidence))]
