"""What reading the prompt costs, and what each new token does."""

from __future__ import annotations

from dataclasses import replace

from edgebench_agent.core.result import CaseResult, Energy

_WIDEST_FIRST = ("module", "gpu", "cpu")
# A smaller difference of two measurements would be mostly their error.
_LEAST_SHARE = 0.2


def widest_energy(case: CaseResult) -> Energy | None:
    """The scope that covers most of what did the work."""
    is_on_cpu = case.metrics.get("gpu_layers_ratio") == 0
    scopes = [scope for scope in _WIDEST_FIRST if not (is_on_cpu and scope == "gpu")]
    return next((energy for scope in scopes for energy in case.energy if energy.scope == scope), None)


def split_energy(case: CaseResult) -> CaseResult:
    """Prefill is a request for one token, measured alone. Decode is what the further tokens add to that."""
    case = replace(case, energy=list(map(_with_decode, case.energy)))
    energy = widest_energy(case)
    if not (energy and energy.parts):
        return case
    requests, prompt = case.params["concurrency"], case.metrics.get("prompt_tokens_used", 0)
    tokens = {
        "prefill": requests * (prompt - case.metrics.get("cached_tokens", 0)),
        "decode": case.metrics["items"] - requests,
    }
    each = {
        f"{part}_joules_per_token": joules / tokens[part] for part, joules in energy.parts.items() if tokens[part] > 0
    }
    return replace(case.with_metrics(**each), details={**case.details, "energy_scope": energy.scope})


def _with_decode(energy: Energy) -> Energy:
    if not energy.parts:
        return energy
    rest = energy.joules - energy.parts["prefill"]
    return replace(energy, parts={**energy.parts, "decode": rest}) if rest >= _LEAST_SHARE * energy.joules else energy
