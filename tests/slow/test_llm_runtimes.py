"""SmolLM2-135M-Instruct in every real runtime."""

import contextlib
import json
import os

import pytest
import transformers

from tests.support.language_models import LLAMA, tiny_gguf
from tests.support.model_servers import OLLAMA, running_llama_server, running_ollama
from tests.support.programs import CONTROLLER, call, eventually, findings_of, only, run_plan, write_plan
from tests.support.smollm import NAME, smollm_gguf

LENGTHS = "prompt_tokens: 40, new_tokens: 8, budget: 1ms"
FIGURES = ("first_token_seconds", "prefill_tokens_per_second", "decode_tokens_per_second", "peak_memory_bytes")
LIES = {"prompt-cached", "prompt-cut", "prompt-longer", "stopped-early", "not-streamed", "tokens-not-counted"}
# 134.5 million weights, of 8.5 bits in Q8_0.
Q8_BYTES, BF16_BYTES = 143_025_408, 2 * 134_515_008


@pytest.fixture(autouse=True)
def _servers_on_the_path(monkeypatch):
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{LLAMA}:{OLLAMA}")


def measure(folder, *entries, status=0, env=None):
    lines = [f"- {{workload: llm, {entry}}}" for entry in entries]
    return run_plan(folder, "\n".join([f"defaults: {{{LENGTHS}}}", "benchmarks:", *lines]), status, env)["cases"]


def assert_true(case, weight_bytes=None):
    metrics = case["metrics"]
    assert (metrics["prompt_tokens_used"], metrics["new_tokens_used"]) == (40, 8)
    assert not LIES & findings_of(case).keys()
    assert all(case["intervals"][name][0] <= metrics[name] <= case["intervals"][name][1] for name in FIGURES)
    assert metrics["peak_memory_bytes"] > Q8_BYTES
    if weight_bytes:
        assert metrics["weight_bytes"] == weight_bytes
        # 30 layers hold keys and values of 3 heads of 64, in two bytes, for the prompt and half of the answer.
        assert metrics["kv_cache_bytes"] == 30 * 2 * 3 * 64 * 2 * (40 + 4)
        assert 0 < metrics["bandwidth_ratio"] < 1.5
        assert metrics["load_seconds"] > 0


def test_a_gguf_in_llama_cpp_and_in_an_ollama_of_our_own(tmp_path):
    model = smollm_gguf()
    changed = model.stat().st_mtime_ns
    entry = f"model: {model}, threads: 1, context: 256, runtime: [llama.cpp, ollama], prompt_tokens: [40, 300]"
    cases = measure(tmp_path, entry, status=1)
    for runtime, words in (("llama.cpp", "exceeds the available context size"), ("ollama", "exceeds the context")):
        assert_true(only(cases, runtime=runtime, prompt_tokens=40), Q8_BYTES)
        assert words in only(cases, runtime=runtime, prompt_tokens=300)["reason"]
    assert model.stat().st_mtime_ns == changed
    eventually(lambda: not processes_of(tmp_path), 20)


def test_a_running_ollama_by_the_models_name(tmp_path):
    with running_ollama(tmp_path, smollm_gguf(), "smol") as url:
        good, absent = measure(tmp_path, f"model: [smol, absent], runtime: ollama, threads: 1, url: '{url}'", status=1)
    assert_true(good, Q8_BYTES)
    assert "answered 404: model 'absent' not found" in absent["reason"]


def test_a_running_llama_server_through_both_of_its_apis(tmp_path):
    with running_llama_server(smollm_gguf(), "--api-key", "synthetic-key") as url:
        entry = f"model: smol, url: '{url}/v1'"
        keyed = f"{entry}, runtime: [openai, llama.cpp], secrets: [KEY], weights: 143MB"
        *good, keyless = measure(tmp_path, keyed, f"{entry}, new_tokens: 9", status=1, env={"KEY": "synthetic-key"})
    for case in good:
        assert_true(case)
        assert (case["metrics"]["weight_bytes"], case["details"]["server"]) == (143e6, "local")
    assert "answered 401: Invalid API Key" in keyless["reason"]


def test_transformers_by_the_hubs_name(tmp_path):
    entry = f"model: 'hf:{NAME}', threads: 1, device: cpu"
    alone, together, long = measure(
        tmp_path, f"{entry}, concurrency: [1, 2]", f"{entry}, prompt_tokens: 9000", status=1
    )
    assert_true(alone, BF16_BYTES)
    assert (alone["details"]["dtype"], together["metrics"]["items"]) == ("bf16", 16)
    assert alone["metrics"]["load_seconds"] == together["metrics"]["load_seconds"]
    assert "exceed the context of 8192" in long["reason"]


def test_transformers_never_stops_early_and_names_a_damaged_folder(tmp_path):
    sizes = {"vocab_size": 2, "hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    # Whatever it writes would end its text.
    model = transformers.LlamaForCausalLM(transformers.LlamaConfig(**sizes, bos_token_id=0, eos_token_id=[0, 1]))
    for name in ("whole", "cut", "other"):
        model.save_pretrained(tmp_path / name)
    os.truncate(tmp_path / "cut/model.safetensors", 5000)
    transformers.LlamaConfig(**{**sizes, "num_hidden_layers": 2}).save_pretrained(tmp_path / "other")
    whole, cut, other = measure(tmp_path, "model: [whole, cut, other], threads: 1, device: cpu", status=1)
    assert (whole["metrics"]["new_tokens_used"], whole["details"]["dtype"]) == (8, "fp32")
    assert whole["metrics"]["weight_bytes"] == 4 * (model.num_parameters() - 2 * 32)
    assert "transformers cannot load cut" in cut["reason"]
    assert "other lacks 9 of its weights" in other["reason"]


def test_ab_tells_two_versions_of_a_model_apart(tmp_path):
    (tmp_path / "old").mkdir()
    tiny_gguf(tmp_path / "old/tiny.gguf", layers=1)
    tiny_gguf(tmp_path / "tiny.gguf", layers=40)
    for folder in (tmp_path, tmp_path / "old"):
        write_plan(
            folder, "benchmarks: [{workload: llm, model: tiny.gguf, threads: 1, prompt_tokens: 8, new_tokens: 10}]"
        )
    done = call(CONTROLLER, "ab", "plan.yaml", "--old", "old", "--format", "json", cwd=tmp_path, status=3)
    (row,) = json.loads(done.stdout)["rows"]
    verdicts = {metric["name"]: metric["verdict"] for metric in row["metrics"]}
    assert (row["verdict"], verdicts["decode_tokens_per_second"]) == ("slower", "worse")
    eventually(lambda: not processes_of(tmp_path), 20)


def processes_of(folder):
    """Those that a run in this test's home started."""
    found = []
    for process in filter(str.isdecimal, os.listdir("/proc")):
        with contextlib.suppress(OSError), open(f"/proc/{process}/environ", "rb") as environment:
            found += [process] * (f"EDGEBENCH_HOME={folder}/home\0".encode() in environment.read())
    return found
