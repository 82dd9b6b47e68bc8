"""Which Jetson this is, if it is one."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

from edgebench_agent.base.os.sysroot import matching, text_or_none

# The family and compute capability of each SoC.
_SOCS = {
    "tegra210": ("Maxwell", "5.3"),
    "tegra186": ("Pascal", "6.2"),
    "tegra194": ("Xavier", "7.2"),
    "tegra234": ("Orin", "8.7"),
    "tegra23x": ("Orin", "8.7"),
    "tegra264": ("Thor", "11.0"),
}
# By part number, with or without its variant. The names are those of devices.json where it has the module.
_MODULES = {
    "p3448": "Jetson Nano",
    "p2180": "Jetson TX1",
    "p3310": "Jetson TX2",
    "p3489": "Jetson TX2i or TX2 4GB",
    "p3636": "Jetson TX2 NX",
    "p2888": "Jetson AGX Xavier",
    "p3668": "Jetson Xavier NX",
    "p3701-0000": "Jetson AGX Orin 64GB",
    "p3701-0004": "Jetson AGX Orin 32GB",
    "p3701-0005": "Jetson AGX Orin 64GB",
    "p3767-0000": "Jetson Orin NX 16GB",
    "p3767-0001": "Jetson Orin NX 8GB",
    "p3767-0003": "Jetson Orin Nano 8GB",
    "p3767-0004": "Jetson Orin Nano 4GB",
    "p3767-0005": "Jetson Orin Nano 8GB",
    "p3834-0008": "Jetson AGX Thor T5000",
}
_GPU_DEVFREQ = re.compile(r"[0-9a-f]+\.(gpu|gp10b|gv11b|ga10b)|gpu-gpc-0")
# Other makers' GPUs are called .gpu too, at other addresses.
_TEGRA_GPU_DEVFREQ = re.compile(r"[15]7000000\.(gpu|gp10b|gv11b|ga10b)|gpu-gpc-0")
_L4T_PACKAGE = re.compile(r"^Package: nvidia-l4t-core\n(?:.+\n)*?Version: (\d+(?:\.\d+)*).*", re.M)


@dataclass(frozen=True)
class Jetson:
    soc: str | None
    module: str | None
    l4t: str | None

    @property
    def gpu_name(self) -> str:
        return _SOCS[self.soc][0] if self.soc in _SOCS else "Tegra"

    @property
    def compute_capability(self) -> str | None:
        return _SOCS[self.soc][1] if self.soc in _SOCS else None


def is_jetson(root: Path) -> bool:
    """A container may hide the device tree, and some images lack the release file."""
    return (
        "nvidia,tegra" in _compatible(root)
        or text_or_none(root / "etc/nv_tegra_release") is not None
        or any(_TEGRA_GPU_DEVFREQ.fullmatch(folder.name) for folder in matching(root, "sys/class/devfreq/*"))
    )


def identify_jetson(root: Path) -> Jetson | None:
    if not is_jetson(root):
        return None
    compatible = _compatible(root)
    soc = re.search(r"nvidia,(tegra\d+x?)", compatible)
    parts = re.findall(r"(p\d{4})(-\d{4})?", compatible)
    modules = (_MODULES.get(part + variant) or _MODULES.get(part) for part, variant in parts)
    return Jetson(soc[1] if soc else None, next(filter(None, modules), None), _l4t_release(root))


def device_tree(root: Path, name: str) -> str | None:
    return text_or_none(root / "proc/device-tree" / name) or text_or_none(root / "sys/firmware/devicetree/base" / name)


def gpu_devfreq(root: Path) -> Path | None:
    """Among those of the video engines and the memory controller."""
    folders = (folder for folder in matching(root, "sys/class/devfreq/*") if _GPU_DEVFREQ.fullmatch(folder.name))
    return next(folders, None)


def l4t_package(dpkg_status: str) -> re.Match[str] | None:
    return _L4T_PACKAGE.search(dpkg_status)


def _compatible(root: Path) -> str:
    return device_tree(root, "compatible") or ""


def _l4t_release(root: Path) -> str | None:
    release = re.search(
        r"R(\d+) \(release\), REVISION: (\d+(?:\.\d+)*)", text_or_none(root / "etc/nv_tegra_release") or ""
    )
    if release:
        return f"{release[1]}.{release[2]}"
    package = l4t_package(text_or_none(root / "var/lib/dpkg/status") or "")
    return package[1] if package else None
