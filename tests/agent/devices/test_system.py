import json

from tests.support.nvml import LAPTOP
from tests.support.programs import (
    AGENT,
    call,
)
from tests.support.trees import HOST, write_tree

CPUS = "sys/devices/system/cpu"


def test_wsl_is_named(board):
    board("laptop", {"proc/version": "Linux version 5.15.0-microsoft-standard-WSL2"})
    assert "under WSL" in call(AGENT, "info").stdout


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
