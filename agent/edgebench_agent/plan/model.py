"""A plan once it has been checked and its axes expanded."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Collection

from edgebench_agent.core.case import Case

# Up to this much, every host gets all of a plan's files, and a run has copies of its own.
SMALL_FILES_BYTES = 64 * 2**20


@dataclass(frozen=True)
class Attachment:
    """A file that travels with the plan."""

    sha256: str
    size: int
    executable: bool
    # Its absolute path where the plan was read, and when it had last been written then.
    source: str
    modified_ns: int


@dataclass(frozen=True)
class Plan:
    name: str
    sample_interval_seconds: float
    cases: list[Case]
    # By their paths from the plan's folder, which start with ../ for those above it.
    attachments: dict[str, Attachment] = field(default_factory=dict)
    # For each name in a case's `files`, the attachments that it stands for.
    contents: dict[str, list[str]] = field(default_factory=dict)
    # The way down to the plan's folder from the highest that its files reach.
    folder: str = ""
    # Whether users' programs are given the files, and so may write to them.
    writes_files: bool = True
    # Whether each case is profiled once it has been timed.
    is_profiled: bool = False

    def for_groups(self, groups: Collection[str]) -> Plan:
        """What a host in these groups runs."""
        cases = [case for case in self.cases if not case.groups or any(name in groups for name in case.groups)]
        if sum(file.size for file in self.attachments.values()) <= SMALL_FILES_BYTES:
            return replace(self, cases=cases)
        contents = {name: self.contents[name] for case in cases for name in case.files}
        attachments = {name: self.attachments[name] for names in contents.values() for name in names}
        return replace(self, cases=cases, attachments=attachments, contents=contents)
