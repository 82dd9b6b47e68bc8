"""The clock that timings and telemetry share. It stands still during a suspend, and ignores the date."""

import sys
import time

# time.monotonic() has a separate origin in each process on macOS before Python 3.10.
if sys.platform == "darwin":
    _AWAKE, _WITH_SLEEP = time.CLOCK_UPTIME_RAW, time.CLOCK_MONOTONIC_RAW
else:
    _AWAKE, _WITH_SLEEP = time.CLOCK_MONOTONIC, time.CLOCK_BOOTTIME


def now() -> float:
    return time.clock_gettime(_AWAKE)


def suspended_seconds() -> float:
    """How long this device has slept since it started."""
    return time.clock_gettime(_WITH_SLEEP) - now()
