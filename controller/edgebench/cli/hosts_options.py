"""The options that say which hosts a command concerns, and how to reach them."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import click

from edgebench.fleet.link import AgentLauncher
from edgebench.inventory.fields import command
from edgebench.inventory.hosts import Host, hosts_from_options
from edgebench.inventory.load import limit_hosts, load_inventory
from edgebench.transport.connector import Connector
from edgebench_agent.base.units import parse_duration
from edgebench_agent.cli.common import EXISTING_FILE, converted


@dataclass(frozen=True)
class Reach:
    ssh_config: Path | None
    parallel: int
    accept_new: bool

    @contextlib.contextmanager
    def launcher(self) -> Iterator[AgentLauncher]:
        with contextlib.closing(Connector(self.ssh_config, self.parallel, self.accept_new)) as connector:
            yield AgentLauncher(connector)


@dataclass(frozen=True)
class Choice:
    addresses: tuple[str, ...]
    inventory: Path | None
    limits: tuple[str, ...]
    python: str | None

    @functools.cached_property
    def all_hosts(self) -> list[Host]:
        if self.inventory is None:
            return hosts_from_options(self.addresses, self.python)
        if self.addresses:
            raise click.UsageError("-H and -i do not go together. Narrow an inventory with --limit.")
        return [replace(host, python=self.python or host.python) for host in load_inventory(self.inventory)]

    def hosts(self) -> list[Host]:
        if not self.limits:
            return self.all_hosts
        return limit_hosts(self.all_hosts, self.limits)


def _gathered(kind: type, name: str, *options: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Adds the options, and hands the command their values as one object."""

    def decorate(command: Callable[..., Any]) -> Any:
        @functools.wraps(command)
        def gather(**values: Any) -> Any:
            gathered = kind(**{field: values.pop(field) for field in kind.__annotations__})
            return command(**values, **{name: gathered})

        return functools.reduce(lambda inner, option: option(inner), reversed(options), gather)

    return decorate


def _parse_python(written: str) -> str:
    return command(written)


choice_options = _gathered(
    Choice,
    "choice",
    click.option(
        "-H",
        "--host",
        "addresses",
        multiple=True,
        metavar="[USER@]HOST[:PORT]",
        help="A host or ssh alias. Repeatable.",
    ),
    click.option(
        "-i", "--inventory", type=click.Path(exists=True, path_type=Path), help="An inventory: ours, or Ansible's."
    ),
    click.option(
        "--limit", "limits", multiple=True, metavar="PATTERN", help="Only these names, globs or groups. ! leaves out."
    ),
    click.option(
        "--python",
        metavar="PATH",
        callback=converted(_parse_python),
        help="The hosts' Python.  [default: the one with the best torch]",
    ),
)
ssh_config_option = click.option(
    "-F", "--ssh-config", type=EXISTING_FILE, help="An ssh configuration to use in place of yours."
)
reach_options = _gathered(
    Reach,
    "reach",
    ssh_config_option,
    click.option(
        "--parallel", type=click.IntRange(min=1), default=8, show_default=True, metavar="N", help="Logins at once."
    ),
    click.option("--accept-new", is_flag=True, help="Trust the keys of hosts that are not known yet."),
)
reconnect_option = click.option(
    "--reconnect",
    default="5m",
    show_default=True,
    callback=converted(parse_duration),
    metavar="DURATION",
    help="How long to try to get a broken connection back.",
)
