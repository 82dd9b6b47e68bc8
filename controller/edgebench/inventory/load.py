"""Tells our inventories from Ansible's, and narrows either."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from edgebench.inventory.ansible import read_ansible
from edgebench.inventory.hosts import MAX_HOSTS, Host
from edgebench.inventory.native import read_native
from edgebench_agent.base.errors import InputError, quoted, suggest
from edgebench_agent.plan.document import MAX_EXPANDED_BYTES, Mapping, Node, Scalar, parse_document

_YAML_SUFFIXES = (".yaml", ".yml", ".json")


def load_inventory(path: Path) -> list[Host]:
    if path.is_dir():
        return read_ansible(path)
    with path.open("rb") as file:
        content = file.read(MAX_EXPANDED_BYTES + 1)
    if len(content) > MAX_EXPANDED_BYTES:
        raise InputError(f"{path}: the file is over 4 MiB, and the limit is {MAX_HOSTS:,} hosts. Split it.")
    is_yaml = path.suffix.lower() in _YAML_SUFFIXES
    try:
        document = parse_document(content, str(path))
    except InputError:
        if b"!vault" not in content and (is_yaml or re.search(rb"^hosts:", content, re.M)):
            raise
        return read_ansible(path)
    is_ansibles = _has_ansibles_shape(document) if is_yaml or isinstance(document, Mapping) else True
    return read_ansible(path) if is_ansibles else read_native(document)


def _has_ansibles_shape(document: Node) -> bool:
    if not isinstance(document, Mapping) or "hosts" in document.values:
        return False
    groups = [node for node in document.values.values() if not (isinstance(node, Scalar) and node.is_null)]
    return "plugin" in document.values or (
        bool(groups)
        and all(isinstance(node, Mapping) and node.values.keys() <= {"hosts", "children", "vars"} for node in groups)
    )


def limit_hosts(hosts: Sequence[Host], limits: Sequence[str]) -> list[Host]:
    """Each pattern is a name, a group, or a glob of either. One that starts with ! leaves hosts out."""
    names = {host.name for host in hosts}
    patterns = [one.strip() for limit in limits for one in ([limit] if limit in names else limit.split(","))]
    wanted = [_matching(hosts, pattern) for pattern in patterns if not pattern.startswith("!")] or [names]
    unwanted = [_matching(hosts, pattern[1:]) for pattern in patterns if pattern.startswith("!")]
    kept = set().union(*wanted).difference(*unwanted)
    if not kept:
        raise InputError("--limit leaves no host. Leave out fewer.")
    return [host for host in hosts if host.name in kept]


def _matching(hosts: Sequence[Host], pattern: str) -> set[str]:
    found = {
        host.name
        for host in hosts
        if any(name == pattern or fnmatchcase(name, pattern) for name in (host.name, *host.groups)) or pattern == "all"
    }
    if not found:
        known = [*sorted({group for host in hosts for group in host.groups}), *(host.name for host in hosts)]
        raise InputError(f"--limit {quoted(pattern)} matches no host or group. {suggest(pattern, known, most=20)}")
    return found
