"""What trtexec's log says, in each version's wording."""

from __future__ import annotations

import re

from edgebench_agent.base.text import first_match

_FALLBACKS = (
    r"Layer '(.+)' \((?!CONSTANT)\w+\): Unsupported on DLA",
    r"DLA is enabled but layer (.+) is not supported on DLA",
)
# The parser adds these around a node's own layer.
_HELPER_LAYER = re.compile(r"\(Unnamed Layer\* \d+\) \[(Shuffle|Constant)\]|ONNXTRT_")


def layers_off_the_dla(log: str) -> set[str]:
    named = {name for pattern in _FALLBACKS for name in re.findall(pattern, log)}
    return {name for name in named if not _HELPER_LAYER.match(name)}


def nothing_is_on_the_dla(log: str) -> bool:
    return "no layer in the network can run on DLA" in log


def load_seconds(log: str) -> float | None:
    """Reading the file, where the version times that apart, and making an engine of it."""
    return sum(map(float, re.findall(r"Engine (?:loaded|deserialized) in ([\d.e+-]+) sec", log))) or None


def managed_bytes(log: str) -> int | None:
    """Weights and activations, in whole MiB."""
    pattern = r"TensorRT-managed allocation in IExecutionContext creation: .*now: (CPU \d+, GPU \d+) \(MiB\)"
    return 2**20 * sum(map(int, re.findall(r"\d+", first_match(pattern, log) or ""))) or None


def input_shapes(log: str) -> dict[str, tuple[int, ...]]:
    return _shapes(r"[Ii]nput binding for (.+) with dimensions ([\dx]*)", log)


def assumed_shapes(log: str) -> dict[str, tuple[int, ...]]:
    """Of the inputs that were given none. trtexec makes each open dimension 1."""
    return _shapes(
        r"(?:required for input|dynamic shape): (.+?)(?:, but .*| ?)Automatically \w+ shape to: ([\dx]+)", log
    )


def _shapes(pattern: str, log: str) -> dict[str, tuple[int, ...]]:
    return {name: tuple(map(int, re.findall(r"\d+", shape))) for name, shape in re.findall(pattern, log)}
