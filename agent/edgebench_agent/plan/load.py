"""Finds a plan by path or built-in name."""

from __future__ import annotations

from pathlib import Path

from edgebench_agent.base.errors import InputError, suggest
from edgebench_agent.plan.document import MAX_BYTES, parse_document
from edgebench_agent.plan.expand import expand_plan
from edgebench_agent.plan.model import Plan

_BUILTIN = Path(__file__).parent / "builtin"


def builtin_plans() -> list[str]:
    return sorted(path.stem for path in _BUILTIN.glob("*.yaml"))


def load_plan(name_or_path: str) -> Plan:
    path = Path(name_or_path)
    if name_or_path in builtin_plans() and not path.is_file():
        path = _BUILTIN / f"{name_or_path}.yaml"
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except FileNotFoundError:
        choices = [*builtin_plans(), *sorted(map(str, path.parent.glob("*.y*ml")))[:20]]
        raise InputError(f"{path}: no such file or built-in plan. {suggest(name_or_path, choices)}") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}. Name a YAML file.") from None
    return parse_plan(content, path)


def parse_plan(content: bytes, path: Path) -> Plan:
    if len(content) > MAX_BYTES:
        raise InputError(f"{path}: the file is over 1 MiB. Write lists of values as axes, or split it.")
    return expand_plan(parse_document(content, str(path)), path.stem, path.parent)
