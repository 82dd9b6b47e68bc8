from __future__ import annotations

import sys
from typing import Any

import click

from edgebench.cli.hosts_options import Choice, Reach, choice_options, reach_options
from edgebench.cli.replies import render_replies
from edgebench.fleet import requests as requests
from edgebench_agent.cli.common import RESULT_FORMATS, format_option
from edgebench_agent.cli.install import install_options, service_options
from edgebench_agent.core.document import Column
from edgebench_agent.service.install import InstallOptions


@click.command()
@choice_options
@reach_options
@service_options
@format_option(*RESULT_FORMATS)
def deploy(choice: Choice, reach: Reach, form: str, **options: Any) -> None:
    """Put the agent on hosts' PATH, and run its exporter as a service.

    Repeating it upgrades in place, and keeps the settings that it does not name.

    Example: edgebench deploy -i inventory.yaml --listen 0.0.0.0:19400 --token-file token
    """
    _carry_out(install_options(**options), choice, reach, form)


@click.command()
@choice_options
@reach_options
@format_option(*RESULT_FORMATS)
def undeploy(choice: Choice, reach: Reach, form: str) -> None:
    """Remove what deploy added. Runs and their results stay.

    Example: edgebench undeploy -H orin-1
    """
    _carry_out(None, choice, reach, form)


def _carry_out(options: InstallOptions | None, choice: Choice, reach: Reach, form: str) -> None:
    chosen = choice.hosts()
    with reach.launcher() as launcher:
        replies = requests.deploy(launcher, chosen, options)
    columns = [Column("agent"), Column("exporter")]
    click.echo(
        render_replies(replies, form, columns, lambda done: [done.state, done.url or ""], lambda done: done.notes)
    )
    sys.exit(any(reply.status != "ok" for reply in replies))
