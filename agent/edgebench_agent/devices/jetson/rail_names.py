"""What a Jetson's power rails add up to. The rails' names tell the board, so an unlisted module works too."""

from __future__ import annotations

from typing import Mapping

# Each board's total. Rails that are inside another, such as the AGX Orin's VDDQ, are not in it.
_MODULE_TOTALS = (
    ("VDD_IN",),
    ("POM_5V_IN",),
    ("GPU", "CPU", "SOC", "CV", "VDDRQ", "SYS5V"),
    ("VDD_GPU_SOC", "VDD_CPU_CV", "VIN_SYS_5V0"),
    ("VDD_GPU", "VDD_CPU_SOC_MSS", "VIN_SYS_5V0"),
)
_GPU_ONLY = ("POM_5V_GPU", "VDD_SYS_GPU", "VDD_GPU", "GPU")
# No Orin has a rail for its GPU alone. These feed it together with the SoC or the CPU.
SHARED_WITH_GPU = ("VDD_GPU_SOC", "VDD_CPU_GPU_CV")
NOT_CONNECTED = "NC"


def module_watts(rails: Mapping[str, float]) -> float | None:
    """None unless every part is there: a partial sum would pass for the whole."""
    for parts in _MODULE_TOTALS:
        if parts[0] in rails and all(part in rails for part in parts):
            return round(sum(rails[part] for part in parts), 6)
    return None


def gpu_watts(rails: Mapping[str, float]) -> float | None:
    return next((rails[name] for name in _GPU_ONLY if name in rails), None)
