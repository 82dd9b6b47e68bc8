"""Finds the Python that has the best torch, without a login PATH and without importing torch."""

from __future__ import annotations

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Iterator, Mapping, Sequence

from edgebench_agent.base.errors import describe_exit, last_line
from edgebench_agent.base.os.sysroot import matching, sysroot
from edgebench_agent.devices.nvidia.cuda_support import cuda_obstacle
from edgebench_agent.devices.system import torch_build

_PROBE_SECONDS = 60
_MOST_CANDIDATES = 64
_CONDAS = ("miniconda3", "miniconda", "anaconda3", "miniforge3", "mambaforge", "micromamba", "archiconda3", ".conda")
_IN_HOME = (
    *("*", "*/.venv", "*/venv", "venvs/*", ".venvs/*", ".virtualenvs/*", ".local/share/virtualenvs/*"),
    *(f"{conda}/envs/*" for conda in _CONDAS),
    ".pyenv/versions/*",
)
_IN_ROOT = ("usr", "usr/local", "opt/*", "opt/*/envs/*", "opt/homebrew/Caskroom/*/base")
_PROBE = """\
import importlib.util, json, os, platform, sys
sys.path[:] = filter(None, sys.path)
spec = importlib.util.find_spec("torch")
file = os.path.join(os.path.dirname(spec.origin), "version.py") if spec and spec.origin else ""
source = open(file, errors="replace").read(10000) if os.path.isfile(file) else ""
print()
print(json.dumps([sys.executable, platform.python_version(), sys.prefix, source]))
"""


@dataclass(frozen=True)
class Interpreter:
    path: str = ""
    version: str = ""
    prefix: str = ""
    build: dict[str, str | None] = field(default_factory=dict)
    # Why it cannot be used, to follow its name in a sentence.
    problem: str | None = None

    @property
    def torch(self) -> str | None:
        return self.build.get("torch")

    def facts(self) -> dict[str, Any]:
        return {"python": self.version, "python_path": self.path, **self.build}


def rank_interpreters(system: Mapping[str, Any]) -> list[Interpreter]:
    """Best first, and never empty. Of equals, the one that the host's PATH gives comes first."""
    candidates = list(dict.fromkeys(map(str, _candidates())))[:_MOST_CANDIDATES]
    with ThreadPoolExecutor(4) as pool:
        probed = list(pool.map(probe, ([path] for path in candidates)))
    distinct: dict[tuple[str, str], Interpreter] = {}
    for one in probed:
        distinct.setdefault((one.prefix, one.version), one)

    def rank(one: Interpreter) -> tuple[bool, ...]:
        return bool(one.problem), not one.torch, bool(cuda_obstacle({**system, **one.facts()}))

    return sorted(distinct.values(), key=rank)


def probe(command: Sequence[str]) -> Interpreter:
    try:
        done = subprocess.run(
            [*command, "-c", _PROBE],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_PROBE_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired):
        return Interpreter(problem="does not start")
    try:
        path, version, prefix, source = json.loads(last_line(done.stdout))
    except (ValueError, TypeError):
        return Interpreter(problem=f"{describe_exit(done.returncode)}: {last_line(done.stderr).rstrip('.')}")
    is_old = [int(number) for number in re.findall(r"\d+", version)] < [3, 8]
    return Interpreter(path, version, prefix, torch_build(source), f"starts Python {version}" if is_old else None)


def _candidates() -> Iterator[Path]:
    yield Path(sys.executable)
    if on_path := shutil.which("python3"):
        yield Path(on_path)
    home, root = Path.home(), sysroot()
    prefixes = [prefix for pattern in _IN_HOME for prefix in matching(home, pattern) if _is_environment(prefix)]
    with contextlib.suppress(OSError):
        prefixes += map(Path, (home / ".conda/environments.txt").read_text(errors="replace").splitlines())
    prefixes += [prefix for pattern in _IN_ROOT for prefix in matching(root, pattern)]
    for prefix in prefixes:
        versioned = [path for path in matching(prefix, "bin/python3.*") if re.fullmatch(r"python3\.\d+", path.name)]
        # An environment has one Python under several names. The system's folders may hold several.
        for path in [prefix / "bin/python3", *([] if _is_environment(prefix) else reversed(versioned))]:
            if os.access(path, os.X_OK):
                yield path


def _is_environment(prefix: Path) -> bool:
    marks = prefix / "pyvenv.cfg", prefix / "conda-meta"
    return prefix.parent.name == "versions" or any(map(os.path.exists, marks))
