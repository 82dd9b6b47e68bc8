"""A helper that prints the GPU's power and clock from IOReport, a private library that any release may change."""

from __future__ import annotations

import ctypes
import plistlib
import struct
import sys
import time
from ctypes import c_bool, c_char_p, c_int32, c_int64, c_long, c_uint32, c_uint64, c_void_p
from typing import Any, Iterator, Sequence

from edgebench_agent.base.os.programs import output_of
from edgebench_agent.core import names
from edgebench_agent.core.reading import Reading, reading
from edgebench_agent.devices.apple.helpers import IOREPORT_SECONDS, print_readings

_BUSY_SHARE = 0.1
_UTF8 = 0x08000100
_JOULES = {"mJ": 1e-3, "uJ": 1e-6, "nJ": 1e-9}
_RESTING_STATES = ("OFF", "IDLE", "DOWN")
_REF = c_void_p
# The result, then the arguments. Core Foundation's functions are reached through IOReport, which links it.
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "CFStringCreateWithCString": (_REF, _REF, c_char_p, c_uint32),
    "CFStringGetCString": (c_bool, _REF, c_char_p, c_long, c_uint32),
    "CFDictionaryGetValue": (_REF, _REF, _REF),
    "CFArrayGetCount": (c_long, _REF),
    "CFArrayGetValueAtIndex": (_REF, _REF, c_long),
    "CFRelease": (None, _REF),
    "IOReportCopyChannelsInGroup": (_REF, _REF, _REF, c_uint64, c_uint64, c_uint64),
    "IOReportMergeChannels": (None, _REF, _REF, _REF),
    "IOReportCreateSubscription": (_REF, _REF, _REF, _REF, c_uint64, _REF),
    "IOReportCreateSamples": (_REF, _REF, _REF, _REF),
    "IOReportCreateSamplesDelta": (_REF, _REF, _REF, _REF),
    "IOReportChannelGetChannelName": (_REF, _REF),
    "IOReportChannelGetUnitLabel": (_REF, _REF),
    "IOReportSimpleGetIntegerValue": (c_int64, _REF, c_int32),
    "IOReportStateGetCount": (c_int32, _REF),
    "IOReportStateGetNameForIndex": (_REF, _REF, c_int32),
    "IOReportStateGetResidency": (c_int64, _REF, c_int32),
}


class Subscription:
    def __init__(self, library: ctypes.CDLL, clocks_hertz: Sequence[int]) -> None:
        for name, (result, *arguments) in _SIGNATURES.items():
            getattr(library, name).restype, getattr(library, name).argtypes = result, arguments
        self._library, self._clocks_hertz = library, clocks_hertz
        self._channels_key = self._string("IOReportChannels")
        energy = library.IOReportCopyChannelsInGroup(self._string("Energy Model"), None, 0, 0, 0)
        states = library.IOReportCopyChannelsInGroup(
            self._string("GPU Stats"), self._string("GPU Performance States"), 0, 0, 0
        )
        if energy and states:
            library.IOReportMergeChannels(energy, states, None)
        self._channels = c_void_p()
        wanted = energy or states
        self._subscription = wanted and library.IOReportCreateSubscription(
            None, wanted, ctypes.byref(self._channels), 0, None
        )
        if not self._subscription:
            raise OSError("it has no GPU channels")
        self._previous = self._sample()
        self._was_busy = self._is_batched = False

    def since_last(self) -> list[Reading]:
        library, (earlier, then) = self._library, self._previous
        later, now = self._previous = self._sample()
        delta = library.IOReportCreateSamplesDelta(earlier, later, None)
        channels = library.CFDictionaryGetValue(delta, self._channels_key)
        readings = [
            one
            for index in range(library.CFArrayGetCount(channels))
            for one in self._readings(library.CFArrayGetValueAtIndex(channels, index), now - then)
        ]
        library.CFRelease(earlier)
        library.CFRelease(delta)
        # Work that took no energy means that energy is published in batches, which would read as zeros and spikes.
        self._is_batched |= self._was_busy and any(one.name == names.GPU_POWER and not one.value for one in readings)
        return [one for one in readings if not (self._is_batched and one.name == names.GPU_POWER)]

    def _readings(self, channel: int, seconds: float) -> Iterator[Reading]:
        library = self._library
        name = self._text(library.IOReportChannelGetChannelName(channel))
        if name == "GPU Energy" and (unit := _JOULES.get(self._text(library.IOReportChannelGetUnitLabel(channel)))):
            yield reading(
                names.GPU_POWER, round(library.IOReportSimpleGetIntegerValue(channel, 0) * unit / seconds, 3), gpu="0"
            )
        elif name == "GPUPH":
            times = [
                library.IOReportStateGetResidency(channel, state)
                for state in range(library.IOReportStateGetCount(channel))
                if self._text(library.IOReportStateGetNameForIndex(channel, state)) not in _RESTING_STATES
            ]
            states = range(library.IOReportStateGetCount(channel))
            total = sum(library.IOReportStateGetResidency(channel, state) for state in states)
            self._was_busy = sum(times) > _BUSY_SHARE * total
            # The mean while at work. Time in a state whose clock is not known would make it a guess.
            if any(times) and not any(times[len(self._clocks_hertz) :]):
                hertz = sum(spent * clock for spent, clock in zip(times, self._clocks_hertz)) / sum(times)
                yield reading(names.GPU_CLOCK, round(hertz), gpu="0", domain="sm")

    def _sample(self) -> tuple[int, float]:
        return self._library.IOReportCreateSamples(self._subscription, self._channels, None), time.monotonic()

    def _string(self, text: str) -> Any:
        return self._library.CFStringCreateWithCString(None, text.encode(), _UTF8)

    def _text(self, string: int | None) -> str:
        buffer = ctypes.create_string_buffer(256)
        if string:
            self._library.CFStringGetCString(string, buffer, len(buffer), _UTF8)
        return buffer.value.decode(errors="replace").strip()


def _gpu_clocks_hertz() -> list[int]:
    """The clock of each working state, from the power manager's table of (clock, voltage) pairs."""
    try:
        (manager, *_) = plistlib.loads(output_of("ioreg", "-a", "-r", "-d", "1", "-n", "pmgr").encode())
        clocks = [clock for clock, _ in struct.iter_unpack("<II", manager["voltage-states9"]) if clock]
    except Exception:
        return []
    # Should a chip's table be in another unit, give no clock rather than a wrong one.
    return clocks if all(10**8 <= clock < 4 * 10**9 for clock in clocks) else []


def main() -> None:
    try:
        subscription = Subscription(ctypes.CDLL("libIOReport.dylib"), _gpu_clocks_hertz())
    except (OSError, AttributeError) as error:
        sys.exit(f"IOReport cannot be used: {error}")
    while True:
        time.sleep(IOREPORT_SECONDS)
        print_readings(subscription.since_last())
