import os
import threading

import pytest

from edgebench_agent.devices.host.maker import HOST as HOST_MAKER
from edgebench_agent.devices.sensor_set import SensorSet, sources_of
from tests.support.trees import HOST, thermal_zones, write_tree

SUPPLY = "sys/class/power_supply"
CPUS = "sys/devices/system/cpu"


def values(sensors, name):
    return {tuple(value for _, value in one.labels): one.value for one in sensors.read() if one.name == name}


def host_sensors(root, files):
    return SensorSet(write_tree(root, files), HOST_MAKER.sources)


@pytest.mark.parametrize(
    ("mains", "usb", "batteries", "on_battery"),
    [
        (1, None, ["Not charging"], 0),
        (1, None, ["Discharging"], 0),
        (0, None, ["Discharging"], 1),
        (0, 1, ["Charging"], 0),
        (0, 1, ["Discharging"], 1),
        (None, 1, ["Discharging"], 1),
        (0, None, ["Charging"], 0),
        (0, 0, ["Full"], 0),
        (0, None, ["Not charging", "Discharging"], 1),
        (None, None, ["Discharging"], 1),
        (0, 0, ["Unknown"], 1),
        (0, 1, ["Unknown"], 0),
        (None, None, ["Unknown"], None),
        (1, None, [], None),
    ],
)
def test_mains_or_battery(tmp_path, mains, usb, batteries, on_battery):
    supplies = [("Mains", "online", mains), ("USB", "online", usb), *(("Battery", "status", one) for one in batteries)]
    mouse = {"type": "Battery", "scope": "Device", "status": "Discharging"}
    files = {f"{SUPPLY}/mouse/{name}": value for name, value in mouse.items()}
    for number, (kind, name, state) in enumerate(supplies):
        if state is not None:
            files.update({f"{SUPPLY}/{number}/type": kind, f"{SUPPLY}/{number}/{name}": state})
    assert values(host_sensors(tmp_path, files), "on_battery").get(()) == on_battery


@pytest.mark.parametrize(("vendor", "joules"), [("AuthenticAMD", 240), ("GenuineIntel", 480)])
def test_dies_that_show_one_counter_count_once(tmp_path, vendor, joules):
    zones = {f"sys/class/powercap/intel-rapl:{n}": f"package-{n // 2}-die-{n % 2}" for n in range(4)}
    files = {"proc/cpuinfo": f"processor\t: 0\nvendor_id\t: {vendor}"}
    for zone, name in zones.items():
        files.update({f"{zone}/name": name, f"{zone}/energy_uj": 5_000_000, f"{zone}/max_energy_range_uj": 2**36})
    sensors = host_sensors(tmp_path, files)
    before = values(sensors, "energy_joules_total")["cpu",]
    write_tree(tmp_path, {f"{zone}/energy_uj": 125_000_000 for zone in zones})
    assert values(sensors, "energy_joules_total")["cpu",] - before == joules


def test_each_kind_of_arm_core_is_named(tmp_path):
    cpuinfo = "".join(f"processor\t: {n}\nCPU part\t: {part}\n" for n, part in enumerate(["0xd87", "0xd87", "0xd85"]))
    assert HOST_MAKER.describe(write_tree(tmp_path, {"proc/cpuinfo": cpuinfo}))["cpu"] == "Cortex-X925 + Cortex-A725"


def test_cpu_energy_counts_packages_only_and_keeps_rising_when_the_counter_wraps(board):
    root = board("laptop")
    sensors = SensorSet(root, [source for source in sources_of(root) if source.name == "cpu_energy"])
    assert sensors.read()[0].value == 9
    write_tree(root, {"sys/class/powercap/intel-rapl:0/energy_uj": 500_000})
    assert sensors.read()[0].value == 10.5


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
