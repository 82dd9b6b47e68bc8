from __future__ import annotations

from pathlib import Path

import click

from edgebench.analysis.compare import Comparison
from edgebench.analysis.sides import Side, load_side
from edgebench.cli.output import output_option, write_output
from edgebench.cli.runs_options import run_argument, threshold_option
from edgebench.report.subject import gather
from edgebench.store.store import Store, open_store


@click.command()
@run_argument
@output_option("Where to write it.  [default: report.html]", default="report.html")
@click.option("--baseline", metavar="NAME", help="A baseline, run or result file.  [default: the baseline set last]")
@threshold_option
def report(reference: str, output: Path, baseline: str | None, threshold: float) -> None:
    """Write a run as one HTML file that works offline.

    RUN may be a result file too, which has no telemetry over time.

    Example: edgebench report nightly -o nightly.html --baseline main
    """
    with open_store() as store:
        write_report(
            output, store, load_side(reference, store), load_side(baseline, store) if baseline else None, threshold
        )


def write_report(
    output: Path,
    store: Store,
    side: Side,
    baseline: Side | None,
    threshold: float,
    comparison: Comparison | None = None,
) -> None:
    from edgebench.report.page import render_report

    write_output(output, render_report(gather(store, side, baseline, threshold, comparison)))
    click.echo(f"Wrote {output}", err=True)
