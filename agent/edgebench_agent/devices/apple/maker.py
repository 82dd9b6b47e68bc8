"""Macs."""

from pathlib import Path

from edgebench_agent.devices.apple.helpers import helper
from edgebench_agent.devices.apple.identity import describe, is_mac
from edgebench_agent.devices.maker import Maker
from edgebench_agent.devices.sensors.sensor import Source

APPLE = Maker(
    "apple",
    lambda root: is_mac(),
    describe,
    sources=(
        Source("ioreg", lambda root: [helper("the ioreg helper", "ioreg")]),
        Source("ioreport", lambda root: [helper("the IOReport helper", "ioreport")], is_integrated=True),
    ),
    is_whole_device=True,
    peaks=Path(__file__).with_name("peaks.json"),
)
