"""What reading the prompt costs, and what each new token does."""

from __future__ import annotations

from edgebench_agent.core.result import CaseResult, Energy

_WIDEST_FIRST = ("module", "gpu", "cpu")


def widest_energy(case: CaseResult) -> Energy | None:
    """The scope that covers most of what did the work."""
    is_on_cpu = case.metrics.get("gpu_layers_ratio") == 0
    scopes = [scope for scope in _WIDEST_FIRST if not (is_on_cpu and scope == "gpu")]
    return next((energy for scope in scopes for energy in case.energy if energy.scope == scope), None)
