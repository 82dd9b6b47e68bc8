"""A tracker's report. Its JSON is a result, so it can be imported, shown and compared like a run."""

from __future__ import annotations

import json
import os
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Iterator

from edgebench_agent.core.case import HOST_DEVICE, TRACKER_WORKLOAD, case_id
from edgebench_agent.core.result import CaseResult, Energy, HostResult, RunInfo, RunResult, Summary
from edgebench_agent.devices.system import describe_hardware, describe_software
from edgebench_agent.run.job import new_run_info
from edgebench_agent.timing.statistics import estimate
from edgebench_agent.tracker import judgement
from edgebench_agent.tracker.figures import Alert, BaselineCheck, PerformanceMetrics, Trends
from edgebench_agent.tracker.ledger import Ledger
from edgebench_agent.tracker.rendering import as_html, as_text, sentences
from edgebench_agent.tracker.series import Durations
from edgebench_agent.tracker.tensors import cuda_in_use

FORMAT = 1
_CURVE_POINTS = 2000


@dataclass(frozen=True)
class Review:
    metrics: PerformanceMetrics
    trends: Trends
    baselines: list[BaselineCheck]
    alerts: list[Alert]
    recent_step_seconds: float | None
    recent_samples_per_second: float | None


@dataclass(frozen=True)
class PerformanceReport:
    info: RunInfo
    metrics: PerformanceMetrics
    trends: Trends
    baselines: list[BaselineCheck]
    alerts: list[Alert]
    advice: list[str]
    telemetry: list[Summary]
    system: dict[str, Any] = field(repr=False)
    # The latest values of the loss and of the step time.
    curves: dict[str, list[float]] = field(repr=False)
    # Each thing that was timed, as a benchmark's case.
    cases: list[CaseResult] = field(repr=False)

    def to_text(self) -> str:
        return as_text(self)

    def to_html(self) -> str:
        return as_html(self)

    def to_json(self) -> str:
        return json.dumps(self.as_json(), allow_nan=False)

    def as_json(self) -> dict[str, Any]:
        own = {
            "format": FORMAT,
            "metrics": asdict(self.metrics),
            "trends": asdict(self.trends),
            "baselines": list(map(asdict, self.baselines)),
            "alerts": list(map(asdict, self.alerts)),
            "advice": self.advice,
            "reached": judgement.reached(self.metrics),
            "sentences": sentences(self),
        }
        host = HostResult(self.system.get("hostname", "unknown"), "ok", None, self.system, self.cases, own)
        return RunResult(self.info, [host]).as_json()

    def save(self, path: str | os.PathLike[str]) -> None:
        """As JSON, HTML or text, by the file's suffix."""
        writers = {".json": self.to_json, ".html": self.to_html, ".txt": self.to_text}
        if Path(path).suffix.lower() not in writers:
            raise ValueError(f"{path} must end in .json, .html or .txt, which says how to write it.")
        Path(path).write_text(writers[Path(path).suffix.lower()]() + "\n", "utf-8", "replace")

    __str__ = to_text


def make_report(review: Review, ledger: Ledger, telemetry: list[Summary]) -> PerformanceReport:
    curves = {"Loss": ledger.loss.last(_CURVE_POINTS), "Step time": ledger.values["step_time"].last(_CURVE_POINTS)}
    return PerformanceReport(
        info=new_run_info(review.metrics.name),
        metrics=review.metrics,
        trends=review.trends,
        baselines=review.baselines,
        alerts=review.alerts,
        advice=list(judgement.advice_on(review.metrics, review.trends, telemetry)),
        telemetry=telemetry,
        system=_system(),
        curves={name: values for name, values in curves.items() if len(values) > 1},
        cases=[replace(case, telemetry=telemetry) for case in _cases(ledger, review.metrics)],
    )


def _system() -> dict[str, Any]:
    try:
        return {**describe_hardware(may_wake_gpu=bool(cuda_in_use())), **describe_software()}
    except Exception:
        # A report without the device's description is better than none.
        return {}


def _cases(ledger: Ledger, metrics: PerformanceMetrics) -> Iterator[CaseResult]:
    yield from _case(ledger.steps, {"part": "step"})
    yield from _case(ledger.meta_steps, {"part": "meta step"})
    yield from _case(ledger.epochs, {"part": "epoch"}, metrics.samples_per_second)
    for size, inference in ledger.inference.items():
        figures = metrics.inference.get(size)
        yield from _case(
            inference.seconds, {"part": "inference", "input_size": size}, figures.items_per_second if figures else None
        )
    for path, operation in ledger.operations.items():
        if (known := metrics.operations.get(path)) and known.seconds:
            energy = [
                Energy(scope, joules, joules / known.seconds.mean, "power samples")
                for scope, joules in known.joules.items()
                if joules
            ]
            yield from (replace(case, energy=energy) for case in _case(operation.seconds, {"operation": path}))


def _case(durations: Durations, params: dict[str, Any], items_per_second: float | None = None) -> Iterator[CaseResult]:
    if rounds := durations.rounds():
        device = "cuda" if cuda_in_use() else HOST_DEVICE
        metrics = {"items_per_second": items_per_second} if items_per_second else {}
        identity = case_id(TRACKER_WORKLOAD, params), TRACKER_WORKLOAD, FORMAT, params, device
        yield CaseResult(
            *identity,
            "ok",
            seconds=estimate(rounds),
            samples=rounds,
            metrics=metrics,
            details={"calls": durations.count},
        )
