"""A tracker's report as text, and as one HTML file that needs no script."""

from __future__ import annotations

import math
from html import escape
from typing import Iterator, Sequence, Tuple

from edgebench_agent.base.units import format_seconds, with_prefix
from edgebench_agent.core import names
from edgebench_agent.core.document import Column
from edgebench_agent.devices.system import chip_name
from edgebench_agent.tracker.figures import Latency
from edgebench_agent.tracker.judgement import format_figure
from edgebench_agent.tracker.report import PerformanceReport
from edgebench_agent.views.device import SUMMARY_COLUMNS, summary_row
from edgebench_agent.views.results import format_date
from edgebench_agent.views.text import paragraph, table

_Table = Tuple[Sequence[Column], Sequence[Sequence[str]]]
_SHOWN_READINGS = (
    *(names.GPU_UTILIZATION, names.CPU_UTILIZATION, names.GPU_CLOCK),
    *(names.GPU_POWER, names.MODULE_POWER, names.TEMPERATURE),
)
_STYLE = """
:root { color-scheme: light dark; }
body { max-width: 900px; margin: 24px auto; padding: 0 14px; font: 15px/1.5 system-ui, sans-serif; }
h1 { margin-bottom: 0; } h2 { margin: 28px 0 6px; font-size: 17px; } .alerts { color: #d9482f; }
p, th, figcaption { opacity: 0.7; } figure { margin: 0; } div { margin-top: 24px; overflow-x: auto; }
table { width: 100%; border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums; }
th, td { padding: 4px 8px; border-bottom: 1px solid #8884; text-align: left; white-space: nowrap; }
.n { text-align: right; } svg { width: 100%; height: 150px; border: 1px solid #8884; border-radius: 8px; }
polyline { fill: none; stroke: #3b7ddd; stroke-width: 1.5; vector-effect: non-scaling-stroke; }
"""


def sentences(report: PerformanceReport) -> list[str]:
    return [*(alert.message for alert in report.alerts), *_trends(report), *report.advice]


def as_text(report: PerformanceReport) -> str:
    notes = [paragraph(alert.message, "! ", "  ") for alert in report.alerts]
    notes += [paragraph(sentence, "- ", "  ") for sentence in (*_trends(report), *report.advice)]
    parts = [
        paragraph(f"{report.metrics.name} · {_subtitle(report)}"),
        *(table(*one) for one in _tables(report)),
        "\n".join(notes),
    ]
    return "\n\n".join(filter(None, parts))


def as_html(report: PerformanceReport) -> str:
    name = escape(report.metrics.name)
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1"><link rel="icon" href="data:,">',
        f"<title>{name} · edgebench</title><style>{_STYLE}</style><h1>{name}</h1><p>{escape(_subtitle(report))}</p>",
    ]
    lists = {
        "Alerts": [alert.message for alert in report.alerts],
        "Trends": list(_trends(report)),
        "Advice": report.advice,
    }
    for title, items in lists.items():
        if items:
            parts += [
                f'<h2>{title}</h2><ul class="{title.lower()}">',
                *(f"<li>{escape(one)}</li>" for one in items),
                "</ul>",
            ]
    parts += [f"<h2>{title}</h2>{_curve(title, values)}" for title, values in report.curves.items()]
    for columns, rows in _tables(report):
        kept = [
            (at, ' class="n"' * column.is_number) for at, column in enumerate(columns) if any(row[at] for row in rows)
        ]
        lines = [("th", [column.title for column in columns]), *(("td", row) for row in rows)]
        cells = ("".join(f"<{tag}{kind}>{escape(row[at])}</{tag}>" for at, kind in kept) for tag, row in lines)
        parts += ["<div><table>", *(f"<tr>{line}</tr>" for line in cells), "</table></div>"]
    return "\n".join([*parts, "</html>"])


def _subtitle(report: PerformanceReport) -> str:
    energy = [f"{with_prefix(joules, 'J')} ({scope})" for scope, joules in report.metrics.joules.items() if joules]
    place = [report.system.get("hostname"), chip_name(report.system), format_date(report.info.started)]
    return " · ".join(filter(None, [*place, format_seconds(report.metrics.elapsed_seconds), *energy]))


def _curve(title: str, values: list[float]) -> str:
    low, high = min(values), max(values)
    is_log = low > 0 and high > 20 * low
    heights = [math.log(value) if is_log else value for value in values]
    bottom, span = min(heights), (max(heights) - min(heights)) or 1
    points = " ".join(f"{at},{97 - 94 * ((height - bottom) / span):.1f}" for at, height in enumerate(heights))
    shown = [format_figure("_seconds" * ("time" in title), value) for value in (low, high)]
    caption = f"The last {len(values):,} values, from {shown[0]} to {shown[1]}{', on a log scale' * is_log}."
    drawing = f'<svg viewBox="0 0 {len(values) - 1} 100" preserveAspectRatio="none"><polyline points="{points}"/></svg>'
    return f"<figure>{drawing}<figcaption>{caption}</figcaption></figure>"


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


def _tables(report: PerformanceReport) -> list[_Table]:
    levels = {name: one for name, one in vars(report.metrics).items() if hasattr(one, "recent")}
    levels.update({f"validation {name}": one for name, one in report.metrics.validation.items()})
    figures = [
        [
            name.replace("_bytes", "").replace("_", " "),
            f"{one.count:,}",
            *(format_figure(name, value) for value in (one.last, one.mean, one.min, one.max)),
        ]
        for name, one in levels.items()
    ]
    targets = [
        [
            one.name,
            format_figure(one.name, one.target),
            "" if one.actual is None else format_figure(one.name, one.actual),
            {True: "met", False: "MISSED", None: "not recorded"}[one.is_met],
        ]
        for one in report.baselines
    ]
    readings = [summary_row(one) for one in report.telemetry if one.name in _SHOWN_READINGS]
    found: list[_Table] = [
        (
            [Column("time"), *_numbers("count", "median", "p95", "p99", "rate", "quality", "errors", "energy")],
            list(_times(report)),
        ),
        ([Column("figure"), *_numbers("count", "last", "mean", "min", "max")], figures),
        ([Column("baseline"), *_numbers("target", "actual"), Column("verdict")], targets),
        (SUMMARY_COLUMNS, readings),
    ]
    return [(columns, rows) for columns, rows in found if rows]


def _times(report: PerformanceReport) -> Iterator[list[str]]:
    def row(name: str, latency: Latency | None, rate: float | None = None, *more: str) -> list[str]:
        times = (
            [f"{latency.count:,}", *map(format_seconds, (latency.p50, latency.p95, latency.p99))]
            if latency
            else [""] * 4
        )
        return [name, *times, with_prefix(rate, "item/s") if rate else "", *more, *[""] * (3 - len(more))]

    metrics = report.metrics
    timed = (
        ("step", metrics.step_seconds, None),
        ("meta step", metrics.meta_step_seconds, None),
        ("epoch", metrics.epoch_seconds, metrics.samples_per_second),
    )
    yield from (row(*one) for one in timed if one[1])
    for size, inference in metrics.inference.items():
        quality = "" if inference.mean_quality is None else f"{inference.mean_quality:.3g}"
        yield row(f"inference {size}", inference.seconds, inference.items_per_second, quality)
    for path, operation in sorted(metrics.operations.items()):
        energy = ", ".join(f"{with_prefix(joules, 'J')} {scope}" for scope, joules in operation.joules.items())
        yield row(path, operation.seconds, None, "", str(operation.errors or ""), energy)


def _numbers(*titles: str) -> list[Column]:
    return [Column(title, is_number=True) for title in titles]
