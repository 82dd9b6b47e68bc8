"""A tracker's report. Its JSON is a result, so it can be imported, shown and compared like a run."""

from __future__ import annotations

import json
import math
import os
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Iterator

from edgebench_agent.base.units import format_seconds, with_prefix
from edgebench_agent.core import names
from edgebench_agent.core.document import Block, Column, Curve, Document, Table, notes, table
from edgebench_agent.core.result import CaseResult, Finding, HostResult, RunInfo, RunResult, Summary
from edgebench_agent.core.system import System, chip_name
from edgebench_agent.tracker.figures import (
    Alert,
    BaselineCheck,
    Latency,
    Level,
    PerformanceMetrics,
    Trends,
    format_figure,
    reached,
)
from edgebench_agent.views.device import SUMMARY_COLUMNS, summary_row
from edgebench_agent.views.html import as_html
from edgebench_agent.views.results import format_date
from edgebench_agent.views.text import as_text

FORMAT = 1
_SHOWN_READINGS = (
    *(names.GPU_UTILIZATION, names.CPU_UTILIZATION, names.GPU_CLOCK),
    *(names.GPU_POWER, names.MODULE_POWER, names.TEMPERATURE),
)


@dataclass(frozen=True)
class PerformanceReport:
    info: RunInfo
    metrics: PerformanceMetrics
    trends: Trends
    baselines: list[BaselineCheck]
    alerts: list[Alert]
    advice: list[str]
    telemetry: list[Summary]
    system: System = field(repr=False)
    # The latest values of the loss and of the step time.
    curves: dict[str, list[float]] = field(repr=False)
    # Each thing that was timed, as a benchmark's case.
    cases: list[CaseResult] = field(repr=False)
    # The profiler's verdict, and then lesser causes.
    findings: list[Finding] = field(default_factory=list)

    def to_text(self) -> str:
        return as_text(_document(self))

    def to_html(self) -> str:
        # A terminal is read from its end and a page from its top, so here the tables come last.
        document = _document(self)
        return as_html(replace(document, parts=sorted(document.parts, key=lambda part: isinstance(part, Table))))

    def to_json(self) -> str:
        return json.dumps(self.as_json(), allow_nan=False)

    def as_json(self) -> dict[str, Any]:
        own = {
            "format": FORMAT,
            "metrics": asdict(self.metrics),
            "trends": asdict(self.trends),
            "baselines": list(map(asdict, self.baselines)),
            "alerts": list(map(asdict, self.alerts)),
            "findings": list(map(asdict, self.findings)),
            "advice": self.advice,
            "reached": reached(self.metrics),
            "sentences": [*_verdicts(self), *(alert.message for alert in self.alerts), *_trends(self), *self.advice],
        }
        host = HostResult(self.system.get("hostname", "unknown"), "ok", None, dict(self.system), self.cases, own)
        return RunResult(self.info, [host]).as_json()

    def save(self, path: str | os.PathLike[str]) -> None:
        """As JSON, HTML or text, by the file's suffix."""
        writers = {".json": self.to_json, ".html": self.to_html, ".txt": self.to_text}
        if Path(path).suffix.lower() not in writers:
            raise ValueError(f"{path} must end in .json, .html or .txt, which says how to write it.")
        Path(path).write_text(writers[Path(path).suffix.lower()]() + "\n", "utf-8", "replace")

    __str__ = to_text


def _document(report: PerformanceReport) -> Document:
    metrics = report.metrics
    energy = [f"{with_prefix(joules, 'J')} ({scope})" for scope, joules in metrics.joules.items() if joules]
    place = [report.system.get("hostname"), chip_name(report.system), format_date(report.info.started)]
    blocks = [
        *_tables(report),
        *notes("Verdict", _verdicts(report), "- "),
        *notes("Alerts", [alert.message for alert in report.alerts], "! ", "bad"),
        *notes("Trends", list(_trends(report)), "- "),
        *notes("Advice", report.advice, "- "),
        *(_curve(title, values) for title, values in report.curves.items()),
    ]
    return Document(metrics.name, blocks, [*place, format_seconds(metrics.elapsed_seconds), *energy])


