import json
import os
import threading

import pytest

from edgebench_agent.core.reading import reading
from edgebench_agent.devices.registry import SOURCES, Pace, Source
from edgebench_agent.devices.sensor_set import SensorSet
from tests.support.nvml import LAPTOP
from tests.support.programs import AGENT, call, sample_metrics
from tests.support.trees import HOST, thermal_zones, write_tree

CPUS = "sys/devices/system/cpu"


def values(sensors, name):
    return {tuple(value for _, value in one.labels): one.value for one in sensors.read() if one.name == name}


def host_sensors(root, files):
    return SensorSet(write_tree(root, files), [source for source in SOURCES if not source.name.startswith("nvml")])


def test_cpu_load_is_the_busy_share_since_the_last_sample(tmp_path):
    sensors = host_sensors(tmp_path, HOST)
    assert values(sensors, "cpu_utilization_ratio") == {}
    write_tree(tmp_path, {"proc/stat": "cpu  160 0 115 820 5 0 0 0 60 0"})
    assert values(sensors, "cpu_utilization_ratio") == {(): 0.75}
    write_tree(tmp_path, {"proc/stat": "cpu  260 0 115 800 5 0 0 0 60 0"})
    assert values(sensors, "cpu_utilization_ratio") == {}


def test_memory_and_the_clocks_of_online_cpus(tmp_path):
    clocks = {f"{CPUS}/cpu{number}/cpufreq/scaling_cur_freq": 1_000_000 + number for number in (0, 1, 10)}
    sensors = host_sensors(tmp_path, {**HOST, **clocks, f"{CPUS}/cpu1/online": 0, f"{CPUS}/cpu10/online": 1})
    assert values(sensors, "cpu_clock_hertz") == {("0",): 1_000_000_000, ("10",): 1_000_010_000}
    assert values(sensors, "memory_used_bytes") == {(): 1_024_000_000}


def test_zones_that_are_no_temperature_are_absent_and_twins_stay_apart(tmp_path):
    zones = [("GPU-therm", -256000), ("PMIC-Die", 100000), ("tj-thermal", 50531), ("acpitz", 40000), ("acpitz", 41000)]
    sensors = host_sensors(tmp_path, thermal_zones(*zones, ("broken", "")))
    assert values(sensors, "temperature_celsius") == {("tj",): 50.531, ("acpitz",): 40, ("acpitz_2",): 41}
    write_tree(tmp_path, thermal_zones(("GPU-therm", 43000)))
    assert values(sensors, "temperature_celsius")["gpu",] == 43


def test_a_zone_that_blocks_costs_only_its_own_value(tmp_path):
    sensors = host_sensors(tmp_path, {**HOST, **thermal_zones(("stuck", 0), ("cpu", 45000))})
    stuck = tmp_path / "sys/class/thermal/thermal_zone0/temp"
    stuck.unlink()
    os.mkfifo(stuck)
    assert values(sensors, "temperature_celsius") == {("cpu",): 45}
    threads = threading.active_count()
    for _ in range(20):
        assert values(sensors, "temperature_celsius") == {("cpu",): 45}
    assert threading.active_count() <= threads
    # Opening releases the stuck reader. A write would race with its closing the pipe.
    os.close(os.open(stuck, os.O_WRONLY))


class Sensor:
    def __init__(self, read):
        self.read = read


def test_sources_fail_apart_merge_in_order_and_say_why(tmp_path):
    sources = [
        Source("first", lambda root: [Sensor(lambda: [reading("a", 1), reading("b", float("nan"))])]),
        Source("raises", lambda root: [Sensor(lambda: 1 / 0)]),
        Source("missing", lambda root: [open(root / "nothing")]),  # noqa: SIM115
        Source("costly", lambda root: [Sensor(lambda: [reading("a", 2), reading("c", 3)])], Pace.EDGES),
    ]
    sensors = SensorSet(tmp_path, sources)
    assert [values(sensors, name) for name in "abc"] == [{(): 1}, {}, {(): 3}]
    assert "c" not in [one.name for one in sensors.read(at_edge=False)]
    assert values(sensors, "sensor_up") == {("first",): 1, ("raises",): 0, ("costly",): 1}
    assert "nothing cannot be read: No such file" in sensors.problems()["missing"]


