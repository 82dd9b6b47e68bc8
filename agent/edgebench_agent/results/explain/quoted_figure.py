"""Judges a figure that someone quoted, from the peak tables alone."""

from __future__ import annotations

from dataclasses import dataclass, replace

from edgebench_agent.devices.peaks import FP16_ACCUMULATE, KnownDevice, Mode
from edgebench_agent.results.explain.explanation import (
    HOW_TO_CHECK,
    HOW_TO_SWITCH,
    NOT_THE_DLA,
    Explanation,
    spoken,
    tera,
)

_NARROWING = ("fp64", "fp32", "tf32", "fp16", "fp8", "int8")
# Datasheets round; and a chip that boosts runs well past its rated clock.
_ROUNDING = 1.02
_BOOST = 1.25
# A large product reaches at least this share of the peak at the clock that it runs at.
_HEALTHY_SHARE = 0.5


@dataclass(frozen=True)
class _Verdict:
    possible: bool | None
    likely: str | None
    paragraphs: list[str]
    mode: Mode | None = None


def describe_device(device: KnownDevice) -> Explanation:
    uncertain = [name for name in (*device.architecture.uncertain, *device.uncertain) if name != FP16_ACCUMULATE]
    return Explanation(device.name, _torch_peaks(device), uncertain)


def explain_figure(device: KnownDevice, dtype: str, rate: float) -> Explanation:
    peaks = _torch_peaks(device)
    figure = f"{rate / 1e12:g} {'TOPS' if dtype == 'int8' else 'TFLOPS'}"
    if dtype in peaks:
        opening = (
            f"{figure} is {rate / peaks[dtype]:.0%} of the {spoken(dtype)} peak of the {device.name} "
            f"({tera(peaks[dtype], dtype)}, with {device.sm_count} SMs at {device.clock_megahertz:g} MHz)."
        )
    else:
        opening = f"The {device.name} has no known {spoken(dtype)} rate to compare {figure} with."
    if dtype in peaks and rate <= peaks[dtype] * _ROUNDING:
        verdict = _within_peak(device, dtype, rate)
    elif dtype == "fp64" and dtype not in peaks:
        # Unlike a missing tensor rate, this does not mean that the hardware is missing.
        verdict = _Verdict(None, None, ["So it cannot be judged. 'edgebench run matmul' measures it."])
    else:
        verdict = _datasheet(device, dtype, rate) or _above_peak(device, dtype, rate)
    return replace(
        describe_device(device),
        explanation=[f"{opening} {verdict.paragraphs[0]}", *verdict.paragraphs[1:]],
        dtype=dtype,
        flops_per_second=rate,
        possible=verdict.possible,
        likely=verdict.likely,
        peak_ratios={name: rate / peak for name, peak in peaks.items()},
        likely_mode=verdict.mode.name if verdict.mode else None,
    )


def _torch_peaks(device: KnownDevice) -> dict[str, float]:
    return {dtype: peak for dtype, peak in device.peaks().items() if dtype != FP16_ACCUMULATE}


def _within_peak(device: KnownDevice, dtype: str, rate: float) -> _Verdict:
    peaks = device.peaks()
    if rate >= _HEALTHY_SHARE * peaks[dtype]:
        paragraphs = ["That is possible, and usual for a large product."]
        if dtype == "fp32" and peaks.get("tf32") == peaks["fp32"]:
            paragraphs += ["TF32 has the same peak on this chip, so speed cannot tell the two apart.", HOW_TO_CHECK]
        return _Verdict(True, dtype, paragraphs)

    paragraphs = ["That is possible, but low: a large product reaches half the peak or more."]
    shares = {mode: rate / device.peaks(mode)[dtype] for mode in device.modes}
    fitting = [mode for mode, share in shares.items() if share <= _ROUNDING]
    mode = max(fitting, key=lambda mode: (shares[mode] >= _HEALTHY_SHARE, mode.default, shares[mode]), default=None)
    if mode:
        paragraphs.append(
            f"A lower power mode is the likely cause: the figure is {shares[mode]:.0%} of the peak in {mode.name}"
            f"{', the default' if mode.default else ''} ({tera(device.peaks(mode)[dtype], dtype)}, "
            f"with {mode.sm_count} SMs at {mode.clock_megahertz:g} MHz)."
        )
    if device.is_jetson:
        paragraphs.append(
            "'nvpmodel -q' shows the power mode, 'sudo nvpmodel -m ID' changes it, and 'sudo jetson_clocks' "
            "holds the clocks at that mode's top."
        )
    else:
        paragraphs.append("Check the power mode and limit. On a laptop, plug in and pick the performance profile.")
    if dtype == "tf32" and rate <= peaks["fp32"] < peaks["tf32"]:
        paragraphs += [
            f"TF32 may also be off: the figure is {rate / peaks['fp32']:.0%} of the fp32 peak.",
            HOW_TO_CHECK,
        ]
    paragraphs.append("Small matrices and heat also cost speed. 'edgebench run matmul' shows the clock of each case.")
    return _Verdict(True, dtype, paragraphs, mode)


