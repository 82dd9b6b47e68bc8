import json
from collections.abc import Iterator

import click

from edgebench.api.stored import stored_result, stored_samples
from edgebench.cli.runs_options import run_argument
from edgebench.store.telemetry import Sample
from edgebench_agent.cli.common import RESULT_FORMATS, format_option
from edgebench_agent.core.reading import reading_as_json
from edgebench_agent.views.device import format_labels
from edgebench_agent.views.results import render_result
from edgebench_agent.views.text import csv_rows


@click.command()
@run_argument
@click.option("--telemetry", is_flag=True, help="Print every sample in place of the results, as csv or json.")
@format_option(*RESULT_FORMATS)
def show(reference: str, telemetry: bool, form: str) -> None:
    """Print a stored run.

    RUN is an id, a unique prefix of one, a label, or latest (the default).

    Example: edgebench show nightly --format csv
    """
    if telemetry and form == "markdown":
        raise click.UsageError("--telemetry prints csv or json.")
    if telemetry:
        for text in _lines(stored_samples(reference), form):
            click.echo(text)
    else:
        click.echo(render_result(stored_result(reference), form))


def _lines(samples: Iterator[Sample], form: str) -> Iterator[str]:
    if form != "json":
        yield "host,seconds,case,name,labels,value"
    for sample in samples:
        if form == "json":
            yield json.dumps({**vars(sample), "readings": list(map(reading_as_json, sample.readings))})
        elif sample.readings:
            place = sample.host, sample.seconds, sample.case
            yield csv_rows([(*place, one.name, format_labels(dict(one.labels)), one.value) for one in sample.readings])
