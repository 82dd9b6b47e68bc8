"""Whether it was the model that was asked for, where it was asked for."""

from __future__ import annotations

from edgebench_agent.base.text import counted
from edgebench_agent.core.evidence import Evidence
from edgebench_agent.core.result import Finding
from edgebench_agent.runtimes.registry import ONNXRUNTIME

# Several times what rounding to each type does to a healthy network.
_USUAL_ERRORS = {"fp32": 1e-3, "tf32": 1e-2, "fp16": 2e-2, "bf16": 5e-2, "int8": 1e-1}
_NOTABLE_DLA_FALLBACK = 0.1


def _dtype(evidence: Evidence) -> str:
    return str(evidence.case.params.get("dtype") or evidence.case.details.get("saved_dtype", "fp32"))


def inaccurate(evidence: Evidence) -> Finding | None:
    case, dtype = evidence.case, _dtype(evidence)
    error = case.metrics.get("relative_error", 0)
    if case.details.get("is_uncalibrated"):
        return Finding(
            "model-uncalibrated",
            "TensorRT made up the int8 ranges, so this shows the speed alone. For an engine that answers rightly, "
            "name an ONNX file that was quantized with your data.",
        )
    if error <= _USUAL_ERRORS.get(dtype, _USUAL_ERRORS["int8"]):
        return None
    advice = (
        "Try a wider dtype" if "data" in case.params else "These inputs are made up: judge it on real ones, with 'data'"
    )
    return Finding(
        "model-inaccurate",
        f"The outputs are {error:.1%} off those of the model as saved, which is much for {dtype}. {advice}.",
    )


def unchecked(evidence: Evidence) -> Finding | None:
    why = evidence.case.details.get("unchecked")
    return Finding("model-unchecked", f"Not compared with the model as saved, on the CPU. {why}") if why else None


def fell_back(evidence: Evidence) -> Finding | None:
    case = evidence.case
    share, is_on_dla = case.metrics.get("fallback_ratio"), case.device.startswith("dla")
    if products := case.details.get("fallen_products"):
        said = (
            f"{counted(products, 'convolution or product')} ran on the CPU, so this is not the "
            f"{case.details.get('provider')} provider's figure alone. Try another dtype or provider."
        )
    elif is_on_dla and share is None:
        said = "Some of this engine's layers may run on the GPU. Name the ONNX file to learn how many."
    elif is_on_dla and share and share >= _NOTABLE_DLA_FALLBACK:
        said = f"{share:.0%} of the layers ran on the GPU, so this is not the DLA's figure alone. See the log."
    elif case.details.get("provider") == "coreml":
        said = (
            "Core ML chooses for itself between the CPU, the GPU and the Neural Engine. Do not quote this as the GPU's."
        )
    else:
        return None
    return Finding("model-fell-back", said)


def other_arithmetic(evidence: Evidence) -> Finding | None:
    case, dtype = evidence.case, _dtype(evidence)
    arithmetic = case.details.get("arithmetic", dtype)
    if arithmetic.startswith(dtype):
        return None
    return Finding(
        "model-other-arithmetic",
        f"Most products ran in {arithmetic}, because the {case.details.get('provider')} provider has none "
        f"in {dtype} for this model here. Expect no gain from {dtype}; try another dtype or device.",
    )


def gpu_unused(evidence: Evidence) -> Finding | None:
    case = evidence.case
    is_on_cpu = case.device == "cpu" and case.params.get("runtime") == ONNXRUNTIME.name
    reason = ONNXRUNTIME.device_fault(evidence.system, "cuda:0") if is_on_cpu else None
    return Finding("onnxruntime-without-cuda", reason) if reason else None


RULES = (gpu_unused, fell_back, other_arithmetic, inaccurate, unchecked)
