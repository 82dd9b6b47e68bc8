import json
import sys
from dataclasses import asdict

import click

from edgebench.analysis.best import Better, find_best
from edgebench.analysis.sides import load_side
from edgebench.cli.runs_options import run_argument
from edgebench_agent.cli.common import RESULT_FORMATS, format_option
from edgebench_agent.core.document import Column, Document, notes, table
from edgebench_agent.views.text import csv_rows, document_as


@click.command()
@run_argument
@click.option(
    "--by", required=True, metavar="METRIC", help="What to rank by, such as items_per_second or joules_per_item."
)
@click.option("--where", multiple=True, metavar="CONDITION", help="A limit, such as 'latency_p99_seconds < 33ms'.")
@click.option(
    "--better", type=click.Choice(["lower", "higher"]), help="Which way is better.  [default: the metric's own]"
)
@format_option(*RESULT_FORMATS)
def best(reference: str, by: str, where: tuple[str, ...], better: Better | None, form: str) -> None:
    """Name the best case on each host, within your limits.

    RUN may be a result file too. The exit status is 1 if some host has no case that qualifies.

    Example: edgebench best --by items_per_second --where 'latency_p99_seconds < 33ms'
    """
    metric, winners = find_best(load_side(reference).runs[-1].hosts, by, where, better)
    if form == "json":
        click.echo(json.dumps({"by": by, "better": metric.better, "rows": [asdict(one) for one in winners]}))
    elif form == "csv":
        rows = [{**asdict(one), "notes": " ".join(one.notes)} for one in winners]
        click.echo(csv_rows([list(rows[0]), *(list(row.values()) for row in rows)]))
    else:
        columns = [Column("host"), Column("device"), Column("case", is_whole=True), Column(by, is_number=True)]
        cells = [
            [one.host, one.device or "", one.label or "none", "" if one.value is None else metric.format(one.value)]
            for one in winners
        ]
        said = [f"{one.host}: {' '.join(one.notes)}" for one in winners if one.notes]
        title = f"{'Lowest' if metric.better == 'lower' else 'Highest'} {by}"
        click.echo(document_as(form, Document(title, [*table("", columns, cells), *notes("", said)], where)))
    sys.exit(int(any(one.case is None for one in winners)))
