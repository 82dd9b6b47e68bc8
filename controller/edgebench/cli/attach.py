from __future__ import annotations

import sys

import click

from edgebench.cli.following import follow_run, print_outcome
from edgebench.cli.hosts_options import Reach, reach_options, reconnect_option
from edgebench.cli.runs_options import run_argument
from edgebench.store.store import open_store
from edgebench_agent.cli.common import RESULT_FORMATS, format_option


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
    with open_store() as store, reach.launcher() as launcher:
        result = follow_run(store, store.find_run(reference), launcher, reconnect, "attach")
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
    with open_store() as store, reach.launcher() as launcher:
        info = store.find_run(reference)
        print_outcome(follow_run(store, info, launcher, reconnect, "cancel"), form)
        sys.exit(int(bool(store.pending(info.run).hosts)))