def _datasheet(device: KnownDevice, dtype: str, rate: float) -> _Verdict | None:
    """Recognises a headline figure, which is a multiple of the peak too exact to have been measured."""
    peaks = device.peaks()

    def is_about(figure: float) -> bool:
        return abs(rate / figure - 1) <= 0.01

    # Sparsity came with Ampere.
    has_sparsity = "tf32" in peaks
    dense = f"A dense int8 product, as torch runs it, peaks at {tera(peaks.get('int8', 0), 'int8')}."
    if device.datasheet_tops and is_about(device.datasheet_tops * 1e12):
        kind = "fp4" if device.datasheet_tops * 1e12 > 3.9 * peaks["int8"] else "int8"
        tricks = ["counts sparse matrices (2:4 sparsity doubles the rate)"] * has_sparsity
        tricks += [f"adds {'the DLA' if device.dlas == 1 else 'both DLAs'}"] * bool(device.dlas)
        origin = f"It is the datasheet's TOPS figure, which {' and '.join([f'is for {kind}', *tricks])}."
        return _Verdict(
            False, kind if kind in peaks else None, [origin, f"{dense} {NOT_THE_DLA}" if device.dlas else dense]
        )
    if dtype == "fp16" and is_about(peaks.get(FP16_ACCUMULATE, peaks["fp16"])):
        origin = "It is the datasheet's figure for fp16 sums. torch adds up in fp32 by default, at half that rate."
        return _Verdict(False, dtype, [origin])
    if has_sparsity and dtype in peaks and dtype not in ("fp32", "fp64") and is_about(2 * peaks[dtype]):
        origin = "It is the datasheet's figure for sparse matrices: 2:4 sparsity doubles the rate. torch's are dense."
        return _Verdict(False, dtype, [origin])
    return None


def _above_peak(device: KnownDevice, dtype: str, rate: float) -> _Verdict:
    peaks = device.peaks()
    headroom = _BOOST if device.boosts else _ROUNDING
    if dtype in peaks and rate <= peaks[dtype] * headroom:
        needed = device.clock_megahertz * rate / peaks[dtype]
        boost = f"That is possible only if the chip boosts past its rated clock, to {needed:.0f} MHz or more."
        return _Verdict(True, dtype, [boost])
    if dtype == "fp16" and rate <= peaks.get(FP16_ACCUMULATE, 0) * headroom:
        share = rate / peaks[FP16_ACCUMULATE]
        sums = (
            f"That is possible only with fp16 sums, where it is {share:.0%} of the peak. "
            "torch adds up in fp32 unless allow_fp16_accumulation is set."
        )
        return _Verdict(True, dtype, [sums])

    start = _NARROWING.index("fp16" if dtype == "bf16" else dtype) + 1 if dtype in peaks else 1
    likely = next((name for name in _NARROWING[start:] if rate <= peaks.get(name, 0) * headroom), None)
    paragraphs = [
        f"That is impossible in {spoken(dtype)}." if dtype in peaks else "It came from another dtype, if at all."
    ]
    if likely:
        paragraphs.append(
            f"It is {rate / peaks[likely]:.0%} of the {spoken(likely)} peak ({tera(peaks[likely], likely)}), "
            f"so the product most likely ran in {spoken(likely)}."
        )
    if likely == "tf32":
        paragraphs[-1] += " TF32 takes float32 tensors, but multiplies them with 10 mantissa bits in place of 23."
    if device.dlas:
        paragraphs.append(f"It was not the DLA. {NOT_THE_DLA}")
    if likely == "tf32":
        paragraphs += [HOW_TO_CHECK, HOW_TO_SWITCH]
    else:
        paragraphs.append(
            "Check the operands' dtype and torch.autocast, that a product counts as 2·M·N·K, and that the clock "
            "is read after torch.cuda.synchronize(): without that, only the launch is timed."
        )
    return _Verdict(False, likely, paragraphs)
