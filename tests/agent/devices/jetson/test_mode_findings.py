from dataclasses import asdict

import pytest

from edgebench_agent.devices.jetson.nvpmodel import power_modes
from tests.support.journals import SyntheticRun
from tests.support.trees import write_tree

THOR = {"soc": "tegra264", "module": "Jetson AGX Thor T5000", "gpu_top_hertz": 1575e6}


def mode(number, name, cores, cpu_kilohertz, gpu_hertz, mask):
    """Synthetic."""
    online = "".join(f"CPU_ONLINE CORE_{core} {int(core < cores)}\n" for core in range(12))
    caps = f"CPU_A78_0 MIN_FREQ 729600\nCPU_A78_0 MAX_FREQ {cpu_kilohertz}\nGPU MAX_FREQ {gpu_hertz}\n"
    return f"< POWER_MODEL ID={number} NAME={name} >\n{online}{caps}GPU_POWER_GATING GPU_PG_MASK {mask}\n"


@pytest.fixture
def advice(tmp_path):
    conf = [
        mode(0, "MAXN", 12, -1, -1, 64),
        mode(1, "SMALL_GPU", 12, -1, 1_530_000_000, 15353),
        mode(2, "SMALL_CPU", 8, 1_728_000, -1, 64),
    ]
    modes = [asdict(one) for one in power_modes(write_tree(tmp_path, {"etc/nvpmodel.conf": "".join(conf)}))]

    def of(name, device, devices=()):
        run = SyntheticRun(jetson=THOR, power_modes=modes, devices=list(devices))
        run.steady(run.case(device=device), 0.01, {("power_mode_info", (("mode", name),)): 1})
        return {one.code: one.message for one in run.host().cases[0].findings}.get("power-mode-below-best")

    return of


def test_a_case_hears_only_of_the_chip_that_it_ran_on(advice):
    assert advice("SMALL_GPU", "cpu") is advice("SMALL_CPU", "cuda:0") is None
    assert advice("SMALL_CPU", "cpu") == (
        "The power mode is SMALL_CPU, which allows 8 CPU cores at 1728 MHz, where MAXN allows 12 CPU cores at their "
        "top clock. For full speed, run 'sudo nvpmodel -m 0'."
    )


def test_thors_gated_sms_are_counted_by_cuda_or_not_at_all(advice):
    said = advice("SMALL_GPU", "cuda:0", [{"device": "cuda:0", "sm_count": 12}])
    assert "(12 SMs at 1530 MHz): 58% of" in said
    assert said.endswith("and reboot.")
    assert "97% of its clock in MAXN and switches off SMs" in advice("SMALL_GPU", "host")
