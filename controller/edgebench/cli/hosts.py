import sys

import click

from edgebench.api.hosts import HostSelection, LoginOptions
from edgebench.cli.hosts_options import login_options, selection_options
from edgebench.cli.replies import render_replies
from edgebench.fleet.requests import Survey, survey
from edgebench_agent.base.text import shorten
from edgebench_agent.cli.common import RESULT_FORMATS, format_option
from edgebench_agent.core.document import Column
from edgebench_agent.core.system import chip_name


@click.command()
@selection_options
@login_options
@format_option(*RESULT_FORMATS)
def hosts(selection: HostSelection, login: LoginOptions, form: str) -> None:
    """Check hosts: device, Python, torch, sensors, and what to fix.

    Example: edgebench hosts -i inventory.yaml
    """
    chosen = selection.hosts()
    with login.launcher() as launcher:
        replies = survey(launcher, chosen)
    columns = [Column("device"), Column("python"), Column("path", drop_order=1), Column("torch"), Column("sensors")]
    click.echo(render_replies(replies, form, columns, _cells, lambda found: found.fixes))
    sys.exit(any(reply.status != "ok" for reply in replies))


def _cells(found: Survey) -> list[str]:
    system, sensors = found.system, found.system.get("sensors", [])
    return [
        shorten(chip_name(system), 48),
        system.get("python", ""),
        system.get("python_path", ""),
        system.get("torch") or "none",
        f"{sum(one['up'] for one in sensors)}/{len(sensors)}",
    ]
