"""Serves /metrics."""

from __future__ import annotations

import threading
from dataclasses import dataclass
from wsgiref.simple_server import WSGIServer

from prometheus_client import start_http_server

from edgebench_agent.errors import EdgebenchError
from edgebench_agent.exporter.address import parse_listen
from edgebench_agent.exporter.families import registry_of
from edgebench_agent.exporter.results import device_reading
from edgebench_agent.exporter.runs import RunWatcher
from edgebench_agent.exporter.sleeping_gpu import SleepingGpu
from edgebench_agent.hardware.laptop import may_sleep, nvidia_pci_gpus
from edgebench_agent.hardware.sysroot import sysroot
from edgebench_agent.sensors.reading import Reading
from edgebench_agent.sensors.registry import SOURCES
from edgebench_agent.sensors.sensor_set import SensorSet
from edgebench_agent.system import describe_hardware, describe_software


class DeviceMetrics:
    def __init__(self) -> None:
        root = sysroot()
        sleepers = [gpu for gpu in nvidia_pci_gpus(root) if may_sleep(root, gpu)]
        on_demand = [source for source in SOURCES if source.wakes_gpu and sleepers]
        self._sleeping_gpu = SleepingGpu(sleepers, on_demand) if sleepers else None
        self._sensors = SensorSet(root, [source for source in SOURCES if source not in on_demand])
        self._system = {**describe_hardware(may_wake_gpu=not sleepers), **describe_software()}
        self._runs = RunWatcher()
        self._lock = threading.Lock()

    def read(self) -> list[Reading]:
        with self._lock:
            readings = list(self._runs.read())
            # Reading the energy counter would slow a run that is being timed.
            readings += self._sensors.read(at_edge=not self._runs.run_is_active, fresh=True)
            if self._sleeping_gpu:
                readings += self._sleeping_gpu.read(self._runs.run_is_active)
                self._system.update(self._sleeping_gpu.facts)
            return [device_reading(self._system), *readings]

    def close(self) -> None:
        self._sensors.close()


@dataclass(frozen=True)
class Exporter:
    server: WSGIServer
    thread: threading.Thread
    metrics: DeviceMetrics

    @property
    def url(self) -> str:
        host, port = str(self.server.server_address[0]), self.server.server_address[1]
        return f"http://{f'[{host}]' if ':' in host else host}:{port}/metrics"


def start_exporter(listen: str) -> Exporter:
    host, port = parse_listen(listen)
    metrics = DeviceMetrics()
    try:
        return Exporter(*start_http_server(port, host, registry_of(metrics.read)), metrics)
    except (OSError, UnicodeError) as error:
        raise EdgebenchError(f"cannot listen on {listen}: {error}. Choose another address with --listen.") from None
