"""A plan once it has been checked and its axes expanded."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field, replace
from typing import Any, Collection, Mapping, NamedTuple


class PowerSetting(NamedTuple):
    """By default, the device as it is."""

    mode: str | None = None
    pin_clocks: bool = False


@dataclass(frozen=True)
class Case:
    id: str
    workload: str
    params: dict[str, Any]
    device: str
    budget_seconds: float
    timeout_seconds: float
    # The inventory groups whose hosts run it. With none, all do.
    groups: list[str] = field(default_factory=list)

    @property
    def sustain_seconds(self) -> float | None:
        return self.params.get("sustain")

    @property
    def power(self) -> PowerSetting:
        return PowerSetting(self.params.get("power_mode"), self.params.get("pin_clocks", False))


@dataclass(frozen=True)
class Attachment:
    """A file that travels with the plan."""

    content_base64: str
    executable: bool


@dataclass(frozen=True)
class Plan:
    name: str
    sample_interval_seconds: float
    cases: list[Case]
    attachments: dict[str, Attachment] = field(default_factory=dict)

    def for_groups(self, groups: Collection[str]) -> Plan:
        """What a host in these groups runs."""
        cases = [case for case in self.cases if not case.groups or any(name in groups for name in case.groups)]
        return replace(self, cases=cases)


def case_id(workload: str, params: Mapping[str, Any]) -> str:
    parts = {}
    for name, value in params.items():
        if isinstance(value, dict):
            parts.update({f"{name}.{key}": normal_form(item, typed=True) for key, item in value.items()})
        else:
            parts[name] = normal_form(value) + ("s" if name == "sustain" else "")
    return f"{workload}[{','.join(f'{name}={parts[name]}' for name in sorted(parts))}]"


def normal_form(value: Any, typed: bool = False) -> str:
    """Text is quoted only where it could be taken for the id's punctuation or, if typed, for a number."""
    if isinstance(value, float) and value.is_integer() and not typed:
        return str(int(value))
    if isinstance(value, str) and value.isprintable() and re.fullmatch(r'[^,=\[\]{}"]+', value):
        looks_typed = re.fullmatch(r"true|false|null|-?[\d.]+(e[-+]?\d+)?", value)
        if not (typed and looks_typed):
            return value
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
