"""Every maker. Where two give the same series of readings, the earlier one is believed."""

from edgebench_agent.devices.apple.maker import APPLE
from edgebench_agent.devices.host.maker import HOST
from edgebench_agent.devices.jetson.maker import JETSON
from edgebench_agent.devices.nvidia.maker import NVIDIA

MAKERS = (HOST, JETSON, NVIDIA, APPLE)
