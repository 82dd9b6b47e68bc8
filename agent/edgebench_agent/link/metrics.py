"""The exporter, with the controller's connection in place of a port. The controller says `scrape` or `ping`."""

from __future__ import annotations

import contextlib

from edgebench_agent.exporter.metrics import DeviceMetrics
from edgebench_agent.link.frames import receive, send

# sshd may take hours to notice a connection that has gone silent.
_ABANDONED_SECONDS = 120.0


def answer() -> None:
    with contextlib.closing(DeviceMetrics()) as metrics:
        send("metrics", metrics.scrape())
        while words := receive(_ABANDONED_SECONDS):
            send("metrics", metrics.scrape() if b"scrape" in words else b"")
