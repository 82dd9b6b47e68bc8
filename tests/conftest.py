import functools
import os
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, max_examples=150, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# With it, every program that a test starts would compile itself anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
if os.environ.get("PYTEST_XDIST_WORKER"):
    # torch's threads spin while they wait for one another, which is ruinous when tests share the cores.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

collect_ignore = [] if os.environ.get("EDGEBENCH_CAPTURES") else ["captures"]

HARDWARE = {
    "gpu": "torch.version.cuda and torch.cuda.is_available()",
    "rocm": "torch.version.hip and torch.cuda.is_available()",
    "xpu": "hasattr(torch, 'xpu') and torch.xpu.is_available()",
    "mps": "hasattr(torch, 'mps') and torch.backends.mps.is_available()",
}


@functools.lru_cache(maxsize=None)
def hardware_here():
    found = ", ".join(f"{marker!r} * bool({test})" for marker, test in HARDWARE.items())
    return subprocess.run(
        [sys.executable, "-c", f"import torch; print({found})"], capture_output=True, text=True
    ).stdout


def pytest_ignore_collect(collection_path, config):
    """Its tests import what only make test-slow installs."""
    return True if collection_path.name == "slow" and not config.option.markexpr.startswith("slow") else None


def pytest_itemcollected(item):
    if item.path.parent.name == "slow":
        item.add_marker("slow")


def pytest_runtest_setup(item):
    for marker in HARDWARE:
        if item.get_closest_marker(marker) and marker not in hardware_here().split():
            pytest.skip(f"needs hardware: {marker}")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if os.environ.get("CI") and report.skipped and "needs hardware" not in str(report.longrepr):
        report.outcome, report.longrepr = "failed", f"CI allows a skip only for hardware: {report.longrepr}"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Keeps each test's runs, store and device lock to itself."""
    monkeypatch.setenv("EDGEBENCH_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("EDGEBENCH_LOCK_DIR", str(tmp_path))
    for name in ("EDGEBENCH_SYSROOT", "SSH_AUTH_SOCK", "NVIDIA_TF32_OVERRIDE", "TORCH_ALLOW_TF32_CUBLAS_OVERRIDE"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path / "home"


@pytest.fixture(autouse=True)
def _patient_sensors(monkeypatch):
    from tests.support.programs import SENSOR_PATIENCE_SECONDS

    for name in ("PATIENCE_SECONDS", "FIRST_PATIENCE_SECONDS"):
        monkeypatch.setattr(f"edgebench_agent.devices.sensors.guarded_reader.{name}", SENSOR_PATIENCE_SECONDS)


@pytest.fixture(scope="session")
def fake_nvml_library(tmp_path_factory):
    from tests.support.nvml import compile_fake_nvml

    return compile_fake_nvml(tmp_path_factory.mktemp("nvml"))


@pytest.fixture
def nvml(fake_nvml_library, tmp_path, monkeypatch):
    """Gives the processes that a test starts a synthetic NVIDIA driver."""
    from tests.support.nvml import FakeNvml

    monkeypatch.setenv("LD_LIBRARY_PATH", str(fake_nvml_library))
    monkeypatch.setenv("FAKE_NVML", str(tmp_path / "nvml"))
    return FakeNvml(tmp_path / "nvml")


@pytest.fixture
def board(nvml, tmp_path, monkeypatch):
    """Turns this machine into one of the synthetic devices, and gives the root of its tree."""
    from tests.support.boards import NVML, write_board

    def become(name, changes=None):
        nvml.set(**NVML.get(name, {}))
        root = write_board(tmp_path / name, name, changes)
        monkeypatch.setenv("EDGEBENCH_SYSROOT", str(root))
        return root

    return become


@pytest.fixture(scope="session")
def wine(tmp_path_factory):
    from tests.support.wine import running_wine

    with running_wine(tmp_path_factory.mktemp("wine")) as running:
        yield running


@pytest.fixture
def laptop_with(tmp_path, monkeypatch):
    """Turns this machine into a laptop with these synthetic AMD and Intel GPUs, and gives the root of its tree."""
    from tests.support.cards import write_cards

    def become(*names, changes=None):
        root = write_cards(tmp_path / "laptop", *names, changes=changes)
        monkeypatch.setenv("EDGEBENCH_SYSROOT", str(root))
        return root

    return become
