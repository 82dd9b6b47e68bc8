"""What the planner and the supervisor know of a runtime, without importing it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Callable

from edgebench_agent.core.system import System


@dataclass(frozen=True)
class Runtime:
    """The worker's side of it is the module `backend` of its folder, which is a `BackendModule`."""

    # Also the key of its version in a system's description.
    name: str
    # The import name of its folder.
    package: str
    # Without them, its cases run on the device `host`.
    has_devices: bool = True
    # A rough allowance for starting a worker, for the expected time of a plan.
    start_seconds: float = 0.0
    # A file in the Python package that it needs, as `package/file`, and what that file's text says of the build.
    # With these, the best of a device's Pythons is found without importing the runtime in each.
    version_file: str | None = None
    read_build: Callable[[str], System] = lambda source: {}
    # Why this build will not see the system's GPU, as far as the versions tell.
    gpu_obstacle: Callable[[System], str | None] = lambda system: None
    # Why it probably cannot compute on that GPU. Only trying it will tell.
    gpu_doubt: Callable[[System], str | None] = lambda system: None
    # Why it does not offer a device that the system does have. That fails a case, where mere absence skips it.
    device_fault: Callable[[System, str], str | None] = lambda system, device: None
