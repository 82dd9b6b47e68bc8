"""A device's description and its readings."""

from __future__ import annotations

from typing import Any, Mapping, Sequence

from edgebench_agent.display.text import Column, table
from edgebench_agent.sensors import names
from edgebench_agent.sensors.reading import Reading
from edgebench_agent.units import format_bytes, three_digits, with_prefix


def render_system(system: Mapping[str, Any]) -> str:
    def line(*parts: object) -> str:
        return ", ".join(str(part) for part in parts if part)

    def given(facts: Mapping[str, Any], name: str, template: str = "{}") -> str | None:
        value = facts.get(name)
        return value and template.format(format_bytes(value) if name.endswith("bytes") else value)

    gpus = [
        (
            f"GPU {gpu['index']}",
            line(
                gpu.get("name"),
                given(gpu, "memory_bytes"),
                given(gpu, "compute_capability", "compute capability {}"),
            ),
        )
        for gpu in system["gpus"]
    ]
    rows = [
        ("Host", line(system["hostname"], system.get("model"))),
        ("OS", line(system["os"], f"kernel {system['kernel']}", system["architecture"])),
        (
            "CPU",
            line(system.get("cpu"), given(system, "cores", "{} cores"), given(system, "threads", "{} threads")),
        ),
        ("Memory", line(given(system, "memory_bytes"))),
        *(gpus or [("GPU", "none found")]),
        ("Driver", line(system.get("driver"), given(system, "driver_cuda", "for CUDA up to {}"))),
        ("Python", line(system["python"], system["python_path"])),
        ("torch", line(system.get("torch", "not installed"), given(system, "cuda", "CUDA {}"))),
        ("Agent", system["agent"]),
        ("Variables", line(*(f"{name}={value}" for name, value in system["environment"].items()))),
    ]
    sensors = [(one["name"], "yes" if one["up"] else f"no: {one['reason']}") for one in system["sensors"]]
    description = table((Column(""), Column("")), [row for row in rows if row[1]])
    return f"{description}\n\n{table((Column('sensor'), Column('readable')), sensors)}"


def render_readings(readings: Sequence[Reading]) -> str:
    rows = [
        (one.name, " ".join(f"{name}={value}" for name, value in one.labels), _with_unit(one))
        for one in readings
        # Flags are listed only while they have something to say.
        if (one.name, one.value) not in ((names.SENSOR_UP, 1), (names.THROTTLED, 0))
    ]
    return table((Column("reading"), Column("labels"), Column("value", is_number=True)), rows)


def _with_unit(reading: Reading) -> str:
    name, value = reading.name, reading.value
    if name.endswith("_ratio"):
        return f"{value:.0%}"
    if name.endswith("_bytes"):
        return format_bytes(value)
    if name.endswith("_celsius"):
        return f"{three_digits(value)} °C"
    for suffix, unit in (("_hertz", "Hz"), ("_watts", "W"), ("_joules_total", "J")):
        if name.endswith(suffix):
            return with_prefix(value, unit)
    return f"{value:g}"
