"""What every torch that the agent supports can run."""

import pytest
import torch

from edgebench_agent.core.task import Failure, Skip
from tests.support.models import built
from tests.support.programs import only, run_plan

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit")


def network():
    torch.manual_seed(0)
    layers = torch.nn.Conv2d(3, 8, 3, padding=1), torch.nn.Dropout(), torch.nn.Flatten(), torch.nn.Linear(2048, 10)
    return torch.nn.Sequential(*layers)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("torch")
    torch.jit.script(network()).save(str(folder / "script.pt"))
    torch.save(network().state_dict(), folder / "weights.pth")
    torch.save({"epoch": 3, "model": network().state_dict()}, folder / "old.pt", _use_new_zipfile_serialization=False)
    torch.save(network(), folder / "module.pt")
    (folder / "cut.pt").write_bytes((folder / "script.pt").read_bytes()[:5000])
    (folder / "notes.pt").write_text("not a model")
    return folder


@pytest.mark.parametrize("entry", ["model: script.pt", "model: module.pt, unpickle: true"])
def test_a_model_runs_for_inference_and_bf16_has_its_error(folder, entry):
    task, facts = built(folder, f"{entry}, inputs: {{input: 3x16x16}}, batch: 2, dtype: bf16")
    assert (task.items, task.run().dtype, facts.details["saved_dtype"]) == (2, torch.bfloat16, "fp32")
    # With dropout still on, the two would be far apart.
    assert 1e-4 < facts.metrics["relative_error"] < 0.2


@pytest.mark.parametrize(
    ("entry", "error", "said"),
    [
        ("model: weights.pth", Failure, r"weights.pth holds weights alone \(a state dict\).*torch.export.save"),
        ("model: old.pt", Failure, "old.pt holds weights alone"),
        ("model: module.pt", Failure, "module.pt is a pickled module.*'unpickle: true'"),
        ("model: cut.pt", Failure, r"cut.pt is cut short or damaged \(5,000 bytes\)"),
        ("model: notes.pt", Failure, "notes.pt is not a model that edgebench knows"),
        ("model: script.pt", Failure, r"does not give the shape of its input 'input'.*\{input: 3x224x224\}"),
        ("model: script.pt, inputs: {input: 1x3x16x16}", Failure, "on input 1x1x3x16x16 .*without the batch"),
        ("model: script.pt, runtime: compiled", Skip, "is TorchScript, which runs only with 'runtime: torch'"),
        ("model: script.pt, dtype: int8", Skip, "cannot turn a saved model into int8"),
    ],
)
def test_bad_input_gets_the_cause_and_the_way_out(folder, entry, error, said):
    with pytest.raises(error, match=said):
        built(folder, entry)


def test_a_pickle_is_not_loaded_unasked(folder, monkeypatch):
    monkeypatch.setattr(torch, "load", lambda *arguments, **options: pytest.fail("it was unpickled"))
    with pytest.raises(Failure, match="pickled module"):
        built(folder, "model: module.pt, inputs: {input: 3x16x16}")


@pytest.mark.gpu
def test_on_cuda_each_type_has_its_error_and_copies_cost_time(tmp_path):
    torch.manual_seed(0)
    layers = torch.nn.Conv2d(64, 64, 3), torch.nn.ReLU(), torch.nn.Conv2d(64, 64, 3)
    torch.jit.script(torch.nn.Sequential(*layers)).save(str(tmp_path / "net.pt"))
    plan = """
        defaults: {model: net.pt, inputs: {input: 64x128x128}, batch: 8, device: cuda, budget: 1s}
        benchmarks:
          - {workload: model, dtype: [fp32, tf32, fp16], copies: false}
          - {workload: model, dtype: fp32}
          - {workload: model, dtype: fp16, copies: false, rate: 50}
    """
    fp32, tf32, fp16, copying, paced = (case["metrics"] for case in run_plan(tmp_path, plan)["cases"])
    assert fp32["relative_error"] < 2e-5 < tf32["relative_error"] < 2e-3
    assert 2e-5 < fp16["relative_error"] < 5e-3
    assert copying["latency_p50_seconds"] > fp32["latency_p50_seconds"] > fp16["latency_p50_seconds"]
    assert fp16["speedup"] > 1
    assert 0 < fp16["peak_ratio"] < 1
    assert fp32["peak_memory_bytes"] > 8 * 64 * 128 * 128 * 4
    assert paced["items_per_second"] == pytest.approx(8 * 50, rel=0.1)


@pytest.mark.gpu
def test_on_cuda_an_export_from_the_cpu_runs_eager_and_compiled(tmp_path):
    class Positions(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.layer = torch.nn.Linear(256, 256)

        def forward(self, x):
            # This writes the CPU into the graph.
            return self.layer(x + torch.arange(256, device=x.device) / 256)

    torch.export.save(torch.export.export(Positions(), (torch.ones(4, 256),)), tmp_path / "net.pt2")
    plan = "benchmarks: [{workload: model, model: net.pt2, runtime: [torch, compiled], device: cuda, budget: 300ms}]"
    cases = run_plan(tmp_path, plan)["cases"]
    for runtime in ("torch", "compiled"):
        assert only(cases, runtime=runtime)["metrics"]["relative_error"] < 1e-5


@pytest.mark.gpu
def test_on_cuda_a_python_case_is_waited_for_in_single_calls(tmp_path):
    (tmp_path / "work.py").write_text(
        "import torch\ndef build(device):\n    x = torch.ones(2048, 2048, device=device)\n    return lambda: x @ x\n"
    )
    (case,) = run_plan(tmp_path, "benchmarks: [{workload: python, file: work.py, device: cuda}]")["cases"]
    assert 0.9 < case["metrics"]["latency_p50_seconds"] / case["seconds"]["median"] < 2
