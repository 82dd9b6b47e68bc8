"""Ansible's inventories, in any of their forms, as ansible-inventory lists them."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TypedDict

from edgebench.inventory import fields
from edgebench.inventory.hosts import MAX_HOSTS, Address, Host, parse_address
from edgebench_agent.base.errors import InputError, quoted

_OVER_SSH = ("ssh", "smart", "paramiko", "paramiko_ssh")


class _Entry(TypedDict, total=False):
    """A group of the listing, or its `_meta`."""

    hosts: list[str]
    children: list[str]
    hostvars: dict[str, dict[str, object]]


def read_ansible(path: Path) -> list[Host]:
    listing = _listing(path)
    variables = listing.get("_meta", {}).get("hostvars", {})
    groups: dict[str, list[str]] = {}

    def walk(group: str, above: tuple[str, ...]) -> None:
        chain = above if group in ("all", "ungrouped") else (*above, group)
        for name in listing.get(group, {}).get("hosts", []):
            groups.setdefault(name, []).extend(chain)
        for child in listing.get(group, {}).get("children", []):
            walk(child, chain)

    walk("all", ())
    if not groups:
        raise InputError(f"{path}: Ansible finds no host in it. Check it with: ansible-inventory -i {path} --graph")
    if len(groups) > MAX_HOSTS:
        raise InputError(f"{path}: {len(groups):,} hosts are over the limit of {MAX_HOSTS:,}. Split the inventory.")
    hosts = []
    for name, its_groups in groups.items():
        try:
            hosts.append(_host(name, tuple(dict.fromkeys(its_groups)), variables.get(name, {})))
        except (ValueError, InputError) as error:
            raise InputError(f"{path}: {name}: {error}") from None
    return hosts


def _listing(path: Path) -> dict[str, _Entry]:
    program = shutil.which("ansible-inventory") or shutil.which("ansible-inventory", path=Path(sys.executable).parent)
    if program is None:
        raise InputError(
            f"{path} is not an edgebench inventory, which has a top-level 'hosts'. "
            "If it is Ansible's, install ansible-core, whose ansible-inventory reads it."
        )
    # Left alone, it only warns of a file that it cannot read.
    environment = {**os.environ, "ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED": "1", "ANSIBLE_NOCOLOR": "1"}
    done = subprocess.run(
        [program, "--list", "-i", f"{path.absolute()}"],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        env=environment,
    )
    if done.returncode:
        raise InputError(f"{path}: ansible-inventory cannot read it: {' '.join(done.stderr.split())[:600]}")
    # Text from scripts and plug-ins comes wrapped.
    return dict(json.loads(done.stdout, object_hook=lambda found: found.get("__ansible_unsafe", found)))


def _host(name: str, groups: tuple[str, ...], variables: Mapping[str, object]) -> Host:
    def given(*keys: str) -> str | None:
        key = next((key for key in keys if variables.get(key) is not None), None)
        return key and _text(key, variables[key])

    python = given("edgebench_python")
    return Host(
        fields.host_name(name),
        _address(name, given),
        # Ansible's own interpreter is chosen for its modules, and seldom has torch.
        python=python or _own_environment(given("ansible_python_interpreter")),
        worker=given("edgebench_worker"),
        env=_named(variables, "edgebench_env", fields.variable_name),
        groups=tuple(map(fields.group_name, groups)),
        labels=_named(variables, "edgebench_labels", fields.label_name),
    )


def _own_environment(python: str | None) -> str | None:
    return None if python is None or python.startswith(("auto", "/usr/bin/")) else python


def _address(name: str, given: Callable[..., str | None]) -> Address | None:
    connection = (given("ansible_connection") or "ssh").rpartition(".")[2]
    if connection == "local":
        return None
    if connection not in _OVER_SSH:
        raise ValueError(f"its connection is {quoted(connection)}, and edgebench has only ssh and local. Leave it out.")
    address = parse_address(given("ansible_host", "ansible_ssh_host") or name)
    if user := given("ansible_user", "ansible_ssh_user"):
        address = replace(address, user=parse_address(f"{user}@host").user)
    if port := given("ansible_port", "ansible_ssh_port"):
        address = replace(address, port=parse_address(f"host:{port}").port)
    key = given("ansible_ssh_private_key_file", "ansible_private_key_file")
    options = ["-i", os.path.abspath(os.path.expanduser(key))] if key else []
    for variable in ("ansible_ssh_common_args", "ansible_ssh_extra_args"):
        options += shlex.split(given(variable) or "")
    return replace(address, options=tuple(options))


def _named(variables: Mapping[str, object], key: str, check: Callable[[str], str]) -> dict[str, str]:
    mapping = variables.get(key) or {}
    if not isinstance(mapping, dict):
        raise ValueError(f"{key} must be a mapping. Write it like {{name: value}}.")
    return {check(name): _text(f"{key}.{name}", value) for name, value in mapping.items()}


def _text(key: str, value: object) -> str:
    if isinstance(value, (dict, list)) or "{{" in str(value):
        raise ValueError(
            f"{key} is a template, a vault or a list, which ansible-inventory leaves unread. Write it out."
        )
    return fields.one_line(str(value).lower() if isinstance(value, bool) else str(value))
