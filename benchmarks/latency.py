"""A model's percentiles beside a bare loop's and MLPerf LoadGen's, and a planted stall."""

from __future__ import annotations

import itertools
import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import mlperf_loadgen as loadgen
import numpy
import onnxruntime
import torch

from benchmarks.pairs import Pairs, alternate
from benchmarks.rounds import sampler_and_rounds
from edgebench_agent.base.units import format_seconds
from edgebench_agent.timing.statistics import median, median_interval
from tests.support.models import save_onnx

# LoadGen needs 64 calls for a valid p90.
LOADGEN_CALLS = 100
STALL_SECONDS = 0.02
STALLING = f"""
import itertools, time, numpy, onnxruntime

def build(device):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session, calls = onnxruntime.InferenceSession("net.onnx", options), itertools.count(1)
    inputs = {{"x": numpy.ones((1, 32, 32, 32), "float32")}}
    return lambda: (session.run(None, inputs), next(calls) % 50 or time.sleep({STALL_SECONDS}))
"""


def save_models(folder: Path) -> None:
    """Four convolutions. One thread runs them, so that neither side's idle threads spin beside the other's."""
    layers = [torch.nn.Conv2d(32, 32, 3, padding=1, bias=False) for _ in range(4)]
    torch.jit.script(torch.nn.Sequential(*layers)).save(folder / "net.pt")
    names = ["x", "a", "b", "c", "d"]
    nodes = [("Conv", [source, f"to {name}"], name, {"pads": [1] * 4}) for source, name in itertools.pairwise(names)]
    weights = {f"to {name}": layer.weight.detach().numpy() for name, layer in zip(names[1:], layers, strict=True)}
    nodes.append(("Flatten", ["d"], "y", {}))
    save_onnx(folder / "net.onnx", nodes, {"x": ("float32", ["batch", 32, 32, 32])}, weights)


def bare_call(model: Path, batch: int) -> Callable[[], object]:
    images = numpy.random.default_rng(0).random((batch, 32, 32, 32), dtype="float32")
    if model.suffix == ".pt":
        torch.set_num_threads(1)
        module, tensor = torch.jit.load(model).eval(), torch.from_numpy(images)
        return torch.inference_mode()(lambda: module(tensor))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options)
    return lambda: session.run(None, {"x": images})


def bare_p50(call: Callable[[], object], seconds: float) -> float:
    times, end = [], time.perf_counter() + seconds
    while (began := time.perf_counter()) < end:
        call()
        times.append(time.perf_counter() - began)
    return median(times)


def loadgen_p90(call: Callable[[], object], folder: Path) -> float:
    def issue(samples: list[loadgen.QuerySample]) -> None:
        call()
        loadgen.QuerySamplesComplete([loadgen.QuerySampleResponse(sample.id, 0, 0) for sample in samples])

    settings, logs = loadgen.TestSettings(), loadgen.LogSettings()
    settings.scenario, settings.mode = loadgen.TestScenario.SingleStream, loadgen.TestMode.PerformanceOnly
    settings.min_duration_ms, settings.min_query_count = 0, LOADGEN_CALLS
    logs.log_output.outdir, logs.enable_trace = str(folder), False
    system = loadgen.ConstructSUT(issue, lambda: None)
    samples = loadgen.ConstructQSL(1, 1, lambda indices: None, lambda indices: None)
    loadgen.StartTestWithLogSettings(system, samples, settings, logs)
    loadgen.DestroyQSL(samples)
    loadgen.DestroySUT(system)
    summary = (folder / "mlperf_log_summary.txt").read_text()
    if "Result is : VALID" not in summary:
        raise SystemExit(summary)
    return int(re.search(r"90\.00 percentile latency \(ns\)\s*: (\d+)", summary)[1]) / 1e9


def report_agreement(pairs: Pairs, what: str, peer: str, within: float) -> bool:
    ratios = [ours / theirs for ours, theirs in zip(pairs.ours, pairs.peer, strict=True)]
    low, high = median_interval(ratios)
    is_missed = high < 1 - within or low > 1 + within
    verdict = "MISSED" if is_missed else "met" if 1 - within <= low and high <= 1 + within else "unresolved"
    print(
        f"{what}: {format_seconds(median(pairs.ours))}, {peer} {format_seconds(median(pairs.peer))}: "
        f"{median(ratios):.3f} of it ({low:.3f} to {high:.3f}, {len(ratios)} pairs); within {within:.0%}: {verdict}",
        flush=True,
    )
    return not is_missed


def beside_a_peer(model: Path, batch: int, percent: int, pairs: int) -> bool:
    call = bare_call(model, batch)
    seconds = LOADGEN_CALLS * bare_p50(call, 0.3) if percent == 90 else 0.04
    entry = {"model": model.name, "batch": batch, "threads": 1, "device": "cpu"}
    entry["inputs"] = {"x" if model.suffix == ".onnx" else "input": "32x32x32"}
    with sampler_and_rounds(seconds, model.parent, workload="model", **entry) as (sampler, ours), sampler.running():
        peer = (lambda: loadgen_p90(call, model.parent)) if percent == 90 else (lambda: bare_p50(call, seconds))
        timed = alternate(lambda: ours(percent=percent), peer, pairs)
    name, within = ("LoadGen", 0.05) if percent == 90 else ("a bare loop", 0.02)
    return report_agreement(timed, f"p{percent} of {model.name} at batch {batch}", name, within)


def planted_stall(folder: Path) -> bool:
    (folder / "stalling.py").write_text(STALLING)
    entry = {"workload": "python", "file": "stalling.py", "files": ["net.onnx"], "torch": False}
    (folder / "plan.yaml").write_text(json.dumps({"benchmarks": [entry]}))
    command = [sys.executable, "-m", "edgebench_agent", "run", folder / "plan.yaml", "--format", "json"]
    (case,) = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["hosts"][0]["cases"]
    p50, p90, p99 = (case["metrics"][f"latency_p{percent}_seconds"] for percent in (50, 90, 99))
    met = p90 < p50 + STALL_SECONDS / 10 and p99 > STALL_SECONDS
    print(
        f"a stall of {format_seconds(STALL_SECONDS)} in one call of 50: p50 {format_seconds(p50)}, "
        f"p90 {format_seconds(p90)}, p99 {format_seconds(p99)}: {'met' if met else 'MISSED'}"
    )
    return met


def main() -> bool:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        save_models(folder)
        met = [
            beside_a_peer(folder / "net.onnx", batch=1, percent=50, pairs=100),
            beside_a_peer(folder / "net.pt", batch=1, percent=50, pairs=100),
            beside_a_peer(folder / "net.onnx", batch=2, percent=90, pairs=60),
            planted_stall(folder),
        ]
    return all(met)


if __name__ == "__main__":
    sys.exit(not main())
