from __future__ import annotations

from pathlib import Path

import click

from edgebench_agent.cli.common import listen_option, secret_options
from edgebench_agent.exporter.access import load_access
from edgebench_agent.exporter.address import DEFAULT_LISTEN
from edgebench_agent.exporter.server import exporter


@click.command()
@listen_option(DEFAULT_LISTEN, variable="EDGEBENCH_LISTEN")
@secret_options(from_environment=True)
def serve(listen: str, **secret_files: Path | None) -> None:
    """Serve telemetry, run progress and results to Prometheus.

    Example: edgebench-agent serve --listen 0.0.0.0:19400 --token-file token
    """
    with exporter(listen, load_access(**secret_files)) as server:
        click.echo(f"Serving {server.url}/metrics", err=True)
        server.serve_until_interrupted()
