"""From the times of an answer's chunks to the figures. Every runtime's answers pass through here."""

from __future__ import annotations

from typing import Iterable, Sequence

from edgebench_agent.runtimes.language.engine import Answer
from edgebench_agent.timing.statistics import median

# Chunks that come this close together, after so much longer a wait, were held back and sent at once.
_BURST_GAP_SECONDS, _BURST_SHARE = 1e-4, 0.05


def first_chunk_tokens(answer: Answer) -> int:
    """Where the runtime does not say, by the chunk's share of the text."""
    first, chunks = answer.chunks[0], answer.chunks
    if first.tokens_so_far:
        return first.tokens_so_far
    by_text = round(answer.new_tokens * first.characters / max(1, sum(chunk.characters for chunk in chunks)))
    return max(1, min(by_text, answer.new_tokens - len(chunks) + 1))


def was_held_back(answer: Answer) -> bool:
    """Then its times say nothing of when its tokens were made."""
    first, last = answer.chunks[0].seconds, answer.chunks[-1].seconds
    is_burst = last - first <= min(_BURST_GAP_SECONDS * len(answer.chunks), _BURST_SHARE * first)
    return answer.new_tokens > 2 and is_burst


def decode_rate(answer: Answer) -> float | None:
    """The first chunk's tokens were made before the clock starts, so they do not count."""
    tokens, seconds = (
        answer.new_tokens - first_chunk_tokens(answer),
        answer.chunks[-1].seconds - answer.chunks[0].seconds,
    )
    return tokens / seconds if tokens > 0 and seconds > 0 else None


def prefill_rate(together: Sequence[Answer]) -> float | None:
    """The prompt tokens that were really computed, over the time until every request had its first token."""
    computed = sum(answer.prompt_tokens - answer.cached_tokens for answer in together if answer.prompt_tokens)
    return computed / max(answer.chunks[0].seconds for answer in together) if computed > 0 else None


def gaps(answer: Answer) -> list[float]:
    """A reader waits this long, however many tokens then come."""
    return [later.seconds - earlier.seconds for earlier, later in zip(answer.chunks, answer.chunks[1:])]


def most_at_once(together: Sequence[Answer]) -> int:
    """How many of the requests were being answered at the same moment."""
    spans = [(answer.chunks[0].seconds, answer.chunks[-1].seconds) for answer in together]
    return max(sum(first <= moment <= last for first, last in spans) for moment, _ in spans)


def round_figures(iterations: Sequence[Sequence[Answer]]) -> dict[str, float]:
    """Each iteration is the answers to the requests that were sent together."""
    streamed = [together for together in iterations if not any(map(was_held_back, together))]
    answers = [answer for together in streamed for answer in together]
    return _medians(
        first_token_seconds=(answer.chunks[0].seconds for answer in answers),
        prefill_tokens_per_second=map(prefill_rate, streamed),
        decode_tokens_per_second=map(decode_rate, answers),
    )


def _medians(**series: Iterable[float | None]) -> dict[str, float]:
    known = {name: [value for value in values if value is not None] for name, values in series.items()}
    return {name: median(values) for name, values in known.items() if values}
