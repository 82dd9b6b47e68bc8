from __future__ import annotations

import contextlib
import json
import sys
import time
from typing import TYPE_CHECKING

import click

from edgebench_agent.cli.common import converted, format_option
from edgebench_agent.units import parse_sample_interval

if TYPE_CHECKING:
    from edgebench_agent.sensors.reading import Reading


@click.command()
@click.option("--count", type=click.IntRange(1, 2**31), metavar="N", help="Stop after N samples.")
@click.option(
    "--interval",
    default="1s",
    show_default=True,
    callback=converted(parse_sample_interval),
    help="Time between samples.",
)
@format_option("table", "json", "prometheus")
def sample(count: int | None, interval: float, form: str) -> None:
    """Print live telemetry.

    It goes on until Ctrl-C, except in Prometheus's format, where one sample is a whole document.

    Example: edgebench-agent sample --count 10 --interval 100ms --format json
    """
    from edgebench_agent.sensors.stream import stream_samples

    if form == "prometheus":
        count = count or 1
    with contextlib.suppress(KeyboardInterrupt):
        for taken_at, readings in stream_samples(interval, count):
            if form == "table" and count is None and sys.stdout.isatty():
                click.clear()
            click.echo(_render(taken_at, readings, form))


def _render(taken_at: float, readings: list[Reading], form: str) -> str:
    if form == "json":
        listed = [{"name": name, "labels": dict(labels), "value": value} for name, labels, value in readings]
        return json.dumps({"time": taken_at, "readings": listed})
    if form == "prometheus":
        from edgebench_agent.exporter.families import exposition

        return exposition(readings).rstrip("\n")
    from edgebench_agent.display.device import render_readings

    return f"{time.strftime('%H:%M:%S', time.localtime(taken_at))}\n{render_readings(readings)}\n"
