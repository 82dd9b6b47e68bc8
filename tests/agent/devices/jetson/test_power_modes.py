import json
import signal

import pytest

from edgebench_agent.plan.load import load_plan
from tests.support.boards import write_program
from tests.support.programs import AGENT, background, call, eventually, findings_of, run_plan, write_plan
from tests.support.trees import write_tree

SUDO = """
import os, sys
assert sys.argv[1] == "-n"
if os.environ.get("NO_SUDO"):
    sys.exit("sudo: a password is required")
os.execv(sys.argv[2], sys.argv[2:])
"""
# Synthetic tools that change the synthetic tree as the real ones change a board.
COMMON = """
import json, os, pathlib, sys
root = pathlib.Path(os.environ["EDGEBENCH_SYSROOT"])
gpu = root / "sys/class/devfreq/17000000.gpu"
limits = [(gpu / "min_freq", gpu / "max_freq")]
limits += [(cpu / "scaling_min_freq", cpu / "scaling_max_freq") for cpu in root.rglob("cpufreq")]
with (root / "calls").open("a") as calls:
    print(os.path.basename(sys.argv[0]), *[one for one in sys.argv[1:] if "/" not in one], file=calls)
"""
NVPMODEL = """
mode = int(sys.argv[2])
if os.environ.get("NVPMODEL_SAYS"):
    print(os.environ["NVPMODEL_SAYS"])
    if sys.stdin.read():
        (root / "rebooted").touch()
    sys.exit(0)
(root / "var/lib/nvpmodel/status").write_text(f"pmode:{mode:04}\\n")
(gpu / "max_freq").write_text(f"{[612, 918, 1020][mode]}000000\\n")
(root / "sys/bus/i2c/drivers/ina3221/1-0040/hwmon/hwmon1/curr1_input").write_text(f"{[1500, 2500, 4000][mode]}\\n")
for low, _ in limits:
    low.write_text("306000000\\n" if low.parent == gpu else "729600\\n")
"""
JETSON_CLOCKS = """
if sys.argv[1:2] == ["--store"]:
    with open(sys.argv[2], "x") as file:
        json.dump({str(low): low.read_text() for low, _ in limits}, file)
elif sys.argv[1:2] == ["--restore"]:
    for path, value in json.load(open(sys.argv[2])).items():
        pathlib.Path(path).write_text(value)
else:
    for low, high in limits:
        low.write_text(high.read_text())
"""


@pytest.fixture(autouse=True)
def _tools(tmp_path, monkeypatch):
    for name, source in (("sudo", SUDO), ("nvpmodel", COMMON + NVPMODEL), ("jetson_clocks", COMMON + JETSON_CLOCKS)):
        environment = write_program(tmp_path / "bin", name, source)
    monkeypatch.setenv("PATH", environment["PATH"])


def state(root):
    return {file: file.read_text() for pattern in ("*_freq", "status") for file in root.rglob(pattern)}


def calls(root):
    return (root / "calls").read_text().splitlines() if (root / "calls").exists() else []


def plan(settings, run="'true'", length="budget: 30ms"):
    return f"benchmarks: [{{workload: command, run: {run}, {length}, {settings}}}]"


def test_the_keys_are_in_the_id_when_set(tmp_path):
    cases = load_plan(str(write_plan(tmp_path, plan("power_mode: maxn, pin_clocks: [no, true]")))).cases
    assert [case.id for case in cases] == [
        "command[power_mode=MAXN,run=true]",
        "command[pin_clocks=true,power_mode=MAXN,run=true]",
    ]
    assert (
        "Ids differ between modules" in call(AGENT, "run", write_plan(tmp_path, plan("power_mode: 0")), status=2).stderr
    )


def test_a_sweep_runs_each_mode_alone_finds_the_best_work_per_joule_and_puts_all_back(board, tmp_path, home):
    root = board("orin_nano")
    before = state(root)
    sweep = plan("power_mode: [MAXN_SUPER, 15w], pin_clocks: true", "sleep 0.1", "budget: 2s")
    cases = run_plan(tmp_path, sweep)["cases"]
    for case, mode, watts in zip(cases, ("MAXN_SUPER", "15W"), (20, 7.5)):
        assert [one["labels"] for one in case["telemetry"] if one["name"] == "power_mode_info"] == [{"mode": mode}]
        assert [one["watts"] for one in case["energy"] if one["scope"] == "module"] == [watts]
        assert not {"clocks-unpinned", "power-mode-below-best"} & set(findings_of(case))
    assert ["best_work_per_joule" in case["details"] for case in cases] == [False, True]
    pinning = ["jetson_clocks --store", "jetson_clocks", "jetson_clocks --restore"]
    assert calls(root) == ["nvpmodel -m 2", *pinning, "nvpmodel -m 1", "nvpmodel -m 0", *pinning, "nvpmodel -m 1"]
    assert state(root) == before
    assert list((home / "power").iterdir()) == []


