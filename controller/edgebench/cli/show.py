from __future__ import annotations

import click

from edgebench.cli.attach import run_argument
from edgebench_agent.cli.common import RESULT_FORMATS, format_option


@click.command()
@run_argument
@format_option(*RESULT_FORMATS)
def show(reference: str, form: str) -> None:
    """Print a stored run.

    RUN is an id, a unique prefix of one, a label, or latest (the default).

    Example: edgebench show nightly --format csv
    """
    from edgebench.store.store import open_store
    from edgebench_agent.display.results import render_result

    with open_store() as store:
        click.echo(render_result(store.result(store.find_run(reference)), form))
