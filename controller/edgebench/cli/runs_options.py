"""The argument and options that several commands take for stored runs."""

import click

from edgebench.store.baselines import listed
from edgebench.store.store import open_store
from edgebench_agent.base.errors import EdgebenchError
from edgebench_agent.base.units import parse_share
from edgebench_agent.cli.common import converted


def complete_run(context: click.Context, parameter: click.Parameter, begun: str) -> list[str]:
    try:
        with open_store() as store:
            runs = [summary.info for summary in store.summaries()[:50]]
            names = ["latest", *listed(store), *(info.label or "" for info in runs), *(info.run for info in runs)]
    except (EdgebenchError, OSError):
        return []
    return [name for name in dict.fromkeys(names) if name and name.isprintable() and name.startswith(begun)]


run_argument = click.argument("reference", metavar="[RUN]", default="latest", shell_complete=complete_run)


threshold_option = click.option(
    "--threshold",
    default="5%",
    show_default=True,
    callback=converted(parse_share),
    metavar="PERCENT",
    help="The smallest change that counts.",
)

strict_option = click.option("--strict", is_flag=True, help="Exit with 1 if a case is inconclusive or missing.")
