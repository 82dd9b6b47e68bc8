"""Synthetic journals of a Jetson whose clocks change under unbroken load."""

from tests.support.journals import SM_CLOCK, SyntheticRun

CPU_CLOCK = ("cpu_clock_hertz", (("cpu", "0"),))
HEAT = ("temperature_celsius", (("sensor", "tj"),))
MODE = ("power_mode_info", (("mode", "25W"),))
JETSON = {
    "power_modes": [
        {"id": 1, "name": "25W", "gpu_cap_hertz": 918_000_000, "cpu_cap_hertz": 1_344_000_000},
        {"id": 2, "name": "MAXN"},
    ]
}


def sustained(speeds, device="cpu", celsius=60):
    """A round of a second at each speed, where 1 is 1344 MHz and 20 W."""
    run = SyntheticRun(**JETSON)
    case = run.case("python", device, {"items": 1}, file="work.py", function="build", args={}, sustain=len(speeds))
    for speed in speeds:
        clocks = dict.fromkeys((CPU_CLOCK, SM_CLOCK), 1344e6 * speed)
        run.round(case, 0.02 / speed, {**clocks, ("module_power_watts", ()): 5 + 15 * speed, HEAT: celsius, MODE: 1}, 1)
    run.done(case)
    return run


def halving(device="cpu", celsius=60):
    return sustained([1] * 10 + [0.5] * 10, device, celsius)
