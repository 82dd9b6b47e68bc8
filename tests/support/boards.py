"""Synthetic trees of Jetson boards and a laptop, constructed from the documented layout of each release."""

import os
import sys

from tests.support.nvml import LAPTOP
from tests.support.trees import HOST, thermal_zones, write_tree


def identity(release, model, *compatible):
    major, revision = release.split(".", 1)
    return {
        "etc/nv_tegra_release": f"# R{major} (release), REVISION: {revision}, GCID: 1, BOARD: generic, EABI: aarch64",
        "proc/device-tree/model": f"{model}\0",
        "proc/device-tree/compatible": "".join(f"nvidia,{name}\0" for name in compatible),
    }


def cpus(count, online, low, now, high):
    files = {}
    for number in range(count):
        folder = f"sys/devices/system/cpu/cpu{number}"
        files[f"{folder}/online"] = int(number < online)
        # An offline CPU keeps stale, unequal limits.
        limits = (low, now, high) if number < online else (115_200, 729_600, 2_201_600)
        files.update({f"{folder}/cpufreq/scaling_{kind}_freq": khz for kind, khz in zip(("min", "cur", "max"), limits)})
    return files


def devfreq(name, low, now, high, top=None):
    values = {"min_freq": low, "cur_freq": now, "max_freq": high, "available_frequencies": f"{low} {top or high}"}
    return {f"sys/class/devfreq/{name}/{file}": value for file, value in values.items()}


def ina3221(address, number, millivolts, **milliamps):
    folder = f"sys/bus/i2c/drivers/ina3221/{address}/hwmon/hwmon{number}"
    files = {f"{folder}/name": "ina3221", f"{folder}/in7_label": "sum of shunt voltages", f"{folder}/in7_input": 3000}
    files.update({f"{folder}/samples": 512, f"{folder}/update_interval": 430})
    for channel, (rail, current) in enumerate([*milliamps.items(), ("NC", 0), ("NC", 0)][:3], 1):
        files.update({f"{folder}/in{channel}_label": rail, f"{folder}/in{channel}_input": millivolts})
        files[f"{folder}/curr{channel}_input"] = current
    return files


def ina3221x(address, **milliwatts):
    folder, files = f"sys/bus/i2c/drivers/ina3221x/{address}/iio:device0", {}
    for channel, (rail, power) in enumerate(milliwatts.items()):
        files.update({f"{folder}/rail_name_{channel}": rail, f"{folder}/in_power{channel}_input": power})
    return files


def hwmon(number, name, **files):
    return {f"sys/class/hwmon/hwmon{number}/{file}": value for file, value in {"name": name, **files}.items()}


def cooling(*devices):
    folders = (f"sys/class/thermal/cooling_device{number}" for number in range(len(devices)))
    return {
        f"{folder}/{file}": value
        for folder, pair in zip(folders, devices)
        for file, value in zip(("type", "cur_state"), pair)
    }


def engines(**statuses):
    return {f"sys/bus/platform/devices/15880000.{name}/power/runtime_status": state for name, state in statuses.items()}


def nvpmodel(current, *modes):
    conf = ["# < POWER_MODEL ID=9 NAME=COMMENTED_OUT >", "<PARAM TYPE=CLOCK NAME=GPU >", "MAX_FREQ /sys/synthetic"]
    for number, (name, cap, mask) in enumerate(modes):
        conf += [
            f"< POWER_MODEL ID={number} NAME={name} >",
            "CPU_ONLINE CORE_0 1",
            f"GPU MAX_FREQ {cap}",
            "EMC MAX_FREQ 1",
        ]
        conf += [] if mask is None else [f"TPC_POWER_GATING TPC_PG_MASK {mask}"]
    return {
        "etc/nvpmodel.conf": "\n".join([*conf, "< PM_CONFIG DEFAULT=0 >"]),
        "var/lib/nvpmodel/status": f"pmode:{current:04}",
    }


def orin_zones(suffix, gated, case=str.lower):
    names = ("cpu", "gpu", "cv0", "cv1", "cv2", "soc0", "soc1", "soc2")
    zones = [(f"{case(name)}-{suffix}", gated if "cv" in name else 45_000 + 250 * n) for n, name in enumerate(names)]
    return thermal_zones(*zones, (f"tj-{suffix}", 48_500))


AGX_ORIN_MODES = (
    ("MAXN", -1, 0),
    ("MODE_15W", 420_750_000, 248),
    ("MODE_30W", 624_750_000, 240),
    ("MODE_50W", 828_750_000, 0),
)
AGX_ORIN_RAILS = {
    **ina3221("1-0040", 3, 20_000, VDD_GPU_SOC=120, VDD_CPU_CV=20, VIN_SYS_5V0=200),
    **ina3221("1-0041", 4, 5000, VDDQ_VDD2_1V8AO=100),
}
ORIN_COOLING = cooling(
    *((f"cpufreq-cpu{number}", 0) for number in (0, 4, 8)),
    *((f"{zone}-throttle-alert", 0) for zone in ("cpu", "gpu", "cv0", "cv1", "cv2", "soc0", "soc1", "soc2")),
    ("devfreq-17000000.gpu", 0),
    ("pwm-fan", 2),
    ("hot-surface-alert", 1),
)

