"""From the device that a plan asks for to the devices that torch has."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Iterator, Mapping, Sequence

from edgebench_agent.core.case import HOST_DEVICE, Case
from edgebench_agent.devices.nvidia.cuda_support import why_no_cuda


@dataclass(frozen=True)
class Placed:
    case: Case
    # The status and reason of a case that cannot be tried.
    refusal: tuple[str, str] | None = None


def link_telemetry(devices: Sequence[dict[str, Any]], gpus: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """Gives each device its telemetry's `gpu` label. CUDA and NVML number GPUs differently, so go by UUID."""
    by_uuid = {gpu["uuid"]: gpu["index"] for gpu in gpus if "uuid" in gpu}
    is_the_only_gpu = len(gpus) == 1 and sum(device["device"] != "cpu" for device in devices) == 1
    linked = []
    for device in devices:
        index = by_uuid.get(device.get("uuid"), gpus[0]["index"] if is_the_only_gpu else None)
        if index is None or device["device"] == "cpu":
            linked.append(device)
        elif device["device"] == "mps":
            # torch says nothing of an Apple GPU.
            linked.append({**device, "gpu": str(index), "name": gpus[0]["name"], "sm_count": gpus[0].get("cores")})
        else:
            linked.append({**device, "gpu": str(index)})
    return linked


def place_cases(cases: Sequence[Case], system: Mapping[str, Any], torch_problem: str | None) -> list[Placed]:
    placed: dict[tuple[str, str], Placed] = {}
    for case in cases:
        for one in _place(case, system, torch_problem):
            placed.setdefault((one.case.id, one.case.device), one)
    return list(placed.values())


def _place(case: Case, system: Mapping[str, Any], torch_problem: str | None) -> Iterator[Placed]:
    if case.device == HOST_DEVICE:
        yield Placed(case)
        return
    if torch_problem:
        yield Placed(case, ("failed", torch_problem))
        return
    # The worker lists them best first, with the CPU last.
    present = [device["device"] for device in system["devices"]]
    wanted = {"auto": present[:1], "all": present, "gpus": present[:-1], "cuda": ["cuda:0"]}
    for device in wanted.get(case.device, [case.device]):
        refusal = None
        if device not in present:
            fault = why_no_cuda(system) if device.startswith("cuda") else None
            absence = f"this host has no {device}. It has: {', '.join(present)}."
            refusal = ("failed", fault) if fault else ("skipped", absence)
        yield Placed(replace(case, device=device), refusal)
