from __future__ import annotations

import json
import sys
from pathlib import Path

import click

from edgebench.analysis.compare import Comparison
from edgebench.analysis.display import comparison_json, render_comparison
from edgebench.analysis.gate import run_gate
from edgebench.analysis.sides import Side, load_side
from edgebench.cli.following import follow_run, print_outcome
from edgebench.cli.hosts_options import Choice, Reach, choice_options, reach_options, reconnect_option
from edgebench.cli.output import output_option
from edgebench.cli.report import write_report
from edgebench.cli.runs_options import threshold_option
from edgebench.inventory.hosts import Host
from edgebench.store.store import open_store
from edgebench_agent.base.errors import InputError, quoted, suggest
from edgebench_agent.cli.common import run_options
from edgebench_agent.core.result import RunResult
from edgebench_agent.plan.load import load_plan
from edgebench_agent.plan.model import Plan
from edgebench_agent.run.job import new_job
from edgebench_agent.views.plans import render_plan
from edgebench_agent.views.results import render_result


@click.command()
@run_options
@click.option("--detach", is_flag=True, help="Start the run, print its id, and leave it running.")
@output_option("Write the HTML report here.", "--report")
@click.option("--baseline", metavar="NAME", help="Exit with 3 if slower than this baseline, run or result file.")
@threshold_option
@choice_options
@reach_options
@reconnect_option
def run(
    plan_name: str,
    dry_run: bool,
    label: str | None,
    form: str,
    detach: bool,
    report: Path | None,
    baseline: str | None,
    threshold: float,
    choice: Choice,
    reach: Reach,
    reconnect: float,
) -> None:
    """Run a plan on hosts, or on this machine if none is named.

    PLAN is a YAML file, or one of quick (the default), matmul, pinn, ops, sustain and full.

    Example: edgebench run plan.yaml -H nvidia@orin-1 -H my-laptop
    """
    if detach and baseline:
        raise click.UsageError("--baseline needs the run's end, so it does not go with --detach.")
    plan, hosts = load_plan(plan_name), choice.hosts()
    _check_groups(plan, plan_name, choice)
    if dry_run:
        click.echo(render_plan(plan, form))
        return
    job = new_job(plan, label)
    with open_store() as store, reach.launcher() as launcher:
        old = load_side(baseline, store) if baseline else None
        store.add_run(job, hosts, reach.ssh_config)
        result = follow_run(store, job.info, launcher, reconnect, "detach" if detach else "start")
        is_over = not any(host.status == "running" for host in result.hosts)
        if old and is_over:

            def measure_again(suspect_plan: Plan, suspect_hosts: list[Host]) -> RunResult:
                click.echo("Measuring the suspect cases again.", err=True)
                again = new_job(suspect_plan)
                store.add_run(again, suspect_hosts, reach.ssh_config, second_look_at=job.info.run)
                return follow_run(store, again.info, launcher, reconnect, "start")

            comparison = run_gate(old, result, plan, hosts, threshold, measure_again)
            status = _print_gated(result, comparison, old.name, form)
        else:
            comparison, status = None, print_outcome(result, form)
        if report and is_over:
            write_report(report, store, Side(f"run {job.info.run}", [result]), old, threshold, comparison)
    sys.exit(status)


def _print_gated(result: RunResult, comparison: Comparison, baseline: str, form: str) -> int:
    """JSON and CSV stay one document that is a result."""
    if form == "json":
        click.echo(json.dumps({**result.as_json(), "comparison": comparison_json(comparison)}))
    else:
        click.echo(render_result(result, form))
    is_data = form in ("json", "csv")
    click.echo("\n" + render_comparison(comparison, baseline, "This run", "table" if is_data else form), err=is_data)
    return comparison.exit_status or result.exit_status


def _check_groups(plan: Plan, plan_name: str, choice: Choice) -> None:
    known = sorted({group for host in choice.all_hosts for group in host.groups})
    unknown = sorted({group for case in plan.cases for group in case.groups}.difference(known))
    if unknown and choice.inventory:
        advice = suggest(unknown[0], known) if known else "Give its hosts groups."
        raise InputError(f"{plan_name}: {choice.inventory} has no group {quoted(unknown[0])}. {advice}")
    if unknown:
        click.echo("The entries for groups are left out, because only an inventory (-i) has groups.", err=True)
