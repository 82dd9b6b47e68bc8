"""What a real llama-server streamed, and what llama-bench gave on a real Orin."""

import json
import re

import pytest

from edgebench_agent.devices.catalogue import find_devices
from edgebench_agent.results.explain.token_rate import explain_token_rate, parse_model_size
from edgebench_agent.runtimes.language.client import Client
from edgebench_agent.runtimes.openai.engine import read_answer


def test_the_role_chunk_of_a_chat_stream_is_no_token(capture):
    events = re.findall(r"^data: (\{.*)", capture("models/llama-server-chat-stream.txt"), re.M)
    answer = read_answer(list(enumerate(map(json.loads, events))), 4, Client("", 1))
    assert [chunk.seconds for chunk in answer.chunks] == [1, 2, 3, 4]
    assert (answer.new_tokens, answer.prompt_tokens, answer.cached_tokens) == (4, 37, 0)


@pytest.mark.parametrize(("test", "possible"), [("tg128", True), ("pp512", False)])
def test_only_the_decode_row_of_llama_bench_is_possible_as_a_decode_rate(capture, test, possible):
    row = next(line for line in capture("models/llama-bench-agx-orin.txt").splitlines() if test in line).split("|")
    size, rate = parse_model_size(row[2]), float(row[-2].split()[0])
    assert explain_token_rate(find_devices("AGX Orin 64GB"), size, rate).possible is possible
