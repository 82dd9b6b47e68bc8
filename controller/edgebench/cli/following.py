"""What run, attach and cancel share."""

from __future__ import annotations

import contextlib
from typing import Literal

import click

from edgebench.cli.progress import progress_display
from edgebench.fleet.dispatch import follow_hosts
from edgebench.fleet.host_run import Dispatch
from edgebench.fleet.link import AgentLauncher
from edgebench.store.results import result_of
from edgebench.store.store import Store
from edgebench_agent.core.result import RunInfo, RunResult
from edgebench_agent.views.results import render_result
from edgebench_agent.views.text import paragraph


def follow_run(
    store: Store,
    info: RunInfo,
    launcher: AgentLauncher,
    reconnect: float,
    mode: Literal["start", "detach", "attach", "cancel"],
) -> RunResult:
    pending = store.pending(info.run)
    if pending.hosts:
        launcher.connector.ssh_config = launcher.connector.ssh_config or pending.ssh_config
        names = [host.name for host in pending.hosts]
        with contextlib.closing(progress_display(names)) as display:
            launcher.connector.questions.pause = display.paused
            dispatch = Dispatch(info.run, pending.job, launcher, store, display.update, reconnect)
            if mode in ("detach", "cancel"):
                (dispatch.detached if mode == "detach" else dispatch.cancelled).set()
            try:
                follow_hosts(dispatch, pending.hosts, is_attaching=mode in ("attach", "cancel"))
            except KeyboardInterrupt:
                _say_how_to_attach(info)
                raise
    return result_of(store, info)


def print_outcome(result: RunResult, form: str) -> int:
    """The exit status. Of a run that goes on, the table is only its id, for a script to keep."""
    if not any(host.status == "running" for host in result.hosts):
        click.echo(render_result(result, form))
        return result.exit_status
    click.echo(result.info.run if form == "table" else render_result(result, form))
    failed = [host for host in result.hosts if host.status not in ("running", "ok")]
    for host in failed:
        click.echo(paragraph(f"{host.name}: {host.status}: {host.error}", hang="  "), err=True)
    _say_how_to_attach(result.info)
    return int(bool(failed))


def _say_how_to_attach(info: RunInfo) -> None:
    click.echo(f"The run goes on. Collect it with: edgebench attach {info.run}", err=True)
