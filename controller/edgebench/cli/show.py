from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from edgebench.cli.runs_options import run_argument
from edgebench_agent.cli.common import RESULT_FORMATS, format_option

if TYPE_CHECKING:
    from edgebench.store.telemetry import Sample


@click.command()
@run_argument
@click.option("--telemetry", is_flag=True, help="Print every sample in place of the results, as csv or json.")
@format_option(*RESULT_FORMATS)
def show(reference: str, telemetry: bool, form: str) -> None:
    """Print a stored run.

    RUN is an id, a unique prefix of one, a label, or latest (the default).

    Example: edgebench show nightly --format csv
    """
    from edgebench.store.results import result_of
    from edgebench.store.store import open_store
    from edgebench.store.telemetry import samples_of
    from edgebench_agent.display.results import render_result

    if telemetry and form == "markdown":
        raise click.UsageError("--telemetry prints csv or json.")
    with open_store() as store:
        info = store.find_run(reference)
        if telemetry:
            for text in _lines(samples_of(store, info.run), form):
                click.echo(text)
        else:
            click.echo(render_result(result_of(store, info), form))


def _lines(samples: Iterator[Sample], form: str) -> Iterator[str]:
    import json

    from edgebench_agent.display.device import format_labels
    from edgebench_agent.display.text import csv_rows
    from edgebench_agent.sensors.reading import reading_as_json

    if form != "json":
        yield "host,seconds,case,name,labels,value"
    for sample in samples:
        if form == "json":
            yield json.dumps({**vars(sample), "readings": list(map(reading_as_json, sample.readings))})
        elif sample.readings:
            place = sample.host, sample.seconds, sample.case
            yield csv_rows([(*place, one.name, format_labels(dict(one.labels)), one.value) for one in sample.readings])
