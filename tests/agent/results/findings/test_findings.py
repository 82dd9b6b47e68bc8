import pytest

from tests.support.journals import GPU_HEAT, GPU_LOAD, ORIN, SM_CLOCK, SyntheticRun, matmul_at, throttled

HEALTHY = {SM_CLOCK: 1300.5e6, GPU_LOAD: 0.99, GPU_HEAT: 55, throttled("power_cap"): 0}
CPU_LOAD = ("cpu_utilization_ratio", ())


def findings(readings=None, idle=None, system=None, tflops=3.7, **case):
    run = SyntheticRun(**system or {})
    run.idle({GPU_LOAD: 0.02, CPU_LOAD: 0.05, **(idle or {})})
    run.steady(*matmul_at(run, tflops, **case), {**HEALTHY, **(readings or {})})
    return {one.code: one.message for one in run.host().cases[0].findings}


def test_a_healthy_run_stays_quiet():
    assert findings() == findings(dtype="fp32-default") == findings(device="cpu") == {}
    assert findings(dtype="tf32", arithmetic="tf32", bits=10, tflops=14.87) == {}


@pytest.mark.parametrize(
    ("system", "details", "cause"),
    [
        (
            {"environment": {"NVIDIA_TF32_OVERRIDE": "1"}},
            {},
            "because NVIDIA_TF32_OVERRIDE=1 is set. For true float32, unset it.",
        ),
        ({"torch": "1.11.0"}, {"tf32_allowed": True}, "because torch 1.11.0 starts with TF32 on."),
        ({}, {"tf32_allowed": False}, "although torch's own switch is off."),
    ],
)
def test_the_impossible_number_is_explained_unasked(system, details, cause):
    found = findings(system=system, tflops=14.87, dtype="fp32-default", arithmetic="tf32", bits=10, details=details)
    assert list(found) == ["float32-ran-as-tf32"]
    assert found["float32-ran-as-tf32"].startswith(f"float32 ran as TF32 (10 mantissa bits, not 23), {cause}")


def test_above_the_peak():
    assert "279% of the fp32 peak for 16 SMs at 1300 MHz" in findings(tflops=14.87)["above-peak"]


def test_two_throttle_reasons_at_once_are_both_found():
    limit = ("gpu_power_limit_watts", (("gpu", "0"),))
    found = findings({throttled("power_cap"): 1, throttled("hardware_thermal"): 1, GPU_HEAT: 91, limit: 60})
    assert found["power-capped"].startswith(
        "The 60 W power limit held the clock down for 100% of the time, at 1300 MHz."
    )
    assert "up to 91 °C" in found["thermally-throttled"]


@pytest.mark.parametrize(("celsius", "codes"), [(41, []), (87, ["thermally-throttled"])])
def test_the_software_thermal_bit_alone_does_not_prove_heat(celsius, codes):
    assert list(findings({throttled("software_thermal"): 1, GPU_HEAT: celsius})) == codes


def test_a_busy_device():
    assert findings(idle={GPU_LOAD: 0.8})["device-busy"].startswith("Before the run began, GPU 0 was 80% busy.")
    assert "the CPU was 50% busy" in findings(idle={CPU_LOAD: 0.5})["device-busy"]
    assert findings(idle={("gpu_utilization_ratio", (("gpu", "1"),)): 1}) == {}


@pytest.mark.parametrize(
    ("system", "said"),
    [
        (
            {"cuda": None, "torch": "2.8.0+cpu"},
            "torch 2.8.0+cpu in /usr/bin/python3 has no CUDA, although Jetson AGX",
        ),
        ({"environment": {"CUDA_VISIBLE_DEVICES": ""}}, "because CUDA_VISIBLE_DEVICES hides it"),
        ({}, "is built for CUDA 11.4, but cannot use"),
        ({"jetson": None, "gpus": []}, ""),
    ],
)
def test_torch_without_cuda(system, said):
    cpu_only = {"devices": ORIN["devices"][1:], "python_path": "/usr/bin/python3", **system}
    message = findings(device="cpu", system=cpu_only).get("torch-without-cuda", "")
    assert said in message
    assert bool(message) == bool(said)


def test_launch_bound():
    assert "the same call on no data takes 30.0 ms" in findings(metrics={"launch_seconds": 0.03})["launch-bound"]
    assert "the GPU works for only 1.00 ms" in findings(metrics={"kernel_seconds": 0.001})["launch-bound"]


@pytest.mark.parametrize(("reference_varies", "advice"), [(True, "stop other work"), (False, "Raise the budget")])
def test_noise_is_blamed_on_the_machine_only_if_the_reference_varied(reference_varies, advice):
    run = SyntheticRun()
    case = run.case()
    for slowdown in (1, 2) * 3:
        run.round(case, 0.01 * slowdown, reference=0.001 * (slowdown if reference_varies else 1))
    (finding,) = run.host().cases[0].findings
    assert finding.code == "too-noisy"
    assert "±33% after 6 rounds" in finding.message
    assert advice in finding.message


def test_a_laptop_is_known_by_its_battery_and_not_held_against_a_clock_that_it_never_reaches():
    readings = {throttled("power_cap"): 1, ("gpu_clock_limit_hertz", (("gpu", "0"),)): 3105e6, ("on_battery", ()): 0}
    assert findings(readings, system={"jetson": None})["power-capped"].endswith(
        "of the time, at 1300 MHz. Plug in and pick the performance profile to raise it."
    )
