"""A plan once it has been checked and its axes expanded."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Collection

from edgebench_agent.core.case import Case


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
