"""All that the rest of the agent needs from a maker's folder."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable, Mapping, Sequence

from edgebench_agent.base.errors import EdgebenchError
from edgebench_agent.core.case import PowerSetting
from edgebench_agent.core.evidence import Evidence
from edgebench_agent.core.result import Finding
from edgebench_agent.core.system import Gpu, System
from edgebench_agent.devices.peaks import KnownDevice
from edgebench_agent.devices.sensors.sensor import Source


class PowerError(EdgebenchError):
    """A change was tried and did not work."""


class PowerRefused(PowerError):
    """This device cannot take the setting."""


@dataclass(frozen=True)
class PowerControl:
    """Each takes the sysroot. `put_back` undoes all that `apply` changed, even if that failed or was killed."""

    apply: Callable[[PowerSetting, Path], None]
    put_back: Callable[[Path], None]


@dataclass(frozen=True)
class Maker:
    name: str
    # Whether to look for its hardware under this sysroot, and what it then adds to the system's description.
    applies: Callable[[Path], bool]
    describe: Callable[[Path], System]
    sources: Sequence[Source]
    # Read by the live view alone, so they cost a run nothing and may have a label for each process.
    live_sources: Sequence[Source] = ()
    # It builds the whole computer, which is then no PC.
    is_whole_device: bool = False
    peaks: Path | None = None
    # The rows that one of its GPUs may be. A system that is described under the maker's name is asked about whole.
    own_devices: Callable[[System, Gpu], list[KnownDevice]] | None = None
    power: PowerControl | None = None
    # Power rails that feed the GPU together with something else.
    shared_gpu_rails: Sequence[str] = ()
    # Findings on how the device was set up, and on what held its clocks back.
    setup_rules: Sequence[Callable[[Evidence], Finding | None]] = ()
    clock_rules: Sequence[Callable[[Evidence], Finding | None]] = ()
    # What a capture keeps of a private file, by its path.
    capture_filters: Mapping[str, Callable[[bytes], bytes]] = field(default_factory=dict)
