from __future__ import annotations

import contextlib
import json

import click

from edgebench_agent.cli.common import format_option
from edgebench_agent.devices.sensor_set import SensorSet
from edgebench_agent.devices.system import describe_system
from edgebench_agent.views.device import render_system


@click.command()
@format_option("table", "json")
def info(form: str) -> None:
    """Show the device, its software and its sensors.

    Example: edgebench-agent info --format json
    """
    with contextlib.closing(SensorSet()) as sensors:
        system = describe_system(sensors)
    click.echo(json.dumps(system) if form == "json" else render_system(system))
