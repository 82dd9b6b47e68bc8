import subprocess
from pathlib import Path

import pytest

from edgebench_agent.devices.registry import SOURCES
from edgebench_agent.devices.sensor_set import SensorSet
from edgebench_agent.run.placement import link_telemetry
from tests.support.boards import write_program
from tests.support.programs import (
    AGENT,
    background,
    call,
    eventually,
    exporter,
    fetch,
    findings_of,
    parse_metrics,
    run_plan,
    sample_metrics,
    system_info,
    write_plan,
)
from tests.support.trees import write_tree

SUPPLY = "sys/class/power_supply"
GPU_STATUS = "sys/bus/pci/devices/0000:01:00.0/power/runtime_status"
SLEEPING = "benchmarks: [{workload: command, run: sleep 0.05, sustain: 4s}]"


@pytest.mark.parametrize(
    ("changes", "on_battery"),
    [
        ({}, 0),
        ({f"{SUPPLY}/ACAD/online": 0}, 1),
        ({f"{SUPPLY}/ACAD/online": 0, f"{SUPPLY}/ucsi/type": "USB", f"{SUPPLY}/ucsi/online": 1}, 0),
        ({f"{SUPPLY}/ACAD/type": None, f"{SUPPLY}/BAT1/status": "Discharging"}, 1),
        ({f"{SUPPLY}/BAT1/type": None}, None),
    ],
)
def test_mains_or_battery(board, changes, on_battery):
    board("laptop", changes)
    assert sample_metrics().get("on_battery", [({}, None)]) == [({}, on_battery)]


def test_cpu_energy_counts_packages_only_and_keeps_rising_when_the_counter_wraps(board):
    root = board("laptop")
    sensors = SensorSet(root, [source for source in SOURCES if source.name == "cpu_energy"])
    assert sensors.read()[0].value == 9
    write_tree(root, {"sys/class/powercap/intel-rapl:0/energy_uj": 500_000})
    assert sensors.read()[0].value == 10.5


def test_wsl_is_named(board):
    board("laptop", {"proc/version": "Linux version 5.15.0-microsoft-standard-WSL2"})
    assert "under WSL" in call(AGENT, "info").stdout


def test_a_run_counts_a_bogus_reading_integrates_power_and_finds_battery_and_profile(board, nvml, tmp_path):
    board("laptop", {f"{SUPPLY}/ACAD/online": 0, "sys/firmware/acpi/platform_profile": "quiet"})
    nvml.set(energy_mj=None, instant_mw=[*[12_600] * 20, 590_010, 12_600])
    (case,) = run_plan(tmp_path, SLEEPING)["cases"]
    telemetry = {one["name"]: one for one in case["telemetry"]}
    assert (telemetry["gpu_power_watts"]["mean"], telemetry["gpu_power_rejected_total"]["max"]) == (12.6, 1)
    assert [(one["scope"], one["watts"], one["method"]) for one in case["energy"]] == [
        ("gpu", pytest.approx(12.6), "power samples")
    ]
    assert {"on-battery", "quiet-profile"} <= set(findings_of(case))


def test_the_energy_counter_is_read_only_at_the_edges_of_rounds(board, nvml, tmp_path):
    board("laptop")
    (case,) = run_plan(
        tmp_path, "sample_interval: 10ms\nbenchmarks: [{workload: command, run: sleep 0.3, budget: 10ms}]"
    )["cases"]
    assert nvml.calls().count("energy_mj") == 1 + 2 * len(case["samples"]) < nvml.calls().count("sm_mhz") / 4
    assert not {"on-battery", "quiet-profile"} & set(findings_of(case))


def test_scrapes_do_not_wake_a_suspended_gpu(board, nvml):
    board("laptop", {GPU_STATUS: "suspended"})
    with exporter() as url:
        metrics = [parse_metrics(fetch(url)) for _ in range(3)][-1]
    assert nvml.calls() == []
    assert metrics["gpu_suspended"][0][1] == 1
    assert "gpu_power_watts" not in metrics


def test_scrapes_follow_a_busy_gpu_and_leave_an_idle_one_alone_until_a_run(board, nvml, tmp_path):
    board("laptop")
    with exporter() as url:
        for _ in range(2):
            assert "gpu_power_watts" in parse_metrics(fetch(url))
        nvml.set(utilization=0)
        fetch(url)
        calls = nvml.calls()
        assert (calls.count("init"), calls.count("shutdown"), calls[-1]) == (3, 3, "shutdown")
        for _ in range(3):
            assert "RTX 4060" in parse_metrics(fetch(url))["device_info"][0][0]["gpu_name"]
        assert nvml.calls() == calls
        with background(AGENT, "run", write_plan(tmp_path, SLEEPING.replace("4s", "1h"))):
            eventually(lambda: "gpu_power_watts" in parse_metrics(fetch(url)))


IOREG = r"""
import plistlib, struct, sys
if "pmgr" in sys.argv:
    table = struct.pack("<8I", 0, 0, 400_000_000, 1, 1_200_000_000, 2, 1_400_000_000, 3)
    sys.stdout.buffer.write(plistlib.dumps([{"voltage-states9": table}]))
else:
    print('"PerformanceStatistics" = {"In use system memory (driver)"=7,', end="")
    print('"Device Utilization %"=42,"In use system memory"=4096}')
    print('"model" = "Apple M2"\n"gpu-core-count" = 10')
"""
PMSET = """
import sys
print("Now drawing from 'Battery Power'" if "batt" in sys.argv else " lowpowermode         1")
"""


@pytest.fixture
def mac(tmp_path):
    """Synthetic programs and a synthetic IOReport."""
    source = Path(__file__).parents[2] / "support/fake_ioreport.c"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", tmp_path / "libIOReport.dylib", source], check=True)
    for name, program in (("ioreg", IOREG), ("pmset", PMSET), ("sysctl", "print('Apple M2\\n8')")):
        environment = write_program(tmp_path / "bin", name, program)
    return {**environment, "LD_LIBRARY_PATH": str(tmp_path), "EDGEBENCH_SYSROOT": str(tmp_path / "nothing")}


def test_a_mac_without_root(mac):
    system, metrics = system_info(mac), sample_metrics(mac)
    assert (system["cpu"], system["cores"]) == ("Apple M2", 8)
    assert link_telemetry([{"device": "mps"}], system["gpus"]) == [
        {"device": "mps", "gpu": "0", "name": "Apple M2", "sm_count": 10}
    ]
    assert {name: found[0][1] for name, found in metrics.items() if name != "sensor_up"} == {
        "gpu_utilization_ratio": 0.42,
        "gpu_memory_used_bytes": 4096,
        "gpu_power_watts": pytest.approx(5, rel=0.2),
        "gpu_clock_hertz": 1e9,
        "on_battery": 1,
        "platform_profile_info": 1,
    }


def test_a_crash_in_ioreport_costs_nothing_else(mac):
    environment = {**mac, "FAKE_IOREPORT_CRASHES": "1"}
    metrics = sample_metrics(environment)
    assert ("gpu_utilization_ratio" in metrics, "gpu_power_watts" in metrics) == (True, False)
    assert "the IOReport helper was killed by SIGABRT" in call(AGENT, "info", env=environment).stdout
