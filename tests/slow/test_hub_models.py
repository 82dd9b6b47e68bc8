"""Published models, fetched by name, and torch.compile."""

import json

import pytest
import torch

from tests.support.programs import CONTROLLER, call, only, run_plan, write_plan
from tests.support.sshd import running_fleet


def test_resnet_50_needs_only_its_name():
    (case,) = json.loads(call(CONTROLLER, "run", "hf:microsoft/resnet-50", "--format", "json").stdout)["hosts"][0][
        "cases"
    ]
    metrics = case["metrics"]
    assert (case["id"], case["status"]) == ("model[model=hf:microsoft/resnet-50,runtime=torch]", "ok")
    assert case["details"]["inputs"] == "pixel_values 1x3x224x224"
    assert metrics["flops"] == pytest.approx(8.178e9, rel=1e-3)
    assert metrics["latency_p50_seconds"] <= metrics["latency_max_seconds"]
    # Its weights are 102 MB.
    assert 90e6 < metrics["peak_memory_bytes"] < 600e6


def test_minilm_travels_to_a_host_that_has_no_hub(tmp_path):
    plan = """
        defaults: {inputs: {input_ids: 32}, budget: 500ms, device: cpu}
        benchmarks:
          - {workload: model, model: hf:Xenova/all-MiniLM-L6-v2}
          - {workload: model, model: hf:Xenova/all-MiniLM-L6-v2/onnx/model_quantized.onnx}
    """
    (tmp_path / "fleet").mkdir()
    with running_fleet(tmp_path / "fleet", variables={"a": {"HF_HUB_OFFLINE": 1}}) as fleet:
        arguments = "-F", fleet.config(tmp_path), "-H", "a", "--python", CONTROLLER[0], "--format", "json"
        done = call(CONTROLLER, "run", write_plan(tmp_path, plan), *arguments)
    whole, quantized = json.loads(done.stdout)["hosts"][0]["cases"]
    assert whole["params"]["model"] == "hf:Xenova/all-MiniLM-L6-v2/onnx/model.onnx"
    assert whole["metrics"]["relative_error"] < 1e-4
    # Six layers of width 384: twelve squares' worth of weights for each word, and the two products of attention.
    flops = 2 * 6 * (32 * 12 * 384**2 + 2 * 32**2 * 384)
    assert whole["metrics"]["flops"] == quantized["metrics"]["flops"] == flops
    assert (quantized["details"]["saved_dtype"], quantized["details"]["arithmetic"]) == ("int8", "int8")


def test_an_export_is_compiled(tmp_path):
    network = torch.nn.Sequential(torch.nn.Linear(64, 64), torch.nn.GELU(), torch.nn.LayerNorm(64))
    torch.export.save(torch.export.export(network, (torch.ones(4, 64),)), tmp_path / "net.pt2")
    plan = "benchmarks: [{workload: model, model: net.pt2, runtime: [torch, compiled], device: cpu, budget: 200ms}]"
    cases = run_plan(tmp_path, plan, env={"TORCHINDUCTOR_CACHE_DIR": str(tmp_path / "inductor")})["cases"]
    eager, compiled = (only(cases, runtime=runtime)["metrics"] for runtime in ("torch", "compiled"))
    assert list((tmp_path / "inductor").rglob("*.so"))
    assert compiled["relative_error"] < 1e-5
    assert compiled["first_call_seconds"] > eager["first_call_seconds"]
    assert (eager["speedup"], compiled["flops"]) == (1, 2 * 4 * 64 * 64)
