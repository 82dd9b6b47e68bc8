"""The settings that say how a case is judged: `require` and `threshold`."""

from __future__ import annotations

import re
from typing import Any, Callable

from edgebench_agent.base.errors import quoted
from edgebench_agent.base.units import parse_share
from edgebench_agent.core.case import Params
from edgebench_agent.core.condition import condition_parts, parse_condition
from edgebench_agent.core.metric import EVERY_METRIC
from edgebench_agent.plan.document import Node, Scalar
from edgebench_agent.plan.values import as_mapping, items_of, single
from edgebench_agent.workloads.registry import metric_named


def judging_settings(written: dict[str, Node], workload: str, params: Params) -> dict[str, Any]:
    """As they are kept among a case's parameters. A condition stays as it was written."""

    def check(name: str, condition: str) -> None:
        parse_condition(condition, metric_named(name, workload, params))

    return {name: _read(name, node, check) for name, node in written.items()}


def check_judging(name: str, node: Node) -> None:
    """For a default, which no case may use."""
    _read(name, node, lambda metric, condition: condition_parts(condition))


def _read(setting: str, node: Node, check: Callable[[str, str], object]) -> dict[str, Any]:
    if setting == "threshold" and isinstance(node, Scalar):
        return {EVERY_METRIC: single(node, setting, parse_share)}
    mapping = as_mapping(node, setting)
    for name in mapping.values:
        if not re.fullmatch(r"[\w.:]{1,100}", name):
            raise mapping.key_places[name].error(
                f"{setting}: {quoted(name)} is not a metric's name. Write one like seconds or peak_memory_bytes."
            )
    if setting == "threshold":
        return {name: single(value, f"{setting}.{name}", parse_share) for name, value in mapping.values.items()}
    return {name: _conditions(name, value, check) for name, value in mapping.values.items()}


def _conditions(name: str, node: Node, check: Callable[[str, str], object]) -> list[str]:
    def checked(written: str) -> str:
        check(name, written)
        return written.strip()

    return [single(item, f"require.{name}", checked) for item in items_of(node, f"require.{name}")]
