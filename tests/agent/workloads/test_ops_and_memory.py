import dataclasses

import pytest
import torch

from edgebench_agent.core.task import Context, Failure, Skip
from edgebench_agent.workloads.memory import task as memory
from edgebench_agent.workloads.ops import task as ops
from edgebench_agent.workloads.ops.families import ACTIVATIONS, FAMILY_OF
from edgebench_agent.workloads.ops.operations import OPERATIONS
from tests.support.devices import EVERY_DEVICE
from tests.support.programs import only, run_plan


def test_every_op_of_a_plan_is_implemented():
    assert set(FAMILY_OF) == set(OPERATIONS)


@pytest.mark.parametrize("device", EVERY_DEVICE)
@pytest.mark.parametrize("op", FAMILY_OF)
def test_each_op_matches_its_definition(op, device, tmp_path):
    for elements in (1, 300_001):
        built = ops.build({"op": op, "elements": elements}, Context(device, 300, tmp_path))
        assert built.check().metrics["relative_error"] < 5e-5
        assert built.items == elements


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_a_backward_op_is_the_gradient_that_autograd_gives(name):
    x = torch.linspace(-3, 3, 100).requires_grad_()
    y, incoming, out = getattr(torch.nn.functional, name)(x), torch.linspace(1, 2, 100), torch.empty(100)
    saved = y if name in ("sigmoid", "tanh") else x
    OPERATIONS[f"{name}_backward"].bind(out, incoming, saved.detach())()
    assert torch.allclose(out, torch.autograd.grad(y, x, incoming)[0], atol=1e-6)


@pytest.mark.parametrize(("op", "floats"), [("add", 3), ("neg", 2), ("fma", 4), ("sum", 1), ("fourier_features", 17)])
def test_traffic_is_each_input_and_output_once(op, floats, tmp_path):
    assert ops.build({"op": op, "elements": 1000}, Context("cpu", 300, tmp_path)).bytes == 4000 * floats


@pytest.mark.parametrize(
    ("op", "wrong"),
    [
        ("neg", lambda out, x: lambda: torch.neg(x[:-1], out=out[:-1])),
        ("max", lambda out, x: lambda: torch.amax(x[:-1], 0, out=out)),
    ],
)
def test_an_op_that_misses_its_last_element_fails(op, wrong, tmp_path, monkeypatch):
    monkeypatch.setitem(OPERATIONS, op, dataclasses.replace(OPERATIONS[op], bind=wrong))
    with pytest.raises(Failure, match="wrong answer"):
        ops.build({"op": op, "elements": 10_000}, Context("cpu", 300, tmp_path)).check()


@pytest.mark.parametrize("device", EVERY_DEVICE)
@pytest.mark.parametrize("direction", ["device", "to_device", "to_host"])
def test_copies_are_checked_and_counted(direction, device, tmp_path):
    params, context = {"direction": direction, "bytes": 5_000_001}, Context(device, 300, tmp_path)
    if device == "cpu" and direction != "device":
        with pytest.raises(Skip, match="no transfer"):
            memory.build(params, context)
        return
    built = memory.build(params, context)
    built.check()
    assert built.bytes == (10_000_002 if direction == "device" else 5_000_001)


def test_a_copy_that_does_nothing_fails(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "partial", lambda *arguments, **options: lambda: None)
    with pytest.raises(Failure, match="differs from its source"):
        memory.build({"direction": "device", "bytes": 1000}, Context("cpu", 300, tmp_path)).check()


@pytest.mark.gpu
def test_a_gpu_run_tells_launches_memory_and_compute_apart(tmp_path):
    plan = """
        defaults: {budget: 100ms}
        benchmarks:
          - {workload: memory}
          - {workload: ops, op: add, elements: [100, 64M]}
          - {workload: matmul, size: 2048}
    """
    cases = run_plan(tmp_path, plan)["cases"]
    assert only(cases, elements=100)["details"]["bound"] == "launch"
    assert only(cases, elements=64_000_000)["details"]["bound"] == "memory"
    assert only(cases, size=2048)["details"]["bound"] == "compute"
