import json

import pytest

from edgebench_agent.base.errors import InputError
from edgebench_agent.devices.catalogue import architecture_of, devices, find_device
from edgebench_agent.results.explain.quoted_figure import explain_figure
from edgebench_agent.results.explain.this_device import explain_measurement
from tests.support.journals import SM_CLOCK, SyntheticRun, matmul_at
from tests.support.programs import AGENT, call
from tests.support.rounding import rounding_environment

ORIN = ("explain", "--device", "AGX Orin 64GB")


def test_a_figure_alone_is_judged_for_this_device_if_that_is_known(board):
    def device():
        return json.loads(call(AGENT, "explain", "--tflops", "14.87", "--format", "json").stdout)["device"]

    assert "--device" in call(AGENT, "explain", "--tflops", "3", status=2).stderr
    board("agx_orin_r36")
    assert device() == "Jetson AGX Orin 64GB"
    board("orin_nano")
    assert device() == "Jetson Orin Nano 8GB Super"
    board("laptop")
    assert "Laptop" in device()


def test_the_impossible_number():
    said = " ".join(call(AGENT, *ORIN, "--dtype", "fp32", "--tflops", "14.87").stdout.split())
    for part in (
        "279% of the fp32 peak",
        "70% of the TF32 peak",
        "torch does not use the DLA",
        "To check",
        "allow_tf32",
    ):
        assert part in said
    answer = json.loads(call(AGENT, *ORIN, "--dtype", "float32", "--tflops", "14.87", "--format", "json").stdout)
    assert (answer["possible"], answer["likely"]) == (False, "tf32")
    assert [answer["peaks"][dtype] for dtype in ("fp32", "tf32", "fp16")] == pytest.approx(
        [5.33e12, 21.3e12, 42.6e12], 1e-3
    )
    assert "tf32" in answer["uncertain"]


@pytest.mark.parametrize(
    ("device", "dtype", "tera", "possible", "likely", "said"),
    [
        ("AGX Orin 64GB", "fp32", 3.71, True, "fp32", "70% of the fp32 peak"),
        ("AGX Orin 64GB", "fp16", 22.83, True, "fp16", "54% of the fp16 peak"),
        ("AGX Orin 64GB", "fp32", 0.9, True, "fp32", "72% of the peak in MODE_30W, the default"),
        ("AGX Orin 64GB", "fp32", 2.3, True, "fp32", "69% of the peak in MODE_50W"),
        ("AGX Orin 64GB", "fp32", 30, False, "fp16", "most likely ran in fp16"),
        ("AGX Orin 64GB", "fp32", 5000, False, None, "torch.cuda.synchronize()"),
        ("AGX Orin 64GB", "int8", 275, False, "int8", "sparsity doubles the rate) and adds both DLAs"),
        ("AGX Orin 64GB", "int8", 170, False, "int8", "figure for sparse matrices"),
        ("AGX Orin 64GB", "fp16", 85, False, "fp16", "figure for sparse matrices"),
        ("Orin Nano 8GB Super", "int8", 67, False, "int8", "sparse matrices (2:4 sparsity doubles the rate). A dense"),
        ("Xavier NX", "int8", 21, False, "int8", "is for int8 and adds both DLAs"),
        ("Thor", "fp8", 2070, False, None, "is for fp4"),
        ("Jetson Nano", "fp16", 0.472, False, "fp16", "figure for fp16 sums"),
        ("Xavier NX", "tf32", 0.6, False, "fp32", "has no known TF32 rate"),
        ("Xavier NX", "fp32", 4, False, "fp16", "most likely ran in fp16"),
        ("Thor", "fp64", 0.1, None, None, "has no known fp64 rate"),
        ("RTX 3050 Ti", "fp32", 6, True, "fp32", "speed cannot tell the two apart"),
        ("RTX 3050 Ti", "fp32", 3.5, True, "fp32", "66% of the peak in 35 W"),
        ("RTX 4060", "fp32", 13, True, "fp32", "boosts past its rated clock"),
    ],
)
def test_verdicts(device, dtype, tera, possible, likely, said):
    explained = explain_figure(find_device(device), dtype, tera * 1e12)
    assert (explained.possible, explained.likely) == (possible, likely)
    assert said in " ".join(explained.explanation)


def test_every_device_can_be_found_and_any_figure_explained():
    for device in devices():
        assert find_device(device.name).name == device.name
        for dtype in ("fp64", "fp32", "tf32", "fp16", "bf16", "fp8", "int8"):
            for tera in (0.001, 0.3, 5, 40, 275, 1e4):
                explained = explain_figure(device, dtype, tera * 1e12)
                assert not explained.possible or explained.peak_ratios[dtype] < 2.6


