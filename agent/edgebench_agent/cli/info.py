from __future__ import annotations

import click

from edgebench_agent.cli.common import format_option


@click.command()
@format_option("table", "json")
def info(form: str) -> None:
    """Show the device, its software and its sensors.

    Example: edgebench-agent info --format json
    """
    import contextlib
    import json

    from edgebench_agent.display.device import render_system
    from edgebench_agent.sensors.sensor_set import SensorSet
    from edgebench_agent.system import describe_system

    with contextlib.closing(SensorSet()) as sensors:
        system = describe_system(sensors)
    click.echo(json.dumps(system) if form == "json" else render_system(system))
