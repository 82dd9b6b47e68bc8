"""A synthetic NVIDIA driver: a real shared library, which the real bindings load."""

import subprocess
from pathlib import Path

LAPTOP = {
    "name": "NVIDIA GeForce RTX 4060 Laptop GPU",
    "uuid": "GPU-00000000-0000-0000-0000-000000000001",
    "driver": "550.00",
    "major": 8,
    "minor": 9,
    "utilization": 7,
    "memory_total": 8 * 2**30,
    "memory_used": 2**30,
    "sm_mhz": 1890,
    "memory_mhz": 8000,
    "max_mhz": 3105,
    "celsius": 55,
    "average_mw": 40_000,
    "instant_mw": 45_500,
    "limit_mw": 80_000,
    "max_limit_mw": 115_000,
    "energy_mj": 1_234_000,
    "throttle": 0,
}


def compile_fake_nvml(folder):
    source = Path(__file__).with_name("fake_nvml.c")
    library = "libnvidia-ml.so.1"
    subprocess.run(["cc", "-shared", "-fPIC", f"-Wl,-soname,{library}", "-o", folder / library, source], check=True)
    return folder


class FakeNvml:
    def __init__(self, folder):
        self.folder = folder

    def calls(self):
        log = self.folder.with_suffix(".calls")
        return log.read_text().split() if log.exists() else []

    def set(self, gpu=0, **fields):
        """None makes a field unsupported. A list gives one value per call, and then keeps to its last."""
        folder = self.folder / str(gpu)
        folder.mkdir(parents=True, exist_ok=True)
        for name, value in fields.items():
            if value is None:
                (folder / name).unlink(missing_ok=True)
            else:
                (folder / "draft").write_text("\n".join(map(str, value if isinstance(value, list) else [value])))
                (folder / "draft").replace(folder / name)