BOARDS = {
    "nano": {
        **identity("32.7.6", "Synthetic Nano", "p3449-0000-b00+p3448-0000-b00", "jetson-nano", "tegra210"),
        **cpus(4, 2, 102_000, 518_400, 921_600),
        **devfreq("57000000.gpu", 76_800_000, 153_600_000, 614_400_000, 921_600_000),
        **thermal_zones(("AO-therm", 39_500), ("CPU-therm", 33_000), ("GPU-therm", 32_000), ("PMIC-Die", 100_000)),
        **ina3221x("6-0040", POM_5V_IN=2100, POM_5V_GPU=150, POM_5V_CPU=480),
        **cooling(("cpu-balanced", 0), ("pwm-fan", 1)),
        **nvpmodel(1, ("MAXN", -1, None), ("5W", 640_000_000, None)),
        "var/lib/nvpmodel/status": "pmode:0001 fmode:quiet",
        "sys/devices/gpu.0/load": 125,
        "sys/devices/pwm-fan/target_pwm": 51,
        "sys/kernel/debug/clk/override.emc/clk_rate": 1_600_000_000,
    },
    "tx2": {
        **identity("32.7.6", "Synthetic TX2", "p2597-0000+p3310-1000", "tegra186"),
        **cpus(6, 6, 345_600, 1_420_800, 2_035_200),
        **devfreq("17000000.gp10b", 114_750_000, 114_750_000, 1_300_500_000),
        **thermal_zones(("BCPU-therm", 41_000), ("GPU-therm", 39_000), ("Tboard_tegra", 37_000), ("PMIC-Die", 50_000)),
        **ina3221x("0-0040", VDD_SYS_GPU=200, VDD_SYS_SOC=700, VDD_4V0_WIFI=0),
        **ina3221x("0-0041", VDD_IN=3000, VDD_SYS_CPU=300, VDD_SYS_DDR=500),
        **nvpmodel(0, ("MAXN", -1, None)),
        "sys/devices/gpu.0/load": 0,
    },
    "xavier_nx": {
        **identity("35.6.0", "Synthetic Xavier NX", "p3509-0000+p3668-0000", "tegra194"),
        **cpus(6, 4, 1_420_800, 1_420_800, 1_420_800),
        **devfreq("17000000.gv11b", 1_109_250_000, 1_109_250_000, 1_109_250_000),
        **thermal_zones(("CPU-therm", 44_000), ("GPU-therm", 43_000), ("AUX-therm", 42_000), ("PMIC-Die", 100_000)),
        **ina3221("7-0040", 5, 5000, VDD_IN=1060, VDD_CPU_GPU_CV=160, VDD_SOC=280),
        **hwmon(2, "pwmfan", pwm1=102),
        **engines(nvdla0="active", nvdla1="suspended"),
        **nvpmodel(1, ("MODE_15W_2CORE", 1_109_250_000, 1), ("MODE_15W_4CORE", 1_109_250_000, 1)),
        "sys/devices/platform/gpu.0/load": 620,
    },
    "agx_orin_r35": {
        **identity("35.4.1", "Synthetic AGX Orin", "p3737-0000+p3701-0005", "tegra234", "tegra23x"),
        **cpus(12, 12, 729_600, 729_600, 2_201_600),
        **devfreq("15340000.vic", 115_200_000, 729_600_000, 729_600_000),
        **devfreq("17000000.ga10b", 306_000_000, 306_000_000, 1_300_500_000),
        **orin_zones("therm", -256_000, str.upper),
        **AGX_ORIN_RAILS,
        **nvpmodel(0, *AGX_ORIN_MODES),
        "sys/devices/gpu.0/load": 0,
    },
    "agx_orin_r36": {
        **identity("36.4.3", "Synthetic AGX Orin", "p3737-0000+p3701-0005", "p3701-0005", "tegra234"),
        **cpus(12, 8, 729_600, 1_420_800, 1_728_000),
        **devfreq("15340000.vic", 115_200_000, 729_600_000, 729_600_000),
        **devfreq("17000000.gpu", 306_000_000, 408_000_000, 612_000_000, 1_300_500_000),
        **orin_zones("thermal", ""),
        **AGX_ORIN_RAILS,
        **ORIN_COOLING,
        **hwmon(0, "pwmfan", pwm1=51),
        **hwmon(1, "soctherm_oc", oc1_event_cnt=0, oc2_event_cnt=0, oc3_event_cnt=7, oc3_throt_en=1),
        **hwmon(2, "pwm_tach", rpm=1500),
        **engines(nvdla0="suspended", nvdla1="suspended", pva0="suspended"),
        **nvpmodel(2, *AGX_ORIN_MODES),
        "sys/devices/platform/gpu.0/load": 110,
        "proc/cpuinfo": "processor\t: 0\nCPU part\t: 0xd42\nSerial\t\t: 1421921000001",
        "proc/sys/kernel/random/boot_id": "first boot",
    },
    "orin_nano": {
        **identity("39.2.0", "Synthetic Orin Nano", "p3768-0000+p3767-0005-super", "p3767-0005", "tegra234"),
        **cpus(6, 6, 729_600, 1_344_000, 1_344_000),
        **devfreq("17000000.gpu", 306_000_000, 918_000_000, 918_000_000, 1_020_000_000),
        **devfreq("bwmgr", 204_000_000, 2_133_000_000, 3_199_000_000),
        **orin_zones("thermal", ""),
        **ina3221("1-0040", 1, 5000, VDD_IN=2500, VDD_CPU_GPU_CV=940, VDD_SOC=560),
        **cooling(("devfreq-17000000.gpu", 2), ("pwm-fan", 3)),
        **nvpmodel(1, ("15W", 612_000_000, 240), ("25W", 918_000_000, 240), ("MAXN_SUPER", -1, 240)),
        "sys/class/devfreq/17000000.gpu/device/load": 999,
        "sys/devices/platform/pwm-fan/hwmon/hwmon0/pwm1": 255,
    },
    "thor": {
        **identity("38.4.0", "Synthetic Thor", "p4071-0000+p3834-0008", "p3834-0008", "tegra264"),
        **cpus(4, 4, 972_000, 972_000, 2_601_000),
        **devfreq("bwmgr", 665_600_000, 2_750_000_000, 4_266_000_000),
        **devfreq("gpu-gpc-0", 315_000_000, 1_386_000_000, 1_386_000_000, 1_575_000_000),
        **devfreq("gpu-nvd-0", 315_000_000, 315_000_000, 1_692_000_000),
        **thermal_zones(("tj-thermal", 63_000), ("gpu-thermal", 62_500), ("soc012-thermal", 58_000)),
        **ina3221("2-0040", 4, 20_000, VDD_GPU=1800, VDD_CPU_SOC_MSS=900, VIN_SYS_5V0=850),
        **hwmon(5, "ina238", label="VIN", power1_input=87_000_000),
        **nvpmodel(1, ("MAXN", -1, None), ("120W", 1_386_000_000, None)),
    },
    "laptop": {
        **cpus(2, 2, 400_000, 2_800_000, 4_700_000),
        **thermal_zones(("acpitz", 50_000), ("x86_pkg_temp", 61_000)),
        "sys/class/power_supply/BAT1/type": "Battery",
        "sys/class/power_supply/BAT1/status": "Not charging",
        "sys/class/power_supply/ACAD/type": "Mains",
        "sys/class/power_supply/ACAD/online": 1,
        "sys/class/power_supply/hid-0/type": "Battery",
        "sys/class/power_supply/hid-0/scope": "Device",
        "sys/class/powercap/intel-rapl:0/name": "package-0",
        "sys/class/powercap/intel-rapl:0/energy_uj": 9_000_000,
        "sys/class/powercap/intel-rapl:0:0/name": "core",
        "sys/class/powercap/intel-rapl:1/name": "psys",
        "sys/class/powercap/intel-rapl:0/max_energy_range_uj": 10_000_000,
        "sys/bus/pci/devices/0000:01:00.0/vendor": "0x10de",
        "sys/bus/pci/devices/0000:01:00.0/class": "0x030200",
        "sys/bus/pci/devices/0000:01:00.1/vendor": "0x10de",
        "sys/bus/pci/devices/0000:01:00.1/class": "0x040300",
        "sys/bus/pci/devices/0000:01:00.0/power/control": "auto",
        "sys/bus/pci/devices/0000:01:00.0/power/runtime_status": "active",
        "sys/firmware/acpi/platform_profile": "balanced",
    },
}
# What each one's NVML answers.
NVML = {
    "agx_orin_r36": {"name": "Orin (nvgpu)"},
    "orin_nano": {"name": "Orin (nvgpu)"},
    "thor": {"name": "NVIDIA Thor", "utilization": 97},
    "laptop": LAPTOP,
}


def write_board(root, name, changes=None):
    """A change to None removes the file."""
    files = {**HOST, **BOARDS[name], **(changes or {})}
    return write_tree(root, {file: content for file, content in files.items() if content is not None})


def write_program(folder, name, source):
    """A synthetic program in Python. Returns the environment that has it on its PATH."""
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(f"#!{sys.executable}\n{source}")
    (folder / name).chmod(0o755)
    return {"PATH": f"{folder}:{os.environ['PATH']}"}
