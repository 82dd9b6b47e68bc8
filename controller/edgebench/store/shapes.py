"""The shapes that the controller relies on, in what a device or a file may send. Unknown fields pass."""

from __future__ import annotations

from datetime import datetime
from typing import Annotated, Any, Literal, TypedDict

import msgspec

# Wide enough for any measurement, and narrow enough that no product or ratio of a few overflows.
Number = Annotated[float, msgspec.Meta(ge=-1e30, le=1e30)]
Amount = Annotated[float, msgspec.Meta(ge=0, le=1e30)]
Positive = Annotated[float, msgspec.Meta(ge=1e-15, le=1e30)]
Count = Annotated[int, msgspec.Meta(ge=0, le=2**62)]
Name = Annotated[str, msgspec.Meta(max_length=1000)]
Text = Annotated[str, msgspec.Meta(max_length=100_000)]
Timestamp = Annotated[datetime, msgspec.Meta(tz=True)]
HostStatus = Literal["ok", "failed", "unreachable", "running", "lost", "cancelled"]
CaseStatus = Literal["ok", "skipped", "failed", "partial", "pending"]


class _Chip(TypedDict, total=False):
    name: Name
    compute_capability: Annotated[str, msgspec.Meta(pattern=r"^[0-9]{1,3}\.[0-9]{1,3}$")]
    memory_bytes: Count
    cores: Count
    sm_count: Count | None
    threads: Count
    gpu: Name


class Gpu(_Chip):
    index: Count


class Device(_Chip):
    device: Name


class Jetson(TypedDict, total=False):
    module: Name
    soc: Name
    l4t: Name
    gpu_top_hertz: Positive


class _Mode(TypedDict, total=False):
    gpu_cap_hertz: Count
    tpc_mask: Count


class PowerMode(_Mode):
    name: Name


class _Sensor(TypedDict, total=False):
    reason: Text


class Sensor(_Sensor):
    name: Name
    up: bool


class System(TypedDict, total=False):
    hostname: Name
    model: Name
    architecture: Name
    os: Name
    kernel: Name
    cpu: Name
    cores: Count
    threads: Count
    memory_bytes: Count
    driver: Name
    driver_cuda: Name
    python: Name
    python_path: Text
    agent: Name
    torch: Name | None
    cuda: Name | None
    power_mode: Name
    power_modes: list[PowerMode]
    jetson: Jetson
    gpus: Annotated[list[Gpu], msgspec.Meta(max_length=256)]
    devices: Annotated[list[Device], msgspec.Meta(max_length=256)]
    sensors: list[Sensor]
    environment: dict[Name, Text]


class Params(TypedDict, total=False):
    """The settings that any workload may have. `check_parameters` sees to each one's own."""

    sustain: Positive
    power_mode: Name


class Details(TypedDict, total=False):
    arithmetic: Name
    bound: Name
    item: Name
    kernel: Text
    stop: Name
    timer: Name
    threads: Count
    first_throttle_reason: Name
    discarded_rounds: Count


def checked(value: Any, shape: Any) -> None:
    try:
        msgspec.convert(value, shape)
    except msgspec.ValidationError as error:
        raise ValueError(str(error)[:200]) from None
