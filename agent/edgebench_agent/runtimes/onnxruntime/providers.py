"""ONNX Runtime's execution providers, by the names that plans use."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Provider:
    name: str
    # The kinds of device that it can run on.
    kinds: tuple[str, ...]


# For each kind of device, the first that a build has is its default.
PROVIDERS = {
    "cpu": Provider("CPUExecutionProvider", ("cpu",)),
    "cuda": Provider("CUDAExecutionProvider", ("cuda",)),
    "tensorrt": Provider("TensorrtExecutionProvider", ("cuda",)),
    "migraphx": Provider("MIGraphXExecutionProvider", ("cuda",)),
    "rocm": Provider("ROCMExecutionProvider", ("cuda",)),
    "openvino": Provider("OpenVINOExecutionProvider", ("xpu", "cpu")),
    "coreml": Provider("CoreMLExecutionProvider", ("mps",)),
    "xnnpack": Provider("XnnpackExecutionProvider", ("cpu",)),
}
