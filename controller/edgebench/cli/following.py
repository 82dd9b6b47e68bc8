"""What run, attach and cancel share."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING, Literal

import click

if TYPE_CHECKING:
    from edgebench.fleet.link import Courier
    from edgebench.store.store import Store
    from edgebench_agent.journal.result import RunInfo, RunResult


def follow_run(
    store: Store,
    info: RunInfo,
    courier: Courier,
    reconnect: float,
    mode: Literal["start", "detach", "attach", "cancel"],
) -> RunResult:
    from edgebench.cli.progress import progress_display
    from edgebench.fleet.dispatch import follow_hosts
    from edgebench.fleet.host_run import Dispatch
    from edgebench.store.results import result_of

    pending = store.pending(info.run)
    if pending.hosts:
        courier.connector.ssh_config = courier.connector.ssh_config or pending.ssh_config
        names = [host.name for host in pending.hosts]
        with contextlib.closing(progress_display(names)) as display:
            courier.connector.questions.pause = display.paused
            dispatch = Dispatch(info.run, pending.job, courier, store, display.update, reconnect)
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
    from edgebench_agent.display.results import render_result
    from edgebench_agent.display.text import paragraph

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
