"""Serves /metrics."""

from __future__ import annotations

import re
import threading
from dataclasses import dataclass
from wsgiref.simple_server import WSGIServer

from prometheus_client import start_http_server

from edgebench_agent.errors import EdgebenchError, InputError, quoted
from edgebench_agent.exporter.families import registry_of
from edgebench_agent.exporter.results import device_reading
from edgebench_agent.exporter.runs import RunWatcher
from edgebench_agent.sensors.reading import Reading
from edgebench_agent.sensors.sensor_set import SensorSet
from edgebench_agent.system import describe_system


class DeviceMetrics:
    def __init__(self, sensors: SensorSet) -> None:
        self._sensors = sensors
        self._device = device_reading(describe_system(sensors))
        self._runs = RunWatcher()
        self._lock = threading.Lock()

    def read(self) -> list[Reading]:
        with self._lock:
            of_runs = list(self._runs.read())
            # Reading the energy counter would slow a run that is being timed.
            return [self._device, *self._sensors.read(at_edge=not self._runs.run_is_active), *of_runs]


@dataclass(frozen=True)
class Exporter:
    server: WSGIServer
    thread: threading.Thread

    @property
    def url(self) -> str:
        host, port = str(self.server.server_address[0]), self.server.server_address[1]
        return f"http://{f'[{host}]' if ':' in host else host}:{port}/metrics"


def start_exporter(listen: str) -> Exporter:
    host, port = parse_listen(listen)
    registry = registry_of(DeviceMetrics(SensorSet()).read)
    try:
        return Exporter(*start_http_server(port, host, registry))
    except (OSError, UnicodeError) as error:
        raise EdgebenchError(f"cannot listen on {listen}: {error}. Choose another address with --listen.") from None


def parse_listen(listen: str) -> tuple[str, int]:
    """A port alone stays on loopback."""
    match = re.fullmatch(r"(?:(?:\[([^\]]+)\]|([^:]*)):)?(\d{1,5})", listen, re.ASCII)
    if not match or int(match[3]) > 65535:
        raise InputError(f"--listen {quoted(listen)} is not an address. Write it like 127.0.0.1:19400 or [::1]:19400.")
    return match[1] or match[2] or "127.0.0.1", int(match[3])
