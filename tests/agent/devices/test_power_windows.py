import contextlib
import json

import pytest

from edgebench_agent.core import names
from edgebench_agent.devices.capture import capture
from edgebench_agent.devices.power_windows import longest_window_seconds
from edgebench_agent.devices.sensor_set import SensorSet
from edgebench_agent.devices.system import own_power_windows
from edgebench_agent.plan.load import load_plan
from edgebench_agent.views.plans import render_plan
from tests.support.averaging import MONITOR
from tests.support.boards import BOARDS, write_board
from tests.support.programs import system_info


def windows_of(root):
    with contextlib.closing(SensorSet(root)) as sensors:
        return sensors.read(), sensors.power_windows()


@pytest.mark.parametrize("name", BOARDS)
def test_every_power_and_energy_reading_has_a_window(tmp_path, name):
    readings, windows = windows_of(write_board(tmp_path, name))
    read = {one.name for one in readings if one.name in (*names.POWERS, names.ENERGY)}
    assert read
    assert {one["name"] for one in windows} == read


@pytest.mark.parametrize(
    ("interval", "samples", "seconds"),
    [(430, 512, 0.43), (1, 512, 0.43), (7, 64, 0.422), (7, 1, 0.007), (20, None, 0.02), (None, None, 0.43)],
)
def test_a_rail_monitor_is_asked_for_its_window(tmp_path, interval, samples, seconds):
    changes = {f"{MONITOR}/update_interval": interval, f"{MONITOR}/samples": samples}
    _, windows = windows_of(write_board(tmp_path, "orin_nano", changes))
    assert longest_window_seconds(windows, "cpu") == seconds


def test_a_capture_keeps_the_window(tmp_path, monkeypatch):
    root = write_board(tmp_path / "board", "orin_nano", {f"{MONITOR}/update_interval": 860})
    monkeypatch.setenv("EDGEBENCH_SYSROOT", str(root))
    capture(tmp_path / "capture")
    assert longest_window_seconds(windows_of(tmp_path / "capture")[1], "cuda:0") == 0.86


def test_a_laptops_gpu_does_not_hold_up_a_case_on_its_cpu(board):
    board("laptop")
    windows = system_info()["power_windows"]
    assert [longest_window_seconds(windows, device) for device in ("cuda:0", "cpu")] == [0.1, 0]


def test_a_dry_run_counts_the_wait_for_this_machines_sensor_and_warns_of_a_jetsons(tmp_path, monkeypatch):
    monkeypatch.setenv("EDGEBENCH_SYSROOT", str(write_board(tmp_path, "orin_nano")))
    plan = load_plan("matmul")
    here, elsewhere = (json.loads(render_plan(plan, "json", windows)) for windows in (own_power_windows(), None))
    assert here["expected_seconds"] == elsewhere["expected_seconds_on_jetson"] > elsewhere["expected_seconds"]
    assert "On a Jetson" in render_plan(plan, "table", None)
    assert "On a Jetson" not in render_plan(load_plan("quick"), "table", None)
