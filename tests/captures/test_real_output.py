import re
from xml.etree import ElementTree

import pytest

from edgebench_agent.devices.apple.identity import apple_gpus
from edgebench_agent.devices.apple.ioreg import gpu_readings
from edgebench_agent.devices.catalogue import find_devices
from edgebench_agent.devices.jetson.identity import describe
from edgebench_agent.devices.jetson.nvpmodel import parse_query
from edgebench_agent.devices.jetson.sensors.settings import Pinning
from edgebench_agent.devices.sensor_set import SensorSet, sources_of
from tests.support.programs import sample_metrics
from tests.support.trees import thermal_zones, write_tree


def test_a_nanos_thermal_zones(capture, tmp_path):
    kinds = [line.split()[-1] for line in capture("sysfs.txt", 1).splitlines()]
    root = write_tree(tmp_path, thermal_zones(*zip(kinds, capture("sysfs.txt", 2).split())))
    readings = SensorSet(root, [source for source in sources_of(root) if source.name == "thermal"]).read()
    temperatures = {one.labels[0][1]: one.value for one in readings if one.name == "temperature_celsius"}
    assert temperatures == {"ao": 50, "cpu": 41.5, "gpu": 40.5, "pll": 40.5, "thermal-fan-est": 41.25}


def test_a_laptops_readings_and_name(capture, nvml):
    gpu = ElementTree.fromstring(capture("nvidia_smi.txt", 1))
    name = gpu.findtext(".//product_name")
    watts, limit = (float(gpu.findtext(f".//{tag}").split()[0]) for tag in ("instant_power_draw", "max_power_limit"))
    nvml.set(name=name, instant_mw=round(watts * 1000), max_limit_mw=round(limit * 1000))
    assert sample_metrics()["gpu_power_watts"][0][1] == 11.26
    assert [row.peaks()["fp32"] for row in find_devices(name)] == pytest.approx([20e12], rel=0.01)


def test_a_laptops_bogus_power_is_dropped(capture, nvml):
    watts, limit = map(int, re.search(r"(\d+)W / +(\d+)W", capture("nvidia_smi.txt", 2)).groups())
    nvml.set(name="Laptop", average_mw=watts * 1000, limit_mw=limit * 1000)
    metrics = sample_metrics()
    assert ("gpu_power_watts" in metrics, metrics["gpu_power_limit_watts"][0][1]) == (False, 40)


def test_nvpmodels_answers(capture):
    modes = [parse_query(capture("nvpmodel.txt", number)) for number in range(1, 8)]
    assert [mode and (mode.id, mode.name) for mode in modes] == [
        (0, "MAXN"),
        (7, "MODE_15W_DESKTOP"),
        (2, "MODE_30W"),
        None,
        (1, "120W"),
        (1, "25W"),
        (0, "15W"),
    ]


def test_releases_and_a_device_tree(capture, tmp_path):
    releases = []
    for number in range(1, 8):
        files = {"etc/nv_tegra_release": capture("nv_tegra_release.txt", number)}
        root = write_tree(tmp_path, {**files, "proc/device-tree/compatible": capture("device_tree.txt", 7)})
        releases.append(describe(root)["jetson"]["l4t"])
    assert releases == ["32.6.1", "32.7.3", "35.2.1", "36.4.3", "38.2.0", "39.2.0", "36.4.7"]
    system = describe(root)
    assert (system["jetson"]["module"], system["gpus"][0]["compute_capability"]) == ("Jetson AGX Thor T5000", "11.0")


@pytest.mark.parametrize(("number", "pinned"), [(1, False), (2, False), (3, True), (4, False), (6, True)])
def test_the_limits_that_jetson_clocks_showed(capture, tmp_path, number, pinned):
    files = {}
    for unit, online, low, high in re.findall(
        r"^(cpu\d+|GPU|gpu-gpc-0):? +(?:Online=(\d))?.*?MinFreq=(\d+) MaxFreq=(\d+)",
        capture("jetson_clocks.txt", number),
        re.M,
    ):
        if unit.startswith("cpu"):
            files[f"sys/devices/system/cpu/{unit}/online"] = online or 1
            prefix = f"sys/devices/system/cpu/{unit}/cpufreq/scaling_"
        else:
            prefix = "sys/class/devfreq/17000000.gpu/"
        files.update({f"{prefix}min_freq": low, f"{prefix}max_freq": high})
    assert Pinning(write_tree(tmp_path, files)).is_pinned() == pinned


def test_apple_gpus(capture):
    listings = [capture("ioreg.txt", number) for number in (1, 2)]
    assert [[one.value for one in gpu_readings(listing)] for listing in listings] == [
        [0.17, 430571520],
        [0.23, 1048576],
    ]
    assert apple_gpus(listings[1]) == [{"index": 0, "name": "Apple M1 Pro", "cores": 16}]
