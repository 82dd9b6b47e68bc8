"""Judges a quoted decode rate: each new token reads the weights once, so memory bandwidth bounds it."""

from __future__ import annotations

import re
from typing import Sequence

from edgebench_agent.base.errors import InputError, quoted
from edgebench_agent.base.units import three_digits, with_prefix
from edgebench_agent.devices.peaks import KnownDevice
from edgebench_agent.results.explain.explanation import Candidate, Explanation
from edgebench_agent.workloads.llm.findings import LARGE_MODEL_BYTES, LOW_RATIO

_NUMBER = r"(\d+(?:\.\d+)?|\.\d+)"
_UNIT = r"(?:t|tok|toks|tokens?) ?(?:/|per) ?s(?:ec|econd)?|tps"
_RATE_IN_WORDS = re.compile(rf"(?<!\S)[-+\d.,]+ ?(?:{_UNIT})(?!\S)", re.I)
_BYTES = {"mb": 1e6, "gb": 1e9, "g": 1e9, "mib": 2**20, "gib": 2**30}
# Bits for each weight, with the scales. The K formats keep some tensors wider, so theirs are a whole file's, roughly.
_BITS = {
    "fp32": 32,
    "f32": 32,
    "fp16": 16,
    "f16": 16,
    "bf16": 16,
    "fp8": 8,
    "int8": 8,
    "q8": 8.5,
    "q8_0": 8.5,
    "q6": 6.6,
    "q6_k": 6.6,
    "q5": 5.5,
    "q5_0": 5.5,
    "q5_k_s": 5.5,
    "q5_k_m": 5.7,
    "q4": 4.5,
    "q4_0": 4.5,
    "q4_k_s": 4.6,
    "q4_k_m": 4.85,
    "iq4_xs": 4.25,
    "q4f16_1": 4.5,
    "int4": 4.2,
    "awq": 4.2,
    "gptq": 4.2,
    "mxfp4": 4.25,
    "q3_k_m": 3.9,
    "q2_k": 3.0,
}
# A file's size includes an input embedding that is not read, and a size from a count of weights is rough.
_DOUBT = 1.3
_HEALTHY_TOP = 0.9


def split_token_rate(words: str) -> tuple[str, str | None]:
    """The other words, and a figure such as '19 tok/s'."""
    found = _RATE_IN_WORDS.search(words)
    return _RATE_IN_WORDS.sub(" ", words, count=1), found[0] if found else None


def parse_token_rate(written: str) -> float:
    match = re.fullmatch(rf"{_NUMBER} ?(?:{_UNIT})?", written.strip().lower(), re.ASCII)
    if not match or not 0 < float(match[1]) < 1e9:
        raise ValueError(f"{quoted(written)} is not a rate. Write a positive number with no comma, like 19.1.")
    return float(match[1])


def parse_model_size(written: str) -> float:
    """Bytes that a token reads. Of a mixture of experts such as 30B-A3B, the active weights."""
    text = " ".join(written.lower().split())
    size = re.fullmatch(rf"{_NUMBER} ?({'|'.join(_BYTES)})", text, re.ASCII)
    weights = re.fullmatch(rf"(?:[\d.]+b-a)?{_NUMBER} ?([bm])[ _-](\w+)", text, re.ASCII)
    found = float(size[1]) * _BYTES[size[2]] if size else 0
    if weights and weights[3] in _BITS:
        found = float(weights[1]) * (1e9 if weights[2] == "b" else 1e6) * _BITS[weights[3]] / 8
    if not 1e3 <= found < 1e14:
        raise ValueError(
            f"{quoted(written)} is not a model's size. Write its file's, like 4.9GB or 18.48GiB, "
            "or its weights with their format, like '8B Q4_K_M' or '3B fp16'."
        )
    return found


def explain_token_rate(devices: Sequence[KnownDevice], model_bytes: float, rate: float | None) -> Explanation:
    """The answer is for the device with the most bandwidth, so a figure is impossible only if it is for all."""
    rated = {device.name: device.gigabytes_per_second * 1e9 for device in devices if device.gigabytes_per_second}
    if not rated:
        raise InputError(
            f"The memory bandwidth of the {devices[0].name} is not in the tables. "
            "Measure the model there, with 'edgebench run MODEL'."
        )
    best = max(devices, key=lambda device: rated.get(device.name, 0))
    bandwidth = rated[best.name]
    ceiling = bandwidth / model_bytes
    basis = (
        f"Each new token reads {with_prefix(model_bytes, 'B')} of weights, so the {best.name}, at "
        f"{with_prefix(bandwidth, 'B/s')}, can decode at most {three_digits(ceiling)} tokens/s for one request."
    )
    usual = f"A healthy setup reaches about {three_digits(0.5 * ceiling)} to {three_digits(_HEALTHY_TOP * ceiling)}."
    possible, paragraphs = None, [f"{basis} {usual}" if model_bytes >= LARGE_MODEL_BYTES else basis]
    if rate:
        possible, summary, said = _judge(rate / ceiling, model_bytes)
        if len(rated) < len(devices) and not possible:
            possible = None
        paragraphs = [f"{rate:g} tokens/s is {rate / ceiling:,.0%} of the ceiling: {summary}. {basis}", *said]
    candidates = [_candidate(device, rated.get(device.name), model_bytes, rate) for device in devices]
    return Explanation(
        best.name,
        {},
        ["bandwidth"] * ("bandwidth" in best.uncertain),
        [f"That could be any of {len(devices)} devices."] * (len(devices) > 1) + paragraphs,
        possible=possible,
        bandwidth_bytes_per_second=bandwidth,
        candidates=candidates if len(devices) > 1 else None,
        model_bytes=model_bytes,
        ceiling_tokens_per_second=ceiling,
        tokens_per_second=rate,
        bandwidth_ratio=rate and rate / ceiling,
    )


def _candidate(device: KnownDevice, bandwidth: float | None, model_bytes: float, rate: float | None) -> Candidate:
    if not (bandwidth and rate):
        return Candidate(device.name, {}, bandwidth)
    ratio = rate * model_bytes / bandwidth
    possible, summary, _ = _judge(ratio, model_bytes)
    return Candidate(device.name, {}, bandwidth, peak_ratio=ratio, possible=possible, verdict=summary)


def _judge(ratio: float, model_bytes: float) -> tuple[bool | None, str, list[str]]:
    others = (
        "It may be the prefill rate (llama-bench's pp, Ollama's prompt eval), the sum over several requests, "
        "speculative decoding, or a mixture of experts, of which only the active weights count."
    )
    if ratio > _DOUBT:
        return False, "impossible as a plain decode rate", [others]
    if ratio > _HEALTHY_TOP:
        doubt = "The model may read less than that: a separate input embedding, up to a fifth of a file, is not read."
        return ratio <= 1 or None, "more than runtimes usually reach", [f"{doubt} {others}"]
    if ratio >= LOW_RATIO:
        return True, "possible, and usual", ["A long context lowers it, because each token also reads the KV cache."]
    if model_bytes < LARGE_MODEL_BYTES:
        return True, "possible", ["So small a model is bound by the cost of its calls, and stays far below."]
    causes = (
        "The usual causes are layers left on the CPU, a low power mode or memory clock, swapping, and a long context. "
        "'edgebench run MODEL' on the device tells them apart."
    )
    return True, "possible, but low", [causes]
