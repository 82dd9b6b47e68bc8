"""Which hosts a request concerns, and how to reach them."""

import contextlib
import functools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from edgebench.fleet.link import AgentLauncher
from edgebench.inventory.hosts import Host, hosts_from_options
from edgebench.inventory.load import limit_hosts, load_inventory
from edgebench.transport.connector import Connector


@dataclass(frozen=True)
class LoginOptions:
    ssh_config: Path | None
    parallel: int
    accept_new: bool

    @contextlib.contextmanager
    def launcher(self) -> Iterator[AgentLauncher]:
        with contextlib.closing(Connector(self.ssh_config, self.parallel, self.accept_new)) as connector:
            yield AgentLauncher(connector)


@dataclass(frozen=True)
class HostSelection:
    """With neither addresses nor an inventory, this machine."""

    addresses: tuple[str, ...]
    inventory: Path | None
    limits: tuple[str, ...]
    python: str | None

    @functools.cached_property
    def all_hosts(self) -> list[Host]:
        if self.inventory is None:
            return hosts_from_options(self.addresses, self.python)
        return [replace(host, python=self.python or host.python) for host in load_inventory(self.inventory)]

    def hosts(self) -> list[Host]:
        return limit_hosts(self.all_hosts, self.limits) if self.limits else self.all_hosts
