import pytest

from edgebench_agent.devices.jetson.tegrastats.parser import parse_line

N = None
# Read off each line: RAM in use (MiB); CPUs online and the first one's MHz; GPU load (%), MHz, °C and watts; the
# memory's MHz; the module's watts; and how many rails and true temperatures there are.
EXPECTED = [
    (277, 4, 102, 0, 76, N, N, 408, N, 0, 0),
    (1214, 4, 1734, 0, 998, N, N, 1600, N, 0, 0),
    (1179, 4, 102, 0, 76, 39, 0.019, 408, 2.532, 3, 7),
    (1446, 4, 1428, 0, 76, 21, 0.041, 1600, 2.83, 3, 5),
    (534, 4, 204, 0, 76, 36, 0, 204, 1.022, 3, 5),
    (300, 4, 1479, 0, N, 40, N, N, N, 0, 5),
    (2015, 4, 102, 0, N, 30.5, 0.122, N, 1.388, 3, 5),
    (2417, 6, 1996, N, N, N, N, N, N, 0, 0),
    (1685, 6, 1303, 0, 140, 39, 0.154, 1866, 1.931, 6, 7),
    (2633, 6, 2035, N, N, 41, 0.371, N, 3.624, 6, 8),
    (2020, 6, 345, 0, N, 41, 0.153, N, 3.14, 6, 7),
    (309, 4, 345, 0, 114, 38.5, 0.229, 1331, 3.024, 6, 7),
    (1873, 6, 2016, 0, 114, 37, 0.077, 1600, 2.93, 5, 7),
    (1689, 4, 345, 0, N, 50, N, N, N, 0, 5),
    (14700, 8, 1190, 0, N, 30.5, 0.463, N, 7.632, 6, 7),
    (1903, 8, 1190, 0, N, 32, 0, N, 3.113, 6, 7),
    (4412, 6, 1190, 62, 306, 43, N, 1600, 4.067, 3, 5),
    (5246, 6, 1420, 0, 1109, 31.5, N, 1600, 6.14, 3, 5),
    (2274, 4, 1189, 22, N, 38, N, N, 5.542, 3, 5),
    (5408, 4, 1188, 0, N, 38, N, N, 5.821, 3, 5),
    (1282, 12, 729, 0, 0, N, N, 2133, 6.831, 4, 7),
    (4321, 12, 729, 0, 0, N, N, 2133, 6.755, 4, 7),
    (6334, 4, 729, 0, 611, 45.875, N, 2133, 5.299, 3, 9),
    (7822, 12, 2201, 31, 305, 45.5, N, 2133, 10.192, 4, 8),
    (18207, 12, 2188, 0, 0, N, N, 2133, 8.726, 3, 5),
    (2448, 12, 2201, 0, N, 37.75, N, N, 10.37, 3, 6),
    (6185, 6, 729, 63, 621, 53.343, N, 2133, 12.479, 3, 6),
    (3452, 6, 1420, 0, N, 49.031, N, N, 4.824, 3, 6),
    (20642, 12, 2201, 12, 1300, 47.625, N, 3199, 13.907, 3, 4),
    (105265, 14, 972, N, 314, 38.875, 1.962, 2750, 13.484, 4, 5),
    (2888, 14, 972, N, N, N, 0, N, 9.975, 4, 4),
    (9038, 14, 972, N, N, 37.062, 2.371, N, 17.714, 4, 5),
    (36529, 14, 972, N, N, 62.906, 37.528, N, 74.82, 4, 5),
    (896, 6, 2035, 0, N, 31, 0.153, N, 1.84, 6, 7),
    (3276, 6, 1421, 0, 114, 39.5, 0.182, 1866, 5.297, 6, 7),
    (4208, 14, 972, N, 0, N, 0, 665, 8.291, 3, 4),
    (9091, 14, 972, N, 314, 35.906, 4.925, 3200, 19.545, 3, 5),
]


def test_every_line_is_expected(capture):
    assert len(capture("tegrastats.txt").splitlines()) == len(EXPECTED)


@pytest.mark.parametrize("number", range(1, len(EXPECTED) + 1))
def test_each_line_gives_the_right_values(capture, number):
    text = capture("tegrastats.txt").splitlines()[number - 1]
    line = parse_line(text)

    def every(name, **labels):
        return [one.value for one in line.readings if one.name == name and labels.items() <= set(one.labels)]

    def first(name, unit=1, **labels):
        return next((round(value / unit, 6) for value in every(name, **labels)), None)

    assert (
        *(first("memory_used_bytes", 2**20), len(every("cpu_clock_hertz")), first("cpu_clock_hertz", 1e6)),
        *(first("gpu_utilization_ratio", 0.01), first("gpu_clock_hertz", 1e6, domain="sm")),
        *(first("temperature_celsius", sensor="gpu"), first("gpu_power_watts")),
        *(first("gpu_clock_hertz", 1e6, domain="memory"), first("module_power_watts")),
        *(len(every("rail_power_watts")), len(every("temperature_celsius"))),
    ) == EXPECTED[number - 1]
    assert (line.time is None) == text.startswith("RAM")
