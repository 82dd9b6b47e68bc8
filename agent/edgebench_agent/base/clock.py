"""The clock that timings and telemetry share. It stands still during a suspend, and ignores the date."""

from __future__ import annotations

import sys
import time

# time.monotonic() has a separate origin in each process on macOS before Python 3.10.
if sys.platform == "darwin":
    _AWAKE, _WITH_SLEEP = time.CLOCK_UPTIME_RAW, time.CLOCK_MONOTONIC_RAW
    _UNADJUSTED = _AWAKE
else:
    _AWAKE, _WITH_SLEEP = time.CLOCK_MONOTONIC, time.CLOCK_BOOTTIME
    _UNADJUSTED = time.CLOCK_MONOTONIC_RAW

# The precision at which a measurement stops, and ten times what NTP adjusts a healthy clock by.
_NOTABLE_DRIFT = 0.005


def now() -> float:
    return time.clock_gettime(_AWAKE)


def suspended_seconds() -> float:
    """How long this device has slept since it started."""
    return time.clock_gettime(_WITH_SLEEP) - now()


class Drift:
    """Holds this clock against the hardware's counter. A time service may speed it up or slow it, as under WSL2."""

    def __init__(self) -> None:
        self._start = _both_clocks()

    def notable_ratio(self) -> float | None:
        """How much faster than the counter it has run since this was made, if that is certain and matters."""
        (start, raw_start, start_doubt), (end, raw_end, end_doubt) = self._start, _both_clocks()
        seconds = raw_end - raw_start
        gained = end - start - seconds
        return gained / seconds if abs(gained) - start_doubt - end_doubt > _NOTABLE_DRIFT * seconds > 0 else None


def _both_clocks() -> tuple[float, float, float]:
    """This clock, the counter, and how far apart they may have been read."""
    before, adjusted, after = time.clock_gettime(_UNADJUSTED), now(), time.clock_gettime(_UNADJUSTED)
    return adjusted, before, after - before + time.clock_getres(_UNADJUSTED)
