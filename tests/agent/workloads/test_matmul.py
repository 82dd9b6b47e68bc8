import dataclasses
import json
import sys

import pytest
import torch

from edgebench_agent.core.task import Context, Failure, Skip
from edgebench_agent.runtimes.torch import tf32
from edgebench_agent.workloads.matmul import audit, sizing, task
from edgebench_agent.workloads.matmul.product import random_product
from tests.support.programs import call, only, run_plan
from tests.support.rounding import rounding_environment
from tests.support.trees import HOST, write_tree

CPU = torch.device("cpu")


@pytest.fixture
def build(tmp_path):
    def build(dtype, size, device="cpu", timeout=300):
        tf32.allow(False)
        return task.build({"dtype": dtype, "size": size}, Context(device, timeout, tmp_path))

    return build


@pytest.mark.parametrize("size", [64, "1x1x1", "3x70x5", "1x1x5000", "200x1x33"])
@pytest.mark.parametrize(
    ("dtype", "bits", "error"), [("fp64", 52, 1e-14), ("fp32", 23, 1e-5), ("fp32-default", 23, 1e-5)]
)
def test_any_shape_has_its_bits_and_a_small_error(build, dtype, bits, error, size):
    metrics = build(dtype, size).check().metrics
    assert metrics["mantissa_bits"] == bits
    assert metrics["relative_error"] < error


def test_work_is_two_flop_per_multiply_add(build):
    built = build("fp32", "2x3x5")
    assert built.run().shape == (2, 3)
    assert (built.flops, built.bytes) == (60, 4 * (10 + 15 + 6))


def test_bf16_keeps_seven_bits(build):
    assert build("bf16", 64).check().metrics["mantissa_bits"] == 7


def test_int8_is_exact_where_torch_has_it(build):
    if not hasattr(torch, "_int_mm"):
        with pytest.raises(Skip, match="cannot multiply int8 on cpu"):
            build("int8", 64)
    else:
        assert build("int8", "40x24x56").check().metrics == {"relative_error": 0}


@pytest.mark.parametrize("dtype", ["tf32", "fp8"])
def test_a_dtype_that_the_device_lacks_is_skipped(build, dtype):
    with pytest.raises(Skip, match="needs an NVIDIA GPU of compute capability 8"):
        build(dtype, 64)


def test_a_size_past_the_memory_is_skipped(build, tmp_path, monkeypatch):
    monkeypatch.setenv("EDGEBENCH_SYSROOT", str(write_tree(tmp_path, HOST)))
    with pytest.raises(Skip, match=r"needs about 3\.00 GiB of memory, and cpu can spare 2\.29 GiB"):
        build("fp32", 16384)


def test_a_size_past_the_timeout_is_skipped(build):
    with pytest.raises(Skip, match=r"do not fit the timeout of 10\.0 ms"):
        build("fp64", 8192, timeout=0.01)


def test_the_error_matches_the_full_fp64_product():
    product = random_product("bf16", (200, 300, 100), CPU)
    exact = product.a.double() @ product.b.double()
    full = float((product.multiply().double() - exact).norm() / exact.norm())
    assert audit.product_error(product) == pytest.approx(full, rel=0.1)


@pytest.mark.parametrize("wrong", [50.0, float("nan")])
def test_one_wrong_element_fails_the_case(wrong):
    product = random_product("fp32", (256, 256, 256), CPU)

    def multiply():
        answer = product.multiply()
        answer[255, 17] += wrong
        return answer

    with pytest.raises(Failure, match="wrong answer"):
        task._check("fp32", (256, 256, 256), dataclasses.replace(product, multiply=multiply), 23)


def test_the_search_finds_the_fastest_shape(monkeypatch):
    def rate(dtype, shape, device):
        return 1e12 - 1e6 * sum(abs(side - best) for side, best in zip(shape, (1024, 1024, 2048)))

    monkeypatch.setattr(sizing, "_rate", rate)
    monkeypatch.setattr(sizing, "_SIDES", (256, 1024, 4096))
    assert sizing.best_shape("fp32", CPU, 60) == (1024, 1024, 2048)


def test_best_reports_the_shape_that_it_timed(tmp_path):
    plan = "benchmarks: [{workload: matmul, size: best, budget: 50ms, timeout: 8s, device: cpu}]"
    (case,) = run_plan(tmp_path, plan)["cases"]
    m, n, k = case["details"]["shape"]
    assert case["id"] == "matmul[dtype=fp32,size=best]"
    assert case["metrics"]["flops_per_second"] == 2 * m * n * k / case["seconds"]["median"]


FLOAT32_PLAN = "benchmarks: [{workload: matmul, dtype: [fp32, fp32-default], size: 128, budget: 30ms, device: cpu}]"


