"""Collects a case's answers, and gives each round's facts."""

from __future__ import annotations

from statistics import fmean
from typing import Any, Sequence

from edgebench_agent.core.task import Facts, Failure
from edgebench_agent.runtimes.language.engine import Answer
from edgebench_agent.runtimes.language.sizes import ModelSizes
from edgebench_agent.timing.statistics import quantile
from edgebench_agent.workloads.llm import figures

# With fewer, the 99th percentile would be only the largest so far.
_GAPS_FOR_P99 = 100


class Tally:
    def __init__(self, sizes: ModelSizes | None, memo: dict[str, Any]) -> None:
        """The memo keeps what spans rounds."""
        self._sizes, self._memo = sizes, memo
        self._round: list[list[Answer]] = []

    def add(self, together: list[Answer]) -> None:
        if not all(answer.chunks and answer.new_tokens for answer in together):
            raise Failure("the model answered with no text at all. Check that it is one that writes text.")
        self._round.append(together)

    def start_round(self) -> None:
        self._round = []

    def end_round(self, page_faults: int) -> Facts:
        answers = [answer for together in self._round for answer in together]
        by_round = figures.round_figures(self._round)
        # A short round's gaps wait for those of the next.
        gaps = self._memo.setdefault("gaps", [])
        gaps += [gap for answer in answers if not figures.was_held_back(answer) for gap in figures.gaps(answer)]
        if len(gaps) >= _GAPS_FOR_P99:
            by_round["token_gap_p99_seconds"] = quantile(self._memo.pop("gaps"), 0.99)
        counts: dict[str, Sequence[float]] = {
            "items": [sum(answer.new_tokens for answer in together) for together in self._round],
            "new_tokens_used": [answer.new_tokens for answer in answers],
            "prompt_tokens_used": [answer.prompt_tokens for answer in answers if answer.prompt_tokens],
            "cached_tokens": [answer.cached_tokens for answer in answers],
            "tokens_per_chunk": [answer.new_tokens / len(answer.chunks) for answer in answers],
            "held_back_ratio": list(map(figures.was_held_back, answers)),
            "requests_at_once": list(map(figures.most_at_once, self._round)),
            "page_faults_per_token": [page_faults / sum(answer.new_tokens for answer in answers)],
        }
        metrics = {
            name: self._mean_so_far(name, fmean(values), len(values)) for name, values in counts.items() if values
        }
        if self._sizes:
            # Halfway through the answer.
            depth = metrics.get("prompt_tokens_used", 0) + metrics["new_tokens_used"] / 2
            metrics["kv_cache_bytes"] = metrics["requests_at_once"] * self._sizes.cache_bytes(depth)
        return Facts(metrics, round_metrics=by_round)

    def _mean_so_far(self, name: str, mean: float, count: int) -> float:
        total, earlier = self._memo.get(name, (0.0, 0))
        self._memo[name] = total + mean * count, earlier + count
        return round(float((total + mean * count) / (earlier + count)), 6)
