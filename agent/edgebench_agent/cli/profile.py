from __future__ import annotations

import sys

import click

from edgebench_agent.base.text import printable
from edgebench_agent.cli.common import RESULT_FORMATS, format_option, interval_option, label_option
from edgebench_agent.journal.records import Record
from edgebench_agent.results.fold import WAITING, Progress
from edgebench_agent.run.folder import run_folder
from edgebench_agent.run.foreground import run_here
from edgebench_agent.run.profile import profile_job, require_program
from edgebench_agent.views.profile import render_profile
from edgebench_agent.views.results import render_result


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("command", nargs=-1, required=True, metavar="-- COMMAND...")
@interval_option("100ms")
@label_option
@format_option(*RESULT_FORMATS)
def profile(command: tuple[str, ...], interval: float, label: str | None, form: str) -> None:
    """Run any program under the sampler, and exit with its status.

    The summary follows the program's own output.

    Example: edgebench-agent profile -- python3 train.py --epochs 2
    """
    exit_status = 1

    def note_exit(record: Record) -> None:
        nonlocal exit_status
        if record["type"] == "exit":
            exit_status = record["status"]

    def say_if_waiting(progress: Progress) -> None:
        if progress.stage == WAITING:
            click.echo("Waiting for another run to let go of the device.", err=True)

    require_program(command)
    result = run_here(profile_job(command, interval, label), say_if_waiting, note_exit)
    measured = [case for case in result.hosts[0].cases if case.seconds]
    click.echo(render_profile(measured[0]) if measured and form == "table" else render_result(result, form))
    journal = run_folder(result.info.run).journal
    click.echo(printable(f"Kept as {journal}, which 'edgebench import' takes."), err=True)
    sys.exit(exit_status)