@pytest.mark.parametrize(
    ("device", "dtype", "published_tera"),
    [
        ("T4", "fp16", 65),
        ("A100", "tf32", 156),
        ("RTX 3090", "bf16", 71),
        ("RTX A6000", "tf32", 77.4),
        ("RTX 4090", "int8", 660.6),
        ("RTX 6000 Ada", "fp8", 728.5),
        ("H100", "fp64", 67),
        ("RTX 4060 Laptop", "fp32", 11.61),
        ("Thor", "fp8", 517),
        ("M1", "fp32", 2.6),
    ],
)
def test_the_tables_give_the_makers_figures(device, dtype, published_tera):
    assert find_device(device).peaks()[dtype] == pytest.approx(published_tera * 1e12, rel=0.01)


def test_a_chip_without_tensor_cores_is_not_given_their_peak():
    assert architecture_of("NVIDIA GeForce GTX 1650", "7.5").flop_per_sm_per_clock["fp16"] == 128
    assert architecture_of("Apple M5", None) is None


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("agx-orin-64gb", "Jetson AGX Orin 64GB"),
        ("NVIDIA Jetson Orin AGX 64 GB Developer Kit", "Jetson AGX Orin 64GB"),
        ("orin nano 8gb", "Jetson Orin Nano 8GB"),
        ("jetson nano", "Jetson Nano"),
        ("rtx3050ti", "GeForce RTX 3050 Ti Laptop"),
        ("NVIDIA GeForce RTX 4070 Laptop GPU", "GeForce RTX 4070 Laptop"),
        ("NVIDIA H100 80GB HBM3", "H100 SXM"),
        ("m1 max", "Apple M1 Max"),
    ],
)
def test_names_match_loosely(written, name):
    assert find_device(written).name == name


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("AGX Orin", "Choose from: Jetson AGX Orin 32GB, Jetson AGX Orin 64GB."),
        ("RTX 4090 Laptop", "is not in the peak table"),
        ("RTX 3050", "is not in the peak table"),
        ("", "is not in the peak table"),
    ],
)
def test_an_unclear_name_is_never_guessed(written, said):
    with pytest.raises(InputError) as caught:
        find_device(written)
    assert said in str(caught.value)


@pytest.mark.parametrize("arguments", [(*ORIN[1:], "--tflops", "14,87"), (*ORIN[1:], "--tflops", "nan")])
def test_bad_input(arguments):
    assert "figure" in (said := call(AGENT, "explain", *arguments, status=2).stderr) or "not a rate" in said


def test_a_measured_verdict_has_the_peaks_at_the_clock_seen():
    run = SyntheticRun()
    dla = ("engine_active", (("engine", "dla0"),))
    run.steady(*matmul_at(run, 14.87, "fp32-default", "tf32", 10), {SM_CLOCK: 1300.5e6, dla: 1})
    run.steady(*matmul_at(run, 3.71), {SM_CLOCK: 1300.5e6})
    explained = explain_measurement(run.host(), "fp32")
    assert (explained.possible, explained.likely) == (False, "tf32")
    for part in ("70% of the TF32 peak for 16 SMs", "True fp32 runs at 3.71 TFLOPS", "dla0 for 100%"):
        assert part in " ".join(explained.explanation)


def test_with_no_figure_it_measures_this_device(tmp_path, board):
    board("agx_orin_r36")
    environment = {
        **rounding_environment(tmp_path, "TORCH_ALLOW_TF32_CUBLAS_OVERRIDE"),
        "CUDA_VISIBLE_DEVICES": "",
    }
    answer = json.loads(call(AGENT, "explain", "--format", "json", env=environment).stdout)
    assert (answer["likely"], answer["peaks"]) == ("tf32", {})
    assert "dla0 and dla1 stayed idle throughout" in answer["explanation"][-1]


@pytest.mark.gpu
def test_on_a_gpu_it_finds_tf32_behind_the_override():
    answer = json.loads(call(AGENT, "explain", "--format", "json", env={"NVIDIA_TF32_OVERRIDE": "1"}).stdout)
    assert answer["likely"] == "tf32"
    assert answer["flops_per_second"] < answer["peaks"]["tf32"]
    assert "NVIDIA_TF32_OVERRIDE=1 is set" in " ".join(answer["explanation"])
