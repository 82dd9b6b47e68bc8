"""The GPUs that this build of llama.cpp can use."""

from __future__ import annotations

import re
import subprocess
from dataclasses import dataclass

from edgebench_agent.base.errors import describe_exit, last_line
from edgebench_agent.core.task import Failure
from edgebench_agent.runtimes.language.server import find_server

_LISTED = re.compile(r"^\s+([A-Za-z]+)(\d*): (.*) \((\d+) MiB, (\d+) MiB free\)\s*$", re.MULTILINE)
# As plans name them. torch too calls a ROCm device cuda.
_KINDS = {"CUDA": "cuda:{}", "ROCm": "cuda:{}", "Metal": "mps", "MTL": "mps"}
_NOT_GPUS = ("BLAS", "CPU", "AMX", "RPC")


@dataclass(frozen=True)
class Gpu:
    device: str
    # What --device takes, such as CUDA0.
    own_name: str
    name: str
    total_bytes: int
    free_bytes: int


def program() -> str:
    return find_server("llama-server", "llama.cpp")


def answer_to(flag: str) -> str:
    done = subprocess.run(
        [program(), flag], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False
    )
    said = done.stdout.decode(errors="replace")
    if done.returncode:
        raise Failure(
            f"'{program()} {flag}' {describe_exit(done.returncode)}: {last_line(said)[:300]}. "
            "Install a working llama.cpp from 2025 or later."
        )
    return said


def list_gpus() -> list[Gpu]:
    gpus = []
    for kind, index, name, total, free in _LISTED.findall(answer_to("--list-devices")):
        if kind not in _NOT_GPUS:
            device = _KINDS.get(kind, f"{kind.lower()}:{{}}").format(index or 0)
            gpus.append(Gpu(device, kind + index, name, int(total) * 2**20, int(free) * 2**20))
    return gpus
