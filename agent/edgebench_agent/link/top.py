"""The live view's readings. The first are sent at once, and then one more each time the controller says `next`."""

from __future__ import annotations

import contextlib
import json

from edgebench_agent.devices.live import LiveSensors
from edgebench_agent.link.frames import receive, send

# sshd may take hours to notice a connection that has gone silent.
_ABANDONED_SECONDS = 60.0


def answer(interval_seconds: float) -> None:
    with contextlib.closing(LiveSensors()) as sensors:
        while True:
            send("status", json.dumps(sensors.read(), default=vars, separators=(",", ":")))
            if not receive(interval_seconds + _ABANDONED_SECONDS):
                return
