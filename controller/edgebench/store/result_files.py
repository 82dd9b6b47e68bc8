"""Reads what `--format json` printed, here or anywhere else."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Annotated, Any, TypedDict

import msgspec

from edgebench.store.folding import UNREADABLE, check_showable
from edgebench.store.intake import MAX_JOURNAL_BYTES, check_nesting
from edgebench.store.shapes import (
    Amount,
    CaseStatus,
    Count,
    Details,
    HostStatus,
    Name,
    Number,
    Params,
    Positive,
    System,
    Text,
    Timestamp,
    checked,
)
from edgebench_agent.base.errors import InputError
from edgebench_agent.core.result import FORMAT, HostResult, RunInfo, RunResult

_Round = Annotated[list[Positive], msgspec.Meta(min_length=1)]


class _Summary(TypedDict):
    mean: Number
    min: Number
    max: Number


class _Energy(TypedDict, total=False):
    joules: Amount
    watts: Amount
    flops_per_joule: Amount
    items_per_joule: Amount


class _Case(TypedDict, total=False):
    version: Count
    params: Params
    status: CaseStatus
    seconds: dict[Name, Positive]
    samples: list[_Round]
    reference_seconds: list[Positive]
    reference_before_seconds: list[Positive]
    metrics: dict[Name, Number]
    intervals: dict[Name, tuple[Number, Number]]
    round_metrics: dict[Name, list[Number]]
    details: Details
    energy: list[_Energy]
    telemetry: list[_Summary]


class _Tracker(TypedDict):
    sentences: list[Text]


class _MaybeTracked(TypedDict, total=False):
    tracker: _Tracker


class _Host(_MaybeTracked):
    name: Name
    status: HostStatus
    system: System
    cases: list[_Case]


class _Result(TypedDict):
    format: Count
    run: Name
    plan: Text
    label: Text | None
    started: Timestamp
    commit: Name | None
    hosts: Annotated[list[_Host], msgspec.Meta(min_length=1)]


def read_file(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(MAX_JOURNAL_BYTES + 2**20)


def parse_result(content: bytes, path: Path) -> tuple[RunResult, list[dict[str, Any]]]:
    """The result, and each host as it was written, with any fields that this release does not know."""
    try:
        written = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: this is not a result in JSON ({error}). Save one with --format json.") from None
    try:
        if isinstance(written["format"], int) and written["format"] > FORMAT:
            raise InputError(
                f"{path} has format {written['format']}, and this release reads up to {FORMAT}. Upgrade edgebench."
            )
        checked(written, _Result)
        check_nesting(written)
        msgspec.json.encode(written)
        hosts = [host_from_json(host) for host in written["hosts"]]
        if len({host.name for host in hosts}) < len(hosts):
            raise ValueError("two hosts have one name")
        for host in hosts:
            check_showable(host)
    except (*UNREADABLE, RecursionError, msgspec.MsgspecError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)[:200]
        raise InputError(f"{path}: this is not an edgebench result: {cause}. Save one with --format json.") from None
    return RunResult(msgspec.convert(written, RunInfo), hosts), written["hosts"]


def host_from_json(written: dict[str, Any]) -> HostResult:
    # One round has no interval.
    cases = [
        {**case, "seconds": {"low": None, "high": None, **case["seconds"]}} if "seconds" in case else case
        for case in written["cases"]
    ]
    if any("seconds" in case and not case.get("samples") for case in cases):
        raise ValueError("a case has a time but no samples")
    return msgspec.convert({"error": None, **written, "cases": cases}, HostResult)
