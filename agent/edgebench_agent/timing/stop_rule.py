"""How long a round is, and when a case has had enough of them."""

from __future__ import annotations

from typing import Sequence

from edgebench_agent.timing.statistics import estimate

ROUNDS_IN_BUDGET = 10
MIN_ROUNDS = 3
MIN_ROUNDS_TO_CONVERGE = 6
CONVERGED_HALF_WIDTH = 0.005
ROUNDS_IN_SUSTAIN = 20
LONGEST_SUSTAINED_ROUND_SECONDS = 2.0


def round_seconds(budget_seconds: float, timeout_seconds: float) -> float:
    return min(budget_seconds, timeout_seconds) / ROUNDS_IN_BUDGET


def sustained_round_seconds(sustain_seconds: float) -> float:
    return min(sustain_seconds / ROUNDS_IN_SUSTAIN, LONGEST_SUSTAINED_ROUND_SECONDS)


def stop_reason(
    rounds: Sequence[Sequence[float]], budget_left_seconds: float, rounds_until_timeout: float
) -> str | None:
    """What ends the measurement now, if anything does."""
    if len(rounds) >= MIN_ROUNDS_TO_CONVERGE:
        half_width = estimate(rounds).relative_half_width
        if half_width is not None and half_width <= CONVERGED_HALF_WIDTH:
            return "converged"
    if len(rounds) >= MIN_ROUNDS and budget_left_seconds <= 0:
        return "budget"
    # The margin allows for a round that is slower than the last.
    return "timeout" if rounds_until_timeout < 1.5 else None
