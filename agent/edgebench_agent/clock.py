"""The clock that timings and telemetry share."""

import time


def now() -> float:
    # time.monotonic() has a separate origin in each process on macOS before Python 3.10.
    return time.clock_gettime(time.CLOCK_MONOTONIC)
