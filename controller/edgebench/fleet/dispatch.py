"""Runs a job on all hosts at once. One that fails does not stop the others."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from pathlib import Path

from edgebench.bundle.build import build_bundle
from edgebench.fleet.host_run import Dispatch, HostRun
from edgebench.fleet.link import loader_source
from edgebench.inventory.hosts import Host
from edgebench.store.store import Store
from edgebench.transport.base import Transport
from edgebench.transport.local import LocalTransport
from edgebench_agent.journal.fold import Progress
from edgebench_agent.run.job import Job


def run_on_hosts(
    job: Job,
    hosts: Sequence[Host],
    store: Store,
    on_progress: Callable[[str, Progress], None],
    ssh_config: Path | None,
    parallel_logins: int,
) -> None:
    """Ctrl-C cancels the run everywhere and collects what is done. A second one leaves at once."""
    bundle = build_bundle()
    store.add_run(job.info, hosts)
    dispatch = Dispatch(job.info.run, job.as_json(), bundle, loader_source(bundle), store, on_progress)
    logins = threading.Semaphore(parallel_logins)
    futures = [_in_background(HostRun(host, _transport(host, ssh_config, logins), dispatch).run) for host in hosts]
    try:
        wait(futures)
    except KeyboardInterrupt:
        dispatch.cancelled.set()
        wait(futures)
    for future in futures:
        future.result()


def _transport(host: Host, ssh_config: Path | None, logins: threading.Semaphore) -> Transport:
    if host.address is None:
        return LocalTransport()
    # paramiko takes a fifth of a second to import, which a local run need not pay.
    from edgebench.transport.ssh import SshTransport

    return SshTransport(host.address, ssh_config, logins)


def _in_background(work: Callable[[], None]) -> Future[None]:
    """Not an executor, whose threads would keep the process alive after a second Ctrl-C."""
    future: Future[None] = Future()

    def run() -> None:
        try:
            work()
        except BaseException as error:
            future.set_exception(error)
        else:
            future.set_result(None)

    threading.Thread(target=run, daemon=True).start()
    return future
