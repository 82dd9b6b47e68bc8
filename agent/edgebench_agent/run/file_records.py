"""Tells the journal which files its cases were given, so that a comparison can name one that has changed."""

from __future__ import annotations

from typing import Iterator, Sequence

from edgebench_agent.core.case import Case
from edgebench_agent.journal.records import FilesRecord
from edgebench_agent.plan.model import Plan

# A folder with more files than this is recorded as one hash of them all.
_MOST_LISTED = 200


def files_records(plan: Plan, cases: Sequence[Case]) -> Iterator[FilesRecord]:
    """One for each file or folder that the plan names."""
    users: dict[str, list[int]] = {}
    for index, case in enumerate(cases):
        for name in case.files:
            users.setdefault(name, []).append(index)
    for name, indices in users.items():
        hashes = {one: plan.attachments[one].sha256 for one in plan.contents[name]}
        if len(hashes) > _MOST_LISTED:
            # Late, so that a run without files starts sooner.
            import hashlib

            hashes = {f"{name}/": hashlib.sha256(ascii(sorted(hashes.items())).encode()).hexdigest()}
        # A file's name need not be text, and a journal's must.
        named = {one.encode(errors="replace").decode(): sha256 for one, sha256 in hashes.items()}
        yield {"type": "files", "cases": indices, "hashes": named}
