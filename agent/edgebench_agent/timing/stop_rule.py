"""When a case has had enough rounds."""

from __future__ import annotations

from typing import Sequence

from edgebench_agent.timing.statistics import estimate

MIN_ROUNDS = 3
MIN_ROUNDS_TO_CONVERGE = 6
CONVERGED_HALF_WIDTH = 0.005


def stop_reason(
    rounds: Sequence[Sequence[float]],
    budget_left_seconds: float,
    rounds_until_timeout: float,
    wants_calls: bool = False,
) -> str | None:
    """What ends the measurement now, if anything does. Only the timeout ends one that wants more calls."""
    if len(rounds) >= MIN_ROUNDS_TO_CONVERGE and not wants_calls:
        half_width = estimate(rounds).relative_half_width
        if half_width is not None and half_width <= CONVERGED_HALF_WIDTH:
            return "converged"
    if len(rounds) >= MIN_ROUNDS and budget_left_seconds <= 0 and not wants_calls:
        return "budget"
    # The margin allows for a round that is slower than the last.
    return "timeout" if rounds_until_timeout < 1.5 else None
