from __future__ import annotations

import contextlib
import time

import click

from edgebench_agent.base.os.terminal import has_screen
from edgebench_agent.cli.common import format_option, interval_option
from edgebench_agent.cli.top import watch_this_device
from edgebench_agent.core.reading import Reading
from edgebench_agent.devices.stream import stream_samples
from edgebench_agent.exporter.families import exposition
from edgebench_agent.views.device import format_labels, render_readings, sample_line
from edgebench_agent.views.text import csv_rows


@click.command()
@click.option("--count", type=click.IntRange(1, 2**31), metavar="N", help="Stop after N samples.")
@interval_option("1s")
@format_option("table", "json", "csv", "prometheus")
def sample(count: int | None, interval: float, form: str) -> None:
    """Show live telemetry.

    It goes on until Ctrl-C, on a terminal as top does. JSON has a line per sample, and CSV a row per reading.
    In Prometheus's format, one sample is a whole document.

    Example: edgebench-agent sample --count 10 --interval 100ms --format json
    """
    if form == "table" and count is None and has_screen():
        watch_this_device(None, interval)
        return
    samples = stream_samples(interval, count or (1 if form == "prometheus" else None))
    with contextlib.suppress(KeyboardInterrupt), contextlib.closing(samples):
        if form == "csv":
            click.echo("time,name,labels,value")
        for taken_at, readings in samples:
            click.echo(_render(taken_at, readings, form))


def _render(taken_at: float, readings: list[Reading], form: str) -> str:
    if form == "json":
        return sample_line(taken_at, readings)
    if form == "csv":
        return csv_rows([(taken_at, name, format_labels(dict(labels)), value) for name, labels, value in readings])
    if form == "prometheus":
        return exposition(readings).rstrip("\n")
    return f"{time.strftime('%H:%M:%S', time.localtime(taken_at))}\n{render_readings(readings)}\n"
