import pytest

from edgebench_agent.core.reading import reading
from edgebench_agent.devices.sensor_set import SensorSet, sources_of
from edgebench_agent.devices.sensors.sensor import Pace, Source


def values(sensors, name):
    return {tuple(value for _, value in one.labels): one.value for one in sensors.read() if one.name == name}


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


@pytest.mark.parametrize(
    ("name", "own"),
    [
        ("laptop", "cpu_energy power_source platform_profile gpu_sleep nvml nvml_energy"),
        (
            "thor",
            "gpu_load gpu_clock memory_clock rails fan engines overcurrent cooling power_mode clock_pinning "
            "nvml tegrastats",
        ),
    ],
)
def test_a_device_has_its_own_makers_sources_with_the_fallback_last(board, name, own):
    assert [source.name for source in sources_of(board(name))] == f"cpu_load cpu_clocks memory thermal {own}".split()
