from pathlib import Path

import click

from edgebench.store.importing import import_file
from edgebench.store.results import result_of
from edgebench.store.store import open_store
from edgebench_agent.base.text import printable
from edgebench_agent.views.profile import is_program, render_profile


@click.command("import")
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
def import_(files: tuple[Path, ...]) -> None:
    """Take in journals, results, tracker reports and torch profiler traces.

    A trace's diagnosis is printed. Importing one twice changes nothing.

    Example: edgebench import journal.jsonl
    """
    with open_store() as store:
        for file in files:
            info, is_new = import_file(store, file)
            click.echo(printable(f"{file}: {'imported' if is_new else 'already stored'} as run {info.run}"), err=True)
            for case in result_of(store, info).hosts[0].cases:
                if is_program(case) and case.details["stop"] == "imported":
                    click.echo(render_profile(case))
