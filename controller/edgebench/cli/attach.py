import sys

import click

from edgebench.api.hosts import LoginOptions
from edgebench.api.running import open_runner
from edgebench.cli.following import TerminalObserver, print_outcome
from edgebench.cli.hosts_options import login_options, reconnect_option
from edgebench.cli.runs_options import run_argument
from edgebench_agent.cli.common import RESULT_FORMATS, format_option


@click.command()
@run_argument
@format_option(*RESULT_FORMATS)
@login_options
@reconnect_option
def attach(reference: str, form: str, login: LoginOptions, reconnect: float) -> None:
    """Follow a run to its end and collect it.

    RUN is an id, a unique prefix of one, a label, or latest (the default).

    Example: edgebench attach nightly
    """
    with open_runner(login, reconnect, TerminalObserver()) as runner:
        result = runner.attach(reference)
    sys.exit(print_outcome(result, form))


@click.command()
@run_argument
@format_option(*RESULT_FORMATS)
@login_options
@reconnect_option
def cancel(reference: str, form: str, login: LoginOptions, reconnect: float) -> None:
    """Stop a run on every host, and collect what is done.

    The exit status is 1 if a host could not be reached to stop it.

    Example: edgebench cancel latest
    """
    with open_runner(login, reconnect, TerminalObserver()) as runner:
        result, has_stopped = runner.cancel(reference)
    print_outcome(result, form)
    sys.exit(int(not has_stopped))
