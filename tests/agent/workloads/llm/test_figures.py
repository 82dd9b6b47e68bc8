"""From synthetic answers and journals to figures and findings."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as some

from edgebench_agent.runtimes.language.engine import Answer, Chunk
from edgebench_agent.runtimes.language.sizes import ModelSizes
from edgebench_agent.workloads.llm import figures
from edgebench_agent.workloads.llm.tally import Tally


def answer(sizes, is_counted=False, step=0.02):
    """Chunks with these numbers of tokens. The first token is made after a second."""
    totals = [sum(sizes[: index + 1]) for index in range(len(sizes))]
    chunks = [
        Chunk(1 + (total - 1) * step, 4 * size, total if is_counted else None) for size, total in zip(sizes, totals)
    ]
    return Answer(chunks, totals[-1], 500)


@given(some.lists(some.integers(1, 9), min_size=2, max_size=30), some.booleans())
def test_the_decode_rate_does_not_depend_on_how_tokens_are_chunked(sizes, is_counted):
    assert figures.decode_rate(answer(sizes, is_counted)) == pytest.approx(50)


def test_a_long_first_word_is_still_one_token():
    even = answer([1] * 10)
    assert figures.first_chunk_tokens(replace(even, chunks=[Chunk(1, 40), *even.chunks[1:]])) == 1


def test_one_token_has_a_first_token_and_no_decode_rate():
    assert figures.round_figures([[answer([1])]]) == {"first_token_seconds": 1, "prefill_tokens_per_second": 500}


def test_an_answer_that_a_proxy_held_back_gives_no_figure():
    assert figures.round_figures([[answer([1] * 100, step=1e-5)]]) == {}


def test_the_p99_gap_waits_for_a_hundred_gaps_and_shows_a_stall():
    smooth = answer([1] * 41)
    stalled = replace(smooth, chunks=[*smooth.chunks[:-1], Chunk(smooth.chunks[-1].seconds + 0.5, 4)])
    tally, seen = Tally(None, {}), []
    for _ in range(3):
        tally.start_round()
        tally.add([stalled])
        seen.append(tally.end_round(0).round_metrics.get("token_gap_p99_seconds"))
    assert seen == [None, None, pytest.approx(0.52)]


def test_warm_up_is_left_out_and_counts_are_means_over_all_rounds():
    tally = Tally(ModelSizes(0, 0, 1, cache_values_per_token=100), {})
    tally.add([answer([1] * 99)])
    for count in (10, 30):
        tally.start_round()
        tally.add([answer([1] * count)] * 2)
        metrics = tally.end_round(page_faults=0).metrics
    assert (metrics["items"], metrics["new_tokens_used"]) == (40, 20)
    assert metrics["kv_cache_bytes"] == 2 * (500 + 10) * 100 * 2
