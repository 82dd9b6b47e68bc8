import pytest

from tests.support.boards import cooling, cpus, devfreq, identity
from tests.support.programs import findings_of, run_plan

TRIVIAL = "benchmarks: [{workload: command, run: 'true', budget: 30ms}]"


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        (
            "agx_orin_r36",
            {},
            "The power mode is MODE_30W, whose fp32 peak is 1.25 TFLOP/s (8 SMs at 612 MHz): 24% of the 5.33 TFLOP/s "
            "of MAXN. For full speed, run 'sudo nvpmodel -m 0', and reboot.",
        ),
        (
            "orin_nano",
            cooling(("devfreq-17000000.gpu", 0)),
            "The power mode is 25W, whose fp32 peak is 1.88 TFLOP/s (8 SMs at 918 MHz): 90% of the 2.09 TFLOP/s "
            "of MAXN_SUPER. For full speed, run 'sudo nvpmodel -m 2'.",
        ),
        (
            "agx_orin_r36",
            identity("36.4.3", "x", "p9999", "tegra234"),
            "The power mode is MODE_30W, which holds the GPU to 47% of its clock in MAXN and switches off SMs. "
            "For full speed, run 'sudo nvpmodel -m 0', and reboot.",
        ),
    ],
)
def test_a_mode_below_the_best_says_what_it_costs(board, tmp_path, name, changes, message):
    board(name, changes)
    found = findings_of(run_plan(tmp_path, TRIVIAL)["cases"][0])
    assert found["power-mode-below-best"] == message
    assert "clocks-unpinned" in found


def test_a_board_that_is_throttled_by_heat_is_not_told_to_raise_its_power_mode(board, tmp_path):
    board("orin_nano")
    found = findings_of(run_plan(tmp_path, TRIVIAL)["cases"][0])
    assert ("thermally-throttled" in found, "power-mode-below-best" in found) == (True, False)


def test_a_healthy_board_stays_quiet_and_only_the_case_that_tripped_an_alarm_hears_of_it(board, tmp_path):
    pinned = {**cpus(12, 12, *[2_201_600] * 3), **devfreq("17000000.gpu", *[1_300_500_000] * 3)}
    counter = (
        board("agx_orin_r36", {**pinned, "var/lib/nvpmodel/status": "pmode:0000"})
        / "sys/class/hwmon/hwmon1/oc3_event_cnt"
    )
    plan = f"""
        defaults: {{budget: 30ms}}
        benchmarks:
          - {{workload: command, run: 'echo $(( $(cat {counter}) + 2 )) > {counter}; sleep 0.02'}}
          - {{workload: command, run: 'true'}}
    """
    tripping, quiet = run_plan(tmp_path, plan)["cases"]
    assert f"{2 * len(tripping['samples'])} of oc3 (instantaneous power)" in findings_of(tripping)["over-current"]
    assert set(findings_of(quiet)) <= {"too-noisy"}


def test_a_jetson_whose_torch_has_no_cuda(board, tmp_path):
    board("agx_orin_r36")
    (case,) = run_plan(
        tmp_path, "benchmarks: [{workload: matmul, size: 8, budget: 30ms}]", env={"CUDA_VISIBLE_DEVICES": ""}
    )["cases"]
    assert "Jetson AGX Orin 64GB" in findings_of(case)["torch-without-cuda"]
