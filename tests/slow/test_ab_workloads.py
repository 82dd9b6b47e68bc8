"""`ab` on the workloads whose processes are slow to start, and with a power sensor in real time."""

import os

import numpy
import pytest

import edgebench
from tests.support.averaging import AveragingOrin
from tests.support.language_models import llama_server_shim, tiny_gguf
from tests.support.models import save_onnx
from tests.support.versions import function, write_files


def compared(folder, entry, **options):
    """The row, and its metrics by name."""
    plan = write_files(folder / "new", {"plan.yaml": [entry]}) / "plan.yaml"
    (row,) = edgebench.ab(plan, old=folder / "old", **options).comparison.rows
    return row, {one.name: one for one in row.metrics}


def test_a_language_model_with_more_layers_decodes_more_slowly(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{llama_server_shim(tmp_path)}:{os.environ['PATH']}")
    for side, layers in (("old", 1), ("new", 24)):
        (tmp_path / side).mkdir()
        tiny_gguf(tmp_path / side / "tiny.gguf", layers=layers)
    entry = {"workload": "llm", "model": "tiny.gguf", "threads": 1, "prompt_tokens": 32, "new_tokens": 32}
    row, metrics = compared(tmp_path, {**entry, "budget": "500ms"})
    assert (row.verdict, metrics["decode_tokens_per_second"].verdict) == ("slower", "worse")
    assert metrics["decode_tokens_per_second"].high < 1


def test_a_model_with_more_layers_has_a_longer_latency(tmp_path):
    for side, layers in (("old", 1), ("new", 40)):
        (tmp_path / side).mkdir()
        nodes = [("MatMul", [f"x{layer}", "matrix"], f"x{layer + 1}", {}) for layer in range(layers)]
        weights = {"matrix": numpy.eye(256, dtype="float32")}
        save_onnx(tmp_path / side / "model.onnx", nodes, {"x0": ("float32", ("batch", 256))}, weights)
    row, metrics = compared(tmp_path, {"workload": "model", "model": "model.onnx", "device": "cpu", "budget": "500ms"})
    assert (row.verdict, metrics["latency_p50_seconds"].verdict) == ("slower", "worse")


def test_a_side_that_draws_more_power_in_the_same_time_is_worse(tmp_path, monkeypatch):
    orin, log = AveragingOrin(tmp_path / "orin", 0.1), tmp_path / "draws"
    monkeypatch.setenv("EDGEBENCH_SYSROOT", str(orin.root))
    for side, watts in (("old", 5), ("new", 20)):
        write_files(tmp_path / side, {"work.sh": f"echo {watts} >> {log}; sleep 0.04"})
    entry = {"workload": "command", "run": "sh work.sh", "files": ["work.sh"], "budget": "1s"}
    with orin.following(log):
        row, metrics = compared(tmp_path, entry, threshold=0.5)
    assert (row.verdict, metrics["joules.module"].verdict, row.is_regression) == ("same", "worse", True)
    assert metrics["joules.module"].ratio == pytest.approx(4, rel=0.25)


def test_a_cost_that_every_tenth_call_pays_is_found(tmp_path):
    source = "import itertools, time\ndef build(device):\n    calls = itertools.count(1)\n"
    for side, pause in (("old", 0.001), ("new", 0.1)):
        call = f"    return lambda: time.sleep(0.001 if next(calls) % 10 else {pause})"
        write_files(tmp_path / side, {"work.py": source + call})
    row, _ = compared(tmp_path, function(budget="2s"), threshold=0.2)
    assert row.verdict == "slower"
    assert "these are mean times" in row.reason
