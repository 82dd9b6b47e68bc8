"""Serves /metrics."""

from __future__ import annotations

import contextlib
from typing import Iterator, Mapping

from edgebench_agent.exporter.access import Access
from edgebench_agent.exporter.http import METRICS_TYPE, Response, Server
from edgebench_agent.exporter.metrics import DeviceMetrics


@contextlib.contextmanager
def exporter(listen: str, access: Access) -> Iterator[Server]:
    def respond(path: str, headers: Mapping[str, str]) -> Response:
        if path == "/metrics":
            return Response(200, metrics.scrape(), METRICS_TYPE)
        return Response(200 if path == "/" else 404, b"edgebench's metrics are at /metrics.\n")

    with Server(listen, access, respond) as server, contextlib.closing(DeviceMetrics()) as metrics:
        yield server
