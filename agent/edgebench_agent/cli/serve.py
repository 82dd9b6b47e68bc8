from __future__ import annotations

import contextlib

import click


@click.command()
@click.option(
    "--listen",
    envvar="EDGEBENCH_LISTEN",
    default="127.0.0.1:19400",
    show_default=True,
    metavar="ADDRESS:PORT",
    help="Where to listen.",
)
def serve(listen: str) -> None:
    """Serve telemetry, run progress and results to Prometheus.

    Example: edgebench-agent serve --listen 0.0.0.0:19400
    """
    from edgebench_agent.exporter.server import start_exporter

    exporter = start_exporter(listen)
    click.echo(f"Serving {exporter.url}", err=True)
    with contextlib.suppress(KeyboardInterrupt), contextlib.closing(exporter.metrics):
        exporter.thread.join()
