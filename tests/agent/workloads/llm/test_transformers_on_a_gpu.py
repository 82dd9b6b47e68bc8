"""It needs transformers as well as a CUDA device. The model has random weights."""

import importlib

import pytest

from tests.support.programs import only, run_plan

pytestmark = pytest.mark.gpu
SIZES = {"hidden_size": 1024, "intermediate_size": 4096, "num_hidden_layers": 4, "num_attention_heads": 8}


def test_generating_on_cuda(tmp_path):
    transformers = importlib.import_module("transformers")
    model = transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=1000, **SIZES))
    model.save_pretrained(tmp_path / "model")
    entry = f"model: {tmp_path}/model, device: cuda, dtype: fp16, prompt_tokens: [64, 1900], concurrency: [1, 8]"
    cases = run_plan(tmp_path, f"benchmarks: [{{workload: llm, {entry}}}]")["cases"]
    weight_bytes = 2 * (model.num_parameters() - 1000 * 1024)
    for case in cases:
        metrics = case["metrics"]
        assert (case["device"], case["details"]["dtype"], metrics["gpu_layers_ratio"]) == ("cuda:0", "fp16", 1)
        assert (metrics["new_tokens_used"], metrics["weight_bytes"]) == (128, weight_bytes)
        assert metrics["peak_memory_bytes"] > weight_bytes + metrics["kv_cache_bytes"]
        # The two parts are timed on the host and the whole by CUDA events, so they agree only if each token waited.
        parts = metrics["first_token_seconds"] + 127 / metrics["decode_tokens_per_second"]
        assert parts == pytest.approx(case["seconds"]["median"], rel=0.1)
        assert metrics.get("bandwidth_ratio", 0) < 1
    small, large = only(cases, prompt_tokens=64, concurrency=1), only(cases, prompt_tokens=1900, concurrency=8)
    assert large["metrics"]["first_token_seconds"] > 2 * small["metrics"]["first_token_seconds"]
    assert large["metrics"]["peak_memory_bytes"] > 2 * small["metrics"]["peak_memory_bytes"]
