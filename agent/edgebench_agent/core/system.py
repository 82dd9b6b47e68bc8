"""The description of a system, as `info --json`, journals and results hold it. What is not known is left out."""

from __future__ import annotations

from typing import Any, Mapping, TypedDict, TypeVar, cast

_Facts = TypeVar("_Facts", bound=Mapping[str, Any])


class _Chip(TypedDict, total=False):
    name: str
    uuid: str
    memory_bytes: int
    compute_capability: str


class Gpu(_Chip, total=False):
    """A GPU as its driver describes it. Its telemetry is labelled with `index`, which is always there."""

    index: int
    cores: int
    power_is_averaged: bool


class Device(_Chip, total=False):
    """Where a runtime can compute. `device` is always there, and is its name in a plan, such as cuda:0."""

    device: str
    sm_count: int | None
    threads: int
    # The label of this chip's telemetry.
    gpu: str


class Jetson(TypedDict, total=False):
    soc: str
    module: str
    l4t: str
    gpu_top_hertz: int


class PowerMode(TypedDict, total=False):
    id: int
    name: str
    gpu_cap_hertz: int
    tpc_mask: int


class SensorStatus(TypedDict, total=False):
    name: str
    up: bool
    reason: str


class System(TypedDict, total=False):
    hostname: str
    model: str
    architecture: str
    cpu: str
    cores: int
    threads: int
    memory_bytes: int
    gpus: list[Gpu]
    driver: str
    driver_cuda: str
    jetson: Jetson
    power_mode: str
    power_modes: list[PowerMode]
    os: str
    kernel: str
    wsl: bool
    # A later journal record takes back what an earlier one said with None.
    torch: str | None
    cuda: str | None
    python: str
    python_path: str
    agent: str
    environment: dict[str, str]
    sensors: list[SensorStatus]
    devices: list[Device]


def known(shape: type[_Facts], /, **facts: object) -> _Facts:
    """One of the shapes above, without the facts that are None."""
    return cast(_Facts, {name: value for name, value in facts.items() if value is not None})


def chip_name(system: Mapping[str, Any]) -> str:
    """Also of a stored result's system, which stays a plain mapping so that decoding drops no unknown fact."""
    module = system.get("jetson", {}).get("module")
    chips = [module] if module else [gpu.get("name") for gpu in system.get("gpus", [])] or [system.get("cpu")]
    return " · ".join(filter(None, chips))
