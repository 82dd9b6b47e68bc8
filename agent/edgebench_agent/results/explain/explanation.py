from __future__ import annotations

from dataclasses import dataclass, field

from edgebench_agent.base.units import three_digits
from edgebench_agent.core.result import CaseResult

# Lines after a paragraph's first are code.
HOW_TO_CHECK = """\
torch's own flag can be wrong either way. To check, run 'edgebench-agent explain' on the device, or this in your \
own process:
x = torch.full((256, 256), 1 + 2**-20, device="cuda")
print("fp32" if (x @ torch.eye(256, device="cuda") == x).all() else "TF32")"""
HOW_TO_SWITCH = """\
TF32 is on by default up to torch 1.11, and in NVIDIA's containers. For true fp32, unset \
TORCH_ALLOW_TF32_CUBLAS_OVERRIDE and NVIDIA_TF32_OVERRIDE, and set one of these:
torch.backends.cuda.matmul.allow_tf32 = False
torch.backends.cuda.matmul.fp32_precision = "ieee"  # from torch 2.9"""
NOT_THE_DLA = "torch does not use the DLA: only TensorRT does."


@dataclass(frozen=True)
class Candidate:
    """One of several devices that a name may mean."""

    device: str
    peaks: dict[str, float]
    bandwidth_bytes_per_second: float | None
    dtype: str | None = None
    peak_ratio: float | None = None
    possible: bool | None = None
    verdict: str | None = None


@dataclass(frozen=True)
class Explanation:
    device: str
    # Dense FLOP/s by dtype.
    peaks: dict[str, float]
    # What in the peak tables is inferred or unchecked.
    uncertain: list[str]
    # The verdict, a paragraph each.
    explanation: list[str] = field(default_factory=list)
    dtype: str | None = None
    flops_per_second: float | None = None
    # Whether the device can reach that rate in that dtype.
    possible: bool | None = None
    # The dtype that most likely produced the figure.
    likely: str | None = None
    peak_ratios: dict[str, float] | None = None
    likely_mode: str | None = None
    # If the figure was advertised and is no dense rate of the GPU in that dtype, what it counts.
    headline_counts: list[str] | None = None
    bandwidth_bytes_per_second: float | None = None
    # Each device that the name fits, where there are several. The other fields are for the one that suits best.
    candidates: list[Candidate] | None = None
    # Of a question about a language model.
    model_bytes: float | None = None
    ceiling_tokens_per_second: float | None = None
    tokens_per_second: float | None = None
    bandwidth_ratio: float | None = None
    # The cases behind a verdict that was measured.
    cases: list[CaseResult] | None = None


def spoken(dtype: str) -> str:
    return "TF32" if dtype == "tf32" else dtype


def tera(flops_per_second: float, dtype: str | None = None) -> str:
    return f"{three_digits(flops_per_second / 1e12)} {unit_of(dtype)}"


def unit_of(dtype: str | None) -> str:
    return "TOPS" if dtype == "int8" else "TFLOPS"
