from __future__ import annotations

import sys

import click

from edgebench.cli.following import follow_run, print_outcome
from edgebench.cli.hosts_options import Reach, reach_options, reconnect_option
from edgebench_agent.cli.common import RESULT_FORMATS, format_option
from edgebench_agent.errors import EdgebenchError


def complete_run(context: click.Context, parameter: click.Parameter, begun: str) -> list[str]:
    from edgebench.store.baselines import listed
    from edgebench.store.store import open_store

    try:
        with open_store() as store:
            runs = [summary.info for summary in store.summaries()[:50]]
            names = ["latest", *listed(store), *(info.label or "" for info in runs), *(info.run for info in runs)]
    except (EdgebenchError, OSError):
        return []
    return [name for name in dict.fromkeys(names) if name and name.isprintable() and name.startswith(begun)]


run_argument = click.argument("reference", metavar="[RUN]", default="latest", shell_complete=complete_run)


@click.command()
@run_argument
@format_option(*RESULT_FORMATS)
@reach_options
@reconnect_option
def attach(reference: str, form: str, reach: Reach, reconnect: float) -> None:
    """Follow a run to its end and collect it.

    RUN is an id, a unique prefix of one, a label, or latest (the default).

    Example: edgebench attach nightly
    """
    from edgebench.store.store import open_store

    with open_store() as store, reach.courier() as courier:
        result = follow_run(store, store.find_run(reference), courier, reconnect, "attach")
    sys.exit(print_outcome(result, form))


@click.command()
@run_argument
@format_option(*RESULT_FORMATS)
@reach_options
@reconnect_option
def cancel(reference: str, form: str, reach: Reach, reconnect: float) -> None:
    """Stop a run on every host, and collect what is done.

    The exit status is 1 if a host could not be reached to stop it.

    Example: edgebench cancel latest
    """
    from edgebench.store.store import open_store

    with open_store() as store, reach.courier() as courier:
        info = store.find_run(reference)
        print_outcome(follow_run(store, info, courier, reconnect, "cancel"), form)
        sys.exit(int(bool(store.pending(info.run).hosts)))