@pytest.mark.parametrize(
    ("failing", "reason"),
    [([], "did not pin the clocks (Error: it went wrong)"), (["--store"], "left alone (Error: it went wrong)")],
)
def test_pinning_that_did_not_take_fails_with_what_was_said(board, tmp_path, home, failing, reason):
    root = board("orin_nano")
    before = state(root)
    refusal = f"if sys.argv[1:2] == {failing}:\n    print('Error: it went wrong\\nDone')\n    sys.exit(0)"
    write_program(tmp_path / "bin", "jetson_clocks", COMMON + refusal + JETSON_CLOCKS)
    (case,) = run_plan(tmp_path, plan("pin_clocks: true"), status=1)["cases"]
    assert (case["status"], case["findings"]) == ("failed", [])
    assert reason in case["reason"]
    assert (state(root), list((home / "power").iterdir())) == (before, [])


def test_the_users_own_pinning_comes_back_after_a_failure(board, tmp_path):
    root = board("orin_nano")
    call([tmp_path / "bin/jetson_clocks"])
    before = state(root)
    assert run_plan(tmp_path, plan("power_mode: 15W", "'false'"), status=1)["cases"][0]["status"] == "failed"
    assert "nvpmodel -m 0" in calls(root)
    assert state(root) == before


@pytest.mark.parametrize("ending", ["cancel", signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_the_state_comes_back_however_the_run_ends(board, tmp_path, home, ending):
    root = board("orin_nano")
    before = state(root)
    endless = write_plan(tmp_path, plan("power_mode: 15W, pin_clocks: true", f"'touch {tmp_path}/began; sleep 600'"))

    def default_signals():
        for number in (signal.SIGINT, signal.SIGHUP):
            signal.signal(number, signal.SIG_DFL)

    with background(AGENT, "run", endless, preexec_fn=default_signals) as run:
        eventually((tmp_path / "began").exists)
        assert state(root) != before
        if ending == "cancel":
            (next(home.glob("runs/*")) / "cancel").touch()
        else:
            run.send_signal(ending)
        run.wait(60)
    if ending == signal.SIGKILL:
        assert json.loads((home / "power/undo.json").read_text())["format"] == 1
        refused = run_plan(tmp_path, plan(""), status=1, env={"NO_SUDO": "1"})
        assert "could not be put back" in refused["error"]
        run_plan(tmp_path, plan(""))
    assert state(root) == before


def test_after_a_reboot_only_the_mode_is_put_back(board, tmp_path, home):
    root = board("orin_nano", {"var/lib/nvpmodel/status": "pmode:0000", "proc/sys/kernel/random/boot_id": "second"})
    steps = [{"mode_id": 1, "mode_name": "25W"}, {"clocks_file": str(home / "power/clocks-1.conf"), "boot_id": "first"}]
    write_tree(home, {"power/undo.json": json.dumps({"format": 1, "steps": steps})})
    run_plan(tmp_path, plan(""))
    assert calls(root) == ["nvpmodel -m 1"]


def test_a_mode_that_needs_a_reboot_or_is_not_there_is_refused_untried(board, tmp_path):
    root = board("agx_orin_r36")
    reboot, present, unknown = run_plan(tmp_path, plan("power_mode: [MAXN, 30W, TURBO]"))["cases"]
    assert [case["status"] for case in (reboot, present, unknown)] == ["skipped", "ok", "skipped"]
    assert reboot["reason"].startswith("changing to MAXN needs a reboot, and edgebench never reboots.")
    assert unknown["reason"].endswith("It has: MAXN, MODE_15W, MODE_30W, MODE_50W.")
    assert calls(root) == []


@pytest.mark.parametrize(
    ("environment", "status", "reason"),
    [
        (
            {"NVPMODEL_SAYS": "NVPM WARN: Reboot required for changing to this power mode: 0"},
            "skipped",
            "needs a reboot",
        ),
        ({"NVPMODEL_SAYS": "NVPM ERROR: no"}, "failed", "nvpmodel did not change to 15W: NVPM ERROR: no"),
        ({"NO_SUDO": "1"}, "failed", "ALL=(root) NOPASSWD: {bin}/nvpmodel, {bin}/jetson_clocks"),
    ],
)
def test_a_change_that_does_not_happen_is_never_measured(board, tmp_path, home, environment, status, reason):
    root = board("orin_nano")
    host = run_plan(tmp_path, plan("power_mode: 15W"), status=int(status == "failed"), env=environment)
    assert (host["status"], host["cases"][0]["status"]) == ("ok", status)
    assert reason.format(bin=tmp_path / "bin") in host["cases"][0]["reason"]
    assert not (root / "rebooted").exists()
    assert not (home / "power/undo.json").exists()


def test_nothing_is_touched_unasked_and_other_devices_skip(board, tmp_path):
    root = board("orin_nano")
    run_plan(tmp_path, plan("pin_clocks: false"))
    assert calls(root) == []
    board("laptop")
    assert "are for Jetsons" in run_plan(tmp_path, plan("pin_clocks: true"))["cases"][0]["reason"]
