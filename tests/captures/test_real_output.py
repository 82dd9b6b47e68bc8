"""Real devices' output, from the folder that EDGEBENCH_CAPTURES names. It is not part of this repository."""

import os
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

from edgebench_agent.hardware.catalogue import find_device
from edgebench_agent.sensors.registry import SOURCES
from edgebench_agent.sensors.sensor_set import SensorSet
from tests.support.programs import AGENT, call, parse_metrics
from tests.support.trees import thermal_zones, write_tree


def capture(file, number):
    text = Path(os.environ["EDGEBENCH_CAPTURES"], file).read_text()
    return re.split(r"^### \d+:.*\n", text, flags=re.M)[number]


def test_a_nanos_thermal_zones(tmp_path):
    kinds = [line.split()[-1] for line in capture("sysfs.txt", 1).splitlines()]
    root = write_tree(tmp_path, thermal_zones(*zip(kinds, capture("sysfs.txt", 2).split())))
    readings = SensorSet(root, [source for source in SOURCES if source.name == "thermal"]).read()
    temperatures = {one.labels[0][1]: one.value for one in readings if one.name == "temperature_celsius"}
    assert temperatures == {"ao": 50, "cpu": 41.5, "gpu": 40.5, "pll": 40.5, "thermal-fan-est": 41.25}


def test_a_laptops_readings_and_name(nvml):
    gpu = ElementTree.fromstring(capture("nvidia_smi.txt", 1))
    name = gpu.findtext(".//product_name")
    watts, limit = (float(gpu.findtext(f".//{tag}").split()[0]) for tag in ("instant_power_draw", "max_power_limit"))
    nvml.set(name=name, instant_mw=round(watts * 1000), max_limit_mw=round(limit * 1000))
    assert parse_metrics(call(AGENT, "sample", "--format", "prometheus").stdout)["gpu_power_watts"][0][1] == 11.26
    assert find_device(name).peaks()["fp32"] == pytest.approx(20e12, rel=0.01)


def test_a_laptops_bogus_power_is_dropped(nvml):
    watts, limit = map(int, re.search(r"(\d+)W / +(\d+)W", capture("nvidia_smi.txt", 2)).groups())
    nvml.set(name="Laptop", average_mw=watts * 1000, limit_mw=limit * 1000)
    metrics = parse_metrics(call(AGENT, "sample", "--format", "prometheus").stdout)
    assert ("gpu_power_watts" in metrics, metrics["gpu_power_limit_watts"][0][1]) == (False, 40)
