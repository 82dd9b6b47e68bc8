from __future__ import annotations

import sys
from typing import TYPE_CHECKING

import click

from edgebench.cli.following import follow_run, print_outcome
from edgebench.cli.hosts_options import Choice, Reach, choice_options, reach_options, reconnect_option
from edgebench_agent.cli.common import run_options
from edgebench_agent.errors import InputError, quoted, suggest

if TYPE_CHECKING:
    from edgebench_agent.plan.model import Plan


@click.command()
@run_options
@click.option("--detach", is_flag=True, help="Start the run, print its id, and leave it running.")
@choice_options
@reach_options
@reconnect_option
def run(
    plan_name: str,
    dry_run: bool,
    label: str | None,
    form: str,
    detach: bool,
    choice: Choice,
    reach: Reach,
    reconnect: float,
) -> None:
    """Run a plan on hosts, or on this machine if none is named.

    PLAN is a YAML file, or one of quick (the default), matmul, pinn, ops, sustain and full.

    Example: edgebench run plan.yaml -H nvidia@orin-1 -H my-laptop
    """
    from edgebench.store.store import open_store
    from edgebench_agent.display.plans import render_plan
    from edgebench_agent.plan.load import load_plan
    from edgebench_agent.run.job import new_job

    plan, hosts = load_plan(plan_name), choice.hosts()
    _check_groups(plan, plan_name, choice)
    if dry_run:
        click.echo(render_plan(plan, form))
        return
    job = new_job(plan, label)
    with open_store() as store:
        store.add_run(job, hosts, reach.ssh_config)
        result = follow_run(store, job.info, reach, reconnect, "detach" if detach else "start")
    sys.exit(print_outcome(result, form))


def _check_groups(plan: Plan, plan_name: str, choice: Choice) -> None:
    known = sorted({group for host in choice.all_hosts for group in host.groups})
    unknown = sorted({group for case in plan.cases for group in case.groups}.difference(known))
    if unknown and choice.inventory:
        advice = suggest(unknown[0], known) if known else "Give its hosts groups."
        raise InputError(f"{plan_name}: {choice.inventory} has no group {quoted(unknown[0])}. {advice}")
    if unknown:
        click.echo("The entries for groups are left out, because only an inventory (-i) has groups.", err=True)
