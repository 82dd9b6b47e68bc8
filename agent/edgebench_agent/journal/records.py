"""The records of a journal, format 1. `t`, `start` and `end` are seconds on the device's monotonic clock.

A reader skips types and fields that it does not know, so adding either needs no new format.
"""

from __future__ import annotations

from typing import Literal, TypedDict, Union

from edgebench_agent.core.case import Details, Params
from edgebench_agent.core.system import System

JOURNAL_FORMAT = 1


class RunRecord(TypedDict):
    """Always first."""

    type: Literal["run"]
    format: int
    run: str
    plan: str
    label: str | None
    started: str
    commit: str | None
    t: float


class WaitingRecord(TypedDict):
    """Another run holds the device."""

    type: Literal["waiting"]


class SystemRecord(TypedDict):
    """Adds to what earlier ones said. A null takes a fact back."""

    type: Literal["system"]
    system: System


class IdleRecord(TypedDict):
    """A window before any work, which shows what else the device was doing."""

    type: Literal["idle"]
    start: float
    end: float


class PlannedCase(TypedDict):
    id: str
    workload: str
    version: int
    params: Params
    device: str


class CasesRecord(TypedDict):
    """Later records name a case by its position here."""

    type: Literal["cases"]
    cases: list[PlannedCase]


class TurnRecord(TypedDict):
    """This case now has the device."""

    type: Literal["turn"]
    case: int


class _MaybeRoundMetrics(TypedDict, total=False):
    round_metrics: dict[str, float]


class FactsRecord(_MaybeRoundMetrics):
    type: Literal["facts"]
    case: int
    metrics: dict[str, float]
    details: Details
    figures: dict[str, float]


class WarmupRecord(TypedDict):
    type: Literal["warmup"]
    case: int
    samples: list[float]
    settled: bool


class _MaybeReferenceBefore(TypedDict, total=False):
    reference_before: float | None


class RoundRecord(_MaybeReferenceBefore):
    type: Literal["round"]
    case: int
    start: float
    end: float
    samples: list[float]
    iterations: int
    reference: float | None
    # How much of the case is done, from 0 to 1.
    progress: float


class DiscardedRecord(TypedDict):
    """A round was thrown away and taken again."""

    type: Literal["discarded"]
    case: int
    reason: str


class ExitRecord(TypedDict):
    """How a profiled program ended, as a shell would report it."""

    type: Literal["exit"]
    case: int
    status: int


class DoneRecord(TypedDict):
    type: Literal["done"]
    case: int
    status: str
    reason: str | None
    # What ended a measurement that went well.
    stop: str | None
    # Unix time, by the device's clock.
    time: float


class SeriesRecord(TypedDict):
    """Appends columns to the samples that follow."""

    type: Literal["series"]
    series: list[tuple[str, dict[str, str]]]


class SampleRecord(TypedDict):
    type: Literal["sample"]
    t: float
    values: list[float | None]


class EndRecord(TypedDict):
    """Always last. A journal without one is still being written, or was lost."""

    type: Literal["end"]
    status: str
    error: str | None
    t: float


Record = Union[
    RunRecord,
    WaitingRecord,
    SystemRecord,
    IdleRecord,
    CasesRecord,
    TurnRecord,
    FactsRecord,
    WarmupRecord,
    RoundRecord,
    DiscardedRecord,
    ExitRecord,
    DoneRecord,
    SeriesRecord,
    SampleRecord,
    EndRecord,
]
