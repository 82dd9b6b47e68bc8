"""Against a synthetic server, with planted timing, lies and faults."""

import socket
import threading
from pathlib import Path
from statistics import median

import pytest

from edgebench_agent.core.task import Context, Failure
from edgebench_agent.runtimes.language.client import Client
from edgebench_agent.runtimes.ollama.engine import default_url
from edgebench_agent.runtimes.openai.engine import read_answer
from edgebench_agent.workloads.llm import loading, task
from tests.support.journals import SyntheticRun
from tests.support.planted_server import planted_server
from tests.support.programs import run_plan


@pytest.fixture(autouse=True)
def _a_new_worker(monkeypatch):
    monkeypatch.setattr(loading, "_loaded", {})


def measure(url, timeout=60, rounds=2, **more):
    """The case's result, from rounds of one request."""
    params = {
        "model": "planted",
        "url": url,
        "runtime": "openai",
        "concurrency": 1,
        "prompt_tokens": 100,
        "new_tokens": 20,
        **more,
    }
    built, run = task.build(params, Context("host", timeout, Path())), SyntheticRun(gpus=[], jetson=None)
    index = run.case("llm", "host", **params)
    run.facts(index, built.check())
    for _ in range(rounds):
        built.start_round()
        built.run()
        run.round(index, 1.0)
        run.facts(index, built.observe())
    run.done(index)
    return run.host().cases[0]


def codes(case):
    return {finding.code for finding in case.findings}


def test_first_token_and_decode_rate_are_within_3_percent_with_several_tokens_in_a_chunk(tmp_path):
    timing = {"prefill_seconds": 1.5, "token_seconds": 0.05, "tokens_per_chunk": 4}
    with planted_server(routes=["/v1/chat/completions"], **timing) as server:
        entry = f"{{workload: llm, model: m, url: '{server.url}', prompt_tokens: 200, new_tokens: 32, budget: 1ms}}"
        (case,) = run_plan(tmp_path, f"benchmarks: [{entry}]")["cases"]
    # A loaded machine makes the server late too, so the truth is when it really sent.
    timed, metrics = server.sent[-len(case["samples"]) :], case["metrics"]
    first_token = median(times[0] - came for came, times in timed)
    assert metrics["first_token_seconds"] == pytest.approx(first_token, rel=0.03)
    assert metrics["prefill_tokens_per_second"] == pytest.approx(200 / first_token, rel=0.03)
    # The first chunk brings 4 of the 32 tokens. Counting it as one would be 11% off.
    decode = median(28 / (times[-1] - times[0]) for _, times in timed)
    assert metrics["decode_tokens_per_second"] == pytest.approx(decode, rel=0.03)
    assert (metrics["prompt_tokens_used"], metrics["new_tokens_used"], metrics["tokens_per_chunk"]) == (200, 32, 4)
    for name in ("first_token_seconds", "prefill_tokens_per_second", "decode_tokens_per_second", "peak_memory_bytes"):
        assert case["intervals"][name][0] <= metrics[name] <= case["intervals"][name][1]
    assert "token_gap_p99_seconds" not in metrics


@pytest.mark.parametrize(
    ("planted", "runtime"),
    [
        ({"usage": "in each chunk", "tokens_per_chunk": 5}, "openai"),
        ({"is_strict": True, "template_tokens": 30}, "openai"),
        ({"is_strict": True, "routes": ["/v1/chat/completions"]}, "openai"),
        ({"is_strict": True, "is_reasoning": True, "routes": ["/v1/chat/completions"]}, "openai"),
        ({}, "ollama"),
    ],
)
def test_every_dialect_gets_the_lengths_that_were_asked_for_and_no_finding(planted, runtime):
    with planted_server(**planted) as server:
        case = measure(server.url, runtime=runtime)
    assert (case.metrics["prompt_tokens_used"], case.metrics["new_tokens_used"], case.metrics["items"]) == (100, 20, 20)
    assert not codes(case)


@pytest.mark.parametrize("runtime", ["openai", "ollama"])
def test_no_prompt_begins_like_an_earlier_one_even_in_another_run(runtime):
    with planted_server() as server:
        for _ in range(2):
            measure(server.url, runtime=runtime, new_tokens=1, rounds=4)
    beginnings = [tuple(prompt.split()[:6]) for prompt in server.prompts if len(prompt.split()) > 90]
    assert len(set(beginnings)) == len(beginnings) == 8


@pytest.mark.parametrize(
    ("planted", "code", "counts"),
    [
        ({"cached_tokens": 99}, "prompt-cached", {"cached_tokens": 99}),
        ({"longest_prompt": 64}, "prompt-cut", {"prompt_tokens_used": 64}),
        ({"longest_prompt": 64, "runtime": "ollama"}, "prompt-cut", {"prompt_tokens_used": 64}),
        ({"template_tokens": 150}, "prompt-longer", {"prompt_tokens_used": 154}),
        ({"longest_answer": 7}, "stopped-early", {"new_tokens_used": 7, "items": 7}),
        ({"longest_answer": 7, "runtime": "ollama"}, "stopped-early", {"new_tokens_used": 7, "items": 7}),
        ({"usage": "never"}, "tokens-not-counted", {"new_tokens_used": 20, "prefill_tokens_per_second": None}),
        ({"tokens_per_chunk": 20}, "not-streamed", {"first_token_seconds": None, "decode_tokens_per_second": None}),
    ],
)
def test_a_server_that_does_otherwise_is_named_with_the_real_counts(planted, code, counts):
    settings = dict(planted)
    runtime = settings.pop("runtime", "openai")
    with planted_server(**settings) as server:
        case = measure(server.url, runtime=runtime)
    assert codes(case) == {code}
    assert {name: case.metrics.get(name) for name in counts} == counts


