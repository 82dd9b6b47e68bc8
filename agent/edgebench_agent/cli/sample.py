from __future__ import annotations

import contextlib
import os
import sys
import time
from typing import Iterator

import click

from edgebench_agent.cli.common import format_option, interval_option
from edgebench_agent.core.reading import Reading
from edgebench_agent.core.system import chip_name
from edgebench_agent.devices.stream import stream_samples
from edgebench_agent.devices.system import describe_hardware
from edgebench_agent.exporter.families import exposition
from edgebench_agent.views.device import render_readings, sample_line
from edgebench_agent.views.live import LiveView, draw, whole_screen


@click.command()
@click.option("--count", type=click.IntRange(1, 2**31), metavar="N", help="Stop after N samples.")
@interval_option("1s")
@format_option("table", "json", "prometheus")
def sample(count: int | None, interval: float, form: str) -> None:
    """Show live telemetry.

    It goes on until Ctrl-C, on a terminal as a live view. In Prometheus's format, one sample is a whole document.

    Example: edgebench-agent sample --count 10 --interval 100ms --format json
    """
    samples = stream_samples(interval, count or (1 if form == "prometheus" else None))
    with contextlib.suppress(KeyboardInterrupt), contextlib.closing(samples):
        if form == "table" and count is None and sys.stdout.isatty() and os.environ.get("TERM") != "dumb":
            _watch(samples)
        for taken_at, readings in samples:
            click.echo(_render(taken_at, readings, form))


def _watch(samples: Iterator[tuple[float, list[Reading]]]) -> None:
    system = describe_hardware()
    view = LiveView(" · ".join(filter(None, [system["hostname"], chip_name(system)])))
    with whole_screen():
        for _, readings in samples:
            draw(view, readings, in_colour=not os.environ.get("NO_COLOR"))


def _render(taken_at: float, readings: list[Reading], form: str) -> str:
    if form == "json":
        return sample_line(taken_at, readings)
    if form == "prometheus":
        return exposition(readings).rstrip("\n")
    return f"{time.strftime('%H:%M:%S', time.localtime(taken_at))}\n{render_readings(readings)}\n"
