from __future__ import annotations

import contextlib
import io

import click

from edgebench_agent.base.text import counted, printable
from edgebench_agent.base.units import format_seconds
from edgebench_agent.cli.common import format_option
from edgebench_agent.devices.jetson.tegrastats.log import Log
from edgebench_agent.results.totals import Totals
from edgebench_agent.views.device import format_labels, render_summaries, sample_line
from edgebench_agent.views.text import csv_rows


@click.command()
@click.argument("file", type=click.File("rb"), default="-")
@format_option("table", "json", "csv")
def tegrastats(file: io.BufferedReader, form: str) -> None:
    """Read a tegrastats log, or standard input.

    The table is a summary. JSON has a line per sample, and CSV a row per reading.

    Example: edgebench-agent tegrastats tegrastats.log --format csv
    """
    if file.isatty():
        raise click.UsageError("There is nothing to read. Name a log, or pipe tegrastats into this command.")
    log = Log(file, "standard input" if file.name == "<stdin>" else file.name)
    if form == "table":
        _summarize(log)
    else:
        _stream(log, form)
    if log.unreadable:
        lines = counted(log.unreadable, "unreadable line")
        click.echo(printable(f"{log.name}: left out {lines}, the first at line {log.first_unreadable}."), err=True)


def _summarize(log: Log) -> None:
    totals = Totals()
    # Ctrl-C is how a live tegrastats ends.
    with contextlib.suppress(KeyboardInterrupt):
        for _, line in log.lines():
            totals.add(line.readings)
    seconds = (log.last_time or 0) - (log.first_time or 0)
    span = f" over {format_seconds(seconds)}" if seconds > 0 else ""
    click.echo(f"{counted(log.readable, 'sample')}{span}\n\n{render_summaries(totals.summaries())}")


def _stream(log: Log, form: str) -> None:
    with contextlib.suppress(KeyboardInterrupt):
        for number, line in log.lines():
            if form == "json":
                click.echo(sample_line(line.time, line.readings))
                continue
            header = [("line", "time", "name", "labels", "value")] if log.readable == 1 else []
            rows = [
                (number, line.time, name, format_labels(dict(labels)), value) for name, labels, value in line.readings
            ]
            click.echo(csv_rows([*header, *rows]))