def test_nvml_readings_are_in_base_units(nvml):
    nvml.set(**{**LAPTOP, "throttle": 0x1 | 0x4 | 0x40 | 0x8000})
    metrics, gpu = sample_metrics(), {"gpu": "0"}
    assert metrics["gpu_utilization_ratio"] == [(gpu, 0.07)]
    assert metrics["gpu_clock_hertz"] == [({**gpu, "domain": "sm"}, 1.89e9), ({**gpu, "domain": "memory"}, 8e9)]
    assert metrics["gpu_memory_used_bytes"] == [(gpu, 2**30)]
    assert metrics["gpu_power_watts"] == [(gpu, 45.5)]
    assert metrics["gpu_power_limit_watts"] == [(gpu, 80)]
    assert metrics["energy_joules_total"] == [({**gpu, "scope": "gpu"}, 1234)]
    assert ({**gpu, "sensor": "gpu"}, 55) in metrics["temperature_celsius"]
    assert {labels["reason"] for labels, value in metrics["throttled"] if value} == {"power_cap", "hardware_thermal"}


def test_an_unsupported_field_is_absent_and_a_true_zero_is_not(nvml):
    nvml.set(name="Sparse", utilization=0, average_mw=12_600)
    nvml.set(1, name="Silent")
    metrics = sample_metrics()
    assert {name: found for name, found in metrics.items() if name.startswith(("gpu_", "energy", "throttled"))} == {
        "gpu_utilization_ratio": [({"gpu": "0"}, 0)],
        "gpu_power_watts": [({"gpu": "0"}, 12.6)],
        "gpu_power_rejected_total": [({"gpu": "0"}, 0)],
    }


@pytest.mark.parametrize(("max_limit_mw", "believed"), [(115_000, [12.6, 12.6]), (700_000, [590.01, 12.6, 12.6])])
def test_power_far_past_the_limit_is_dropped(nvml, max_limit_mw, believed):
    nvml.set(**{**LAPTOP, "max_limit_mw": max_limit_mw, "instant_mw": [590_010, 12_600]})
    lines = call(AGENT, "sample", "--count", 3, "--interval", "10ms", "--format", "json").stdout.splitlines()
    readings = [one for line in lines for one in json.loads(line)["readings"]]
    assert [one["value"] for one in readings if one["name"] == "gpu_power_watts"] == believed


def test_info_describes_the_system_and_why_a_sensor_is_missing(nvml, tmp_path):
    nvml.set(**LAPTOP)
    cpus = {
        f"{CPUS}/cpu{number}/topology/thread_siblings_list": f"{number % 2},{number % 2 + 2}" for number in range(4)
    }
    files = {
        "etc/os-release": 'NAME="Synthetic"\nPRETTY_NAME="Synthetic Linux 1"',
        "proc/cpuinfo": "processor\t: 0\nmodel name\t: Synthetic CPU\n\n" * 4,
    }
    environment = {"EDGEBENCH_SYSROOT": str(write_tree(tmp_path / "synthetic", {**HOST, **cpus, **files}))}
    system = json.loads(call(AGENT, "info", "--format", "json", env=environment).stdout)
    expected = {"os": "Synthetic Linux 1", "cpu": "Synthetic CPU", "cores": 2, "threads": 4, "driver": "550.00"}
    assert expected.items() <= system.items()
    assert system["memory_bytes"] == 4_096_000_000
    assert (system["gpus"][0]["compute_capability"], system["gpus"][0]["memory_bytes"]) == ("8.9", 8 * 2**30)
    assert system["torch"]
    table = call(AGENT, "info", env=environment).stdout
    assert "RTX 4060 Laptop GPU, 8.00 GiB, compute capability 8.9" in table
    assert "no: there are no zones in /sys/class/thermal" in table
    assert "45.5 W" in call(AGENT, "sample", "--count", 1).stdout


@pytest.mark.gpu
def test_a_real_gpu_answers():
    metrics = sample_metrics()
    assert 1e8 < metrics["gpu_clock_hertz"][0][1] < 4e9
    assert 0 <= metrics["gpu_memory_used_bytes"][0][1] < metrics["gpu_memory_total_bytes"][0][1]