def _verdicts(report: PerformanceReport) -> list[str]:
    return [f"{one.code.capitalize()}: {one.message}" for one in report.findings]


def _curve(title: str, values: list[float]) -> Curve:
    is_log = min(values) > 0 and max(values) > 20 * min(values)
    low, high = (format_figure("_seconds" * ("time" in title), end(values)) for end in (min, max))
    note = f"The last {len(values):,} values, from {low} to {high}{', on a log scale' * is_log}."
    return Curve(title, [math.log(value) for value in values] if is_log else values, note)


def _trends(report: PerformanceReport) -> Iterator[str]:
    for name in ("loss", "step_time", "throughput", "memory"):
        if trend := getattr(report.trends, name):
            # A fall of 99.9% is not one to nothing.
            change = (
                f"{math.ceil(trend.change * 1000) / 10:g}%" if -1 < trend.change < -0.99 else f"{trend.change:+.0%}"
            )
            slope = f": {change}, with {math.floor(trend.confidence * 1000) / 10:g}% confidence"
            said = f"The {name.replace('_', ' ')} is {trend.direction} over the last {trend.count:,} values"
            yield said + slope * (trend.direction != "flat") + "."


def _tables(report: PerformanceReport) -> Iterator[Block]:
    columns = _columns("time", "count", "median", "p95", "p99", "share", "rate", "quality", "errors", "energy")
    yield from table("Times", columns, list(_times(report.metrics)))
    levels = {name: one for name, one in vars(report.metrics).items() if isinstance(one, Level)}
    levels.update({f"validation {name}": one for name, one in report.metrics.validation.items()})
    figures = [
        [
            name.replace("_bytes", "").replace("_", " "),
            f"{one.count:,}",
            *(format_figure(name, value) for value in (one.last, one.mean, one.min, one.max)),
        ]
        for name, one in levels.items()
    ]
    yield from table("Figures", _columns("figure", "count", "last", "mean", "min", "max"), figures)
    targets = [
        [
            one.name,
            format_figure(one.name, one.target),
            "" if one.actual is None else format_figure(one.name, one.actual),
            {True: "met", False: "MISSED", None: "not recorded"}[one.is_met],
        ]
        for one in report.baselines
    ]
    yield from table("Baselines", [*_columns("baseline", "target", "actual"), Column("verdict")], targets)
    readings = [summary_row(one) for one in report.telemetry if one.name in _SHOWN_READINGS]
    yield from table("Telemetry", SUMMARY_COLUMNS, readings)


def _times(metrics: PerformanceMetrics) -> Iterator[list[str]]:
    for name, seconds, rate in (
        ("step", metrics.step_seconds, None),
        ("between steps", metrics.between_steps_seconds, None),
        ("loader", metrics.loader_seconds, None),
        ("meta step", metrics.meta_step_seconds, None),
        ("epoch", metrics.epoch_seconds, metrics.samples_per_second),
    ):
        if seconds:
            yield [name, *_timing(seconds, rate, metrics.shares.get(name.replace(" ", "_"))), "", "", ""]
    for size, inference in metrics.inference.items():
        quality = "" if inference.mean_quality is None else f"{inference.mean_quality:.3g}"
        yield [f"inference {size}", *_timing(inference.seconds, inference.items_per_second), quality, "", ""]
    for path, operation in sorted(metrics.operations.items()):
        energy = ", ".join(f"{with_prefix(joules, 'J')} {scope}" for scope, joules in operation.joules.items())
        yield [path, *_timing(operation.seconds, None, operation.share), "", str(operation.errors or ""), energy]


def _timing(seconds: Latency | None, rate: float | None, share: float | None = None) -> list[str]:
    if seconds is None:
        return [""] * 6
    times = map(format_seconds, (seconds.p50, seconds.p95, seconds.p99))
    return [
        f"{seconds.count:,}",
        *times,
        "" if share is None else f"{share:.0%}",
        with_prefix(rate, "item/s") if rate else "",
    ]


def _columns(name: str, *numbers: str) -> list[Column]:
    return [Column(name), *(Column(title, is_number=True) for title in numbers)]
