"""Compiles CUDA source in memory with NVRTC, a library that comes with torch and with JetPack."""

from __future__ import annotations

import contextlib
import ctypes
import functools
from pathlib import Path
from typing import Iterator, Mapping

import torch

from edgebench_agent.devices.nvidia.cuda_driver import CudaError


def compile_cuda(source: str, capability: tuple[int, int], constants: Mapping[str, object]) -> bytes:
    nvrtc, program = _library(), ctypes.c_void_p()
    options = ["--gpu-architecture=sm_{}{}".format(*capability), *(f"-D{k}={v}" for k, v in constants.items())]
    if nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.encode(), b"edgebench.cu", 0, None, None):
        raise CudaError("NVRTC could not start")
    try:
        encoded = (ctypes.c_char_p * len(options))(*(option.encode() for option in options))
        if nvrtc.nvrtcCompileProgram(program, len(options), encoded):
            log = _output(program, "ProgramLog").decode(errors="replace").strip("\0\n")
            raise CudaError(f"NVRTC failed: {log[:300]}")
        return _output(program, "CUBIN")
    finally:
        nvrtc.nvrtcDestroyProgram(ctypes.byref(program))


def _output(program: ctypes.c_void_p, kind: str) -> bytes:
    size = ctypes.c_size_t()
    getattr(_library(), f"nvrtcGet{kind}Size")(program, ctypes.byref(size))
    content = ctypes.create_string_buffer(size.value)
    getattr(_library(), f"nvrtcGet{kind}")(program, content)
    return content.raw


@functools.lru_cache(maxsize=None)
def _library() -> ctypes.CDLL:
    for candidate in _candidates():
        with contextlib.suppress(OSError):
            library = ctypes.CDLL(candidate)
            if hasattr(library, "nvrtcGetCUBIN"):
                return library
    raise CudaError("NVRTC 11.1 or later was not found")


def _candidates() -> Iterator[str]:
    major = (torch.version.cuda or "").partition(".")[0]
    name = f"libnvrtc.so.{'11.2' if major == '11' else major}"
    yield name
    package = Path(torch.__file__).parent
    yield from map(str, package.glob("lib/libnvrtc*.so*"))
    yield from map(str, package.parent.glob(f"nvidia/*/lib/{name}"))
    yield f"/usr/local/cuda/lib64/{name}"
