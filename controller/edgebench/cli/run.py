from __future__ import annotations

import contextlib
import sys
from pathlib import Path

import click

from edgebench_agent.cli.common import run_options


@click.command()
@run_options
@click.option(
    "-H",
    "--host",
    "addresses",
    multiple=True,
    metavar="[USER@]HOST[:PORT]",
    help="A host or ssh alias. Repeatable.",
)
@click.option(
    "-F",
    "--ssh-config",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="An ssh configuration to use in place of yours.",
)
@click.option("--python", metavar="PATH", help="The Python on the hosts that has torch.  [default: python3]")
@click.option(
    "--parallel",
    type=click.IntRange(min=1),
    default=8,
    show_default=True,
    metavar="N",
    help="Logins at once.",
)
def run(
    plan_name: str,
    dry_run: bool,
    label: str | None,
    form: str,
    addresses: tuple[str, ...],
    ssh_config: Path | None,
    python: str | None,
    parallel: int,
) -> None:
    """Run a plan on hosts, or on this machine if none is named.

    PLAN is a YAML file, or one of quick (the default), matmul, pinn, ops, sustain and full.

    Example: edgebench run plan.yaml -H nvidia@orin-1 -H my-laptop
    """
    from edgebench.cli.progress import progress_display
    from edgebench.fleet.dispatch import run_on_hosts
    from edgebench.inventory.hosts import hosts_from_options
    from edgebench.store.store import open_store
    from edgebench_agent.display.plans import render_plan
    from edgebench_agent.display.results import render_result
    from edgebench_agent.plan.load import load_plan
    from edgebench_agent.run.job import new_job

    plan, hosts = load_plan(plan_name), hosts_from_options(addresses, python)
    if dry_run:
        click.echo(render_plan(plan, form))
        return
    job = new_job(plan, label)
    with open_store() as store:
        with contextlib.closing(progress_display([host.name for host in hosts])) as display:
            run_on_hosts(job, hosts, store, display.update, ssh_config, parallel)
        result = store.result(job.info)
    click.echo(render_result(result, form))
    sys.exit(result.exit_status)