def test_cached_tokens_do_not_raise_the_prefill_rate():
    with planted_server(cached_tokens=90) as server:
        metrics = measure(server.url, rounds=1, new_tokens=2).metrics
    assert metrics["prefill_tokens_per_second"] * metrics["first_token_seconds"] == pytest.approx(10)


@pytest.mark.parametrize(("slots", "at_once"), [(threading.Semaphore(3), 3), (threading.Lock(), 1)])
def test_concurrent_requests_count_together_and_a_queue_is_named(slots, at_once):
    with planted_server(slots=slots, token_seconds=0.02, prefill_seconds=0.1) as server:
        case = measure(server.url, concurrency=3, rounds=5)
    # It is a mean over the rounds, of which a stall may spoil one.
    assert (case.metrics["items"], round(case.metrics["requests_at_once"])) == (60, at_once)
    assert codes(case) == ({"requests-queued"} if at_once == 1 else set())


@pytest.mark.parametrize("runtime", ["openai", "ollama"])
@pytest.mark.parametrize(
    ("planted", "said"),
    [
        ({"key": "k"}, "answered 401: Incorrect API key provided.*'secrets'"),
        ({"refusal": (429, {"error": {"message": "Rate limit reached."}})}, "429: Rate limit reached. Lower"),
        ({"refusal": (500, {"error": "llama runner has died"})}, "answered 500: llama runner has died.$"),
        ({"refusal": (502, "<h1>Bad\n\x1b[31mGateway</h1>")}, "answered 502: <h1>Bad [^\x1b]+Gateway</h1>"),
        ({"refusal": (400, {"message": "maximum context length is 64"})}, "length is 64. Lower 'prompt_tokens'"),
        ({"refusal": (413, {"error": "exceeds the context size"})}, "context size. Lower 'prompt_tokens'"),
        ({"refusal": (200, "<html>a router's login page</html>\n")}, "no JSON object. Check 'url'"),
        ({"routes": ()}, "answered 404: Not Found. Check 'url' and 'model'"),
        ({"fault": "cut"}, "cut its answer short"),
        ({"fault": "close"}, "cut its answer short"),
        ({"fault": "error"}, "broke off with: CUDA error: an illegal memory access"),
        ({"longest_answer": 0}, "no text at all"),
    ],
)
def test_a_fault_fails_the_case_in_the_servers_own_words(planted, said, runtime):
    with planted_server(**planted) as server, pytest.raises(Failure, match=said):
        measure(server.url, runtime=runtime)


def test_a_stall_is_named_before_the_timeout():
    with planted_server(fault="stall") as server, pytest.raises(Failure, match="stalled: it sent nothing for 1"):
        measure(server.url, timeout=2)


def test_a_server_that_is_down():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}/v1"
        with pytest.raises(
            Failure, match=f"the server at {url} cannot be reached from this device: Connection refused"
        ):
            measure(url)


def test_the_key_is_sent_and_never_repeated(monkeypatch):
    with planted_server(key="right") as server:
        monkeypatch.setenv("KEY", "sk-wrong")
        with pytest.raises(Failure, match=r"provided: \*\*\*\."):
            measure(server.url, secrets=["KEY"])
        monkeypatch.setenv("KEY", "right\n")
        assert measure(server.url, secrets=["KEY"]).status == "ok"


def test_an_ollama_model_without_a_url_is_asked_for_where_ollama_host_says(monkeypatch):
    with planted_server() as server:
        monkeypatch.setenv("OLLAMA_HOST", server.url.split("/")[2].replace("127.0.0.1", "0.0.0.0"))
        params = {"model": "llama3.2:1b", "runtime": "ollama", "concurrency": 1, "prompt_tokens": 50, "new_tokens": 2}
        task.build(params, Context("host", 60, Path())).run()
    assert len(server.prompts[-1].split()) == 49


@pytest.mark.parametrize(
    ("written", "url"),
    [
        ("", "http://127.0.0.1:11434"),
        ('"0.0.0.0:8000"', "http://127.0.0.1:8000"),
        ("http://0.0.0.0:11434/", "http://127.0.0.1:11434"),
        ("10.0.0.0", "http://10.0.0.0:11434"),
    ],
)
def test_ollama_host_is_read_as_ollama_reads_it(monkeypatch, written, url):
    monkeypatch.setenv("OLLAMA_HOST", written)
    assert default_url() == url


def test_thinking_that_is_counted_and_not_sent_gives_no_decode_rate():
    def answer(*deltas):
        usage = {"completion_tokens": 10, "completion_tokens_details": {"reasoning_tokens": 7}}
        events = [*({"choices": [{"delta": one}]} for one in deltas), {"choices": [], "usage": usage}]
        return read_answer(list(enumerate(events)), 10, Client("http://127.0.0.1", 1))

    word = {"content": " tok"}
    assert answer({"reasoning": " tok" * 7}, {"content": " tok" * 3}).new_tokens == 10
    assert answer(*[word] * 10).new_tokens == 10
    with pytest.raises(Failure, match=r"did not send the 7 tokens of the model's thinking.*Turn thinking off"):
        answer(*[word] * 3)
    with pytest.raises(Failure, match="did not send the 7 tokens"):
        answer({"role": "assistant"})
