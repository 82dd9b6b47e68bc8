"""Rates by the length of the context, against the ceiling."""

from __future__ import annotations

from edgebench_agent.core.document import Block, Column, grouped_bars
from edgebench_agent.core.result import CaseResult
from edgebench_agent.workloads.llm.ceiling import DECODE
from edgebench_agent.workloads.llm.labels import setup_label
from edgebench_agent.workloads.report_part import CaseViews, Headline, ReportPart


def _setup(case: CaseResult) -> str:
    params = case.params
    conditions = [f"in {params['power_mode']}"] if "power_mode" in params else []
    conditions += ["pinned"] * ("pin_clocks" in params) + [f"for {params.get('sustain', 0):g} s"] * (
        "sustain" in params
    )
    return " ".join([setup_label(params), *conditions])


def _blocks(cases: list[CaseResult], views: CaseViews) -> list[Block]:
    own = sorted((case for case in cases if case.workload == "llm"), key=lambda case: case.params["prompt_tokens"])

    def used(name: str) -> Column:
        return Column(name, is_number=True)

    columns = {
        Column("model"): _setup,
        used("prompt"): lambda case: f"{case.metrics.get('prompt_tokens_used', case.params['prompt_tokens']):,.0f}",
        used("new"): lambda case: f"{case.metrics.get('new_tokens_used', case.params['new_tokens']):,.0f}",
    }
    figures = "time", "±", "first", "prefill", "decode", "ceiling", "p99 gap", "memory", "W"
    return [
        *_by_length("Decode rate by prompt length", own, DECODE, "ceiling_tokens_per_second"),
        *_by_length("Prefill rate by prompt length", own, "prefill_tokens_per_second"),
        *views.table("", own, columns, *figures),
    ]


def _by_length(title: str, cases: list[CaseResult], metric: str, outline: str = "") -> list[Block]:
    measured = [case for case in cases if metric in case.metrics]
    answers_differ = len({case.params["new_tokens"] for case in measured}) > 1
    bars = [
        (
            _setup(case) + f", {case.params['new_tokens']} new" * answers_differ,
            f"{case.params['prompt_tokens']:,} tokens",
            case.metrics[metric],
            case.metrics.get(outline),
        )
        for case in measured
    ]
    note = "An outline is the ceiling that memory bandwidth sets." * any(ceiling for *_, ceiling in bars)
    return [grouped_bars(title, bars, "tok/s", "model", note)] if len(bars) > 1 or note else []


_HEADLINES = (
    Headline(lambda case: case.metrics.get(DECODE), lambda case: f"{case.metrics[DECODE]:,.1f} tok/s", "Best decode"),
)
REPORT = ReportPart("Language models", _blocks, _HEADLINES)