def test_rounding_is_measured_named_and_kept_out_of_strict_fp32(tmp_path):
    environment = rounding_environment(tmp_path, "TORCH_ALLOW_TF32_CUBLAS_OVERRIDE")
    strict, default = run_plan(tmp_path, FLOAT32_PLAN, env=environment)["cases"]
    assert (strict["metrics"]["mantissa_bits"], default["metrics"]["mantissa_bits"]) == (23, 10)
    assert 1e-4 < default["metrics"]["relative_error"] < 1e-3
    messages = [{one["code"]: one["message"] for one in case["findings"]} for case in (strict, default)]
    assert "float32-ran-as-tf32" not in messages[0]
    assert messages[1]["float32-ran-as-tf32"].startswith(
        "float32 ran as TF32 (10 mantissa bits, not 23), because TORCH_ALLOW_TF32_CUBLAS_OVERRIDE=1 is set."
    )


def test_fp32_fails_rather_than_report_rounded_arithmetic(tmp_path):
    environment = rounding_environment(tmp_path, "A_SWITCH_THAT_NOBODY_KNOWS")
    strict, default = run_plan(tmp_path, FLOAT32_PLAN, status=1, env=environment)["cases"]
    assert (strict["status"], default["status"]) == ("failed", "ok")
    assert "keep 10 mantissa bits" in strict["reason"]
    assert "seconds" not in strict


def test_the_tf32_switch_goes_both_ways_and_back():
    tf32.restore()
    at_start = tf32.is_allowed()
    for allowed in (True, False, not at_start):
        tf32.allow(allowed)
        assert tf32.is_allowed() == allowed
    tf32.restore()
    assert tf32.is_allowed() == at_start


PROBE = """
import json, sys, torch
from edgebench_agent.workloads.matmul.audit import mantissa_bits
from edgebench_agent.workloads.support import tf32
if sys.argv[1] != "None":
    tf32.allow(sys.argv[1] == "True")
print(json.dumps([mantissa_bits("fp32-default", (side,) * 3, torch.device("cuda:0")) for side in (256, 4096)]))
"""


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("environment", "flag", "bits"),
    [
        ({}, None, 23),
        ({"TORCH_ALLOW_TF32_CUBLAS_OVERRIDE": "1"}, None, 10),
        ({"TORCH_ALLOW_TF32_CUBLAS_OVERRIDE": "1"}, False, 23),
        ({"NVIDIA_TF32_OVERRIDE": "0"}, True, 23),
        ({"NVIDIA_TF32_OVERRIDE": "1"}, False, 10),
    ],
)
def test_the_probe_is_right_whatever_the_flag_says(environment, flag, bits):
    assert json.loads(call([sys.executable, "-c", PROBE], flag, env=environment).stdout) == [bits, bits]


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("variable", "value", "default_bits"),
    [
        ("TORCH_ALLOW_TF32_CUBLAS_OVERRIDE", "1", 10),
        ("NVIDIA_TF32_OVERRIDE", "1", 10),
        ("NVIDIA_TF32_OVERRIDE", "0", 23),
    ],
)
def test_only_fp32_default_follows_the_environment(tmp_path, variable, value, default_bits):
    plan = "benchmarks: [{workload: matmul, dtype: [fp32, tf32, fp32-default], size: 2048, budget: 100ms}]"
    cases = run_plan(tmp_path, plan, env={variable: value})["cases"]
    assert [case["metrics"]["mantissa_bits"] for case in cases] == [23, 10, default_bits]
    assert (f"{variable}={value}" in str(cases[2]["findings"])) == (default_bits == 10)


@pytest.mark.gpu
def test_every_dtype_on_cuda_has_its_bits_kernel_and_share_of_the_peak(tmp_path):
    bits = {"fp64": 52, "fp32": 23, "tf32": 10, "fp32-default": 23, "fp16": 10, "bf16": 7, "fp8": 3, "int8": None}
    plan = f"""
        defaults: {{budget: 300ms, device: cuda}}
        benchmarks:
          - {{workload: matmul, dtype: [{", ".join(bits)}], size: 4096}}
          - {{workload: matmul, dtype: fp16, size: [32, 1M]}}
          - {{workload: matmul, dtype: int8, size: 100}}
    """
    cases = run_plan(tmp_path, plan)["cases"]
    for dtype, expected in bits.items():
        case = only(cases, dtype=dtype, size=4096)
        if case["status"] == "skipped":
            assert "compute capability" in case["reason"]
            continue
        assert case["metrics"].get("mantissa_bits") == expected
        assert 0.2 < case["metrics"]["peak_ratio"] < 1.03
        assert case["details"]["kernel"]
        assert case["details"]["timer"] == "cuda events"
    assert "launch-bound" in [finding["code"] for finding in only(cases, size=32)["findings"]]
    assert "of memory" in only(cases, size=10**6)["reason"]
    assert only(cases, size=100)["status"] == "skipped"
