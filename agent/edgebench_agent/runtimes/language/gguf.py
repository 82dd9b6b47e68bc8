"""Reads the header of a GGUF file. The `gguf` package would bring NumPy, which a device need not have."""

from __future__ import annotations

import math
import re
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, Sequence

from edgebench_agent.base.units import format_bytes
from edgebench_agent.core.task import Failure

# By their numbers in a file: a name, and how many values take how many bytes.
TENSOR_TYPES = {
    0: ("F32", 1, 4), 1: ("F16", 1, 2), 2: ("Q4_0", 32, 18), 3: ("Q4_1", 32, 20), 6: ("Q5_0", 32, 22),
    7: ("Q5_1", 32, 24), 8: ("Q8_0", 32, 34), 10: ("Q2_K", 256, 84), 11: ("Q3_K", 256, 110), 12: ("Q4_K", 256, 144),
    13: ("Q5_K", 256, 176), 14: ("Q6_K", 256, 210), 16: ("IQ2_XXS", 256, 66), 17: ("IQ2_XS", 256, 74),
    18: ("IQ3_XXS", 256, 98), 19: ("IQ1_S", 256, 50), 20: ("IQ4_NL", 32, 18), 21: ("IQ3_S", 256, 110),
    22: ("IQ2_S", 256, 82), 23: ("IQ4_XS", 256, 136), 24: ("I8", 1, 1), 25: ("I16", 1, 2), 26: ("I32", 1, 4),
    27: ("I64", 1, 8), 28: ("F64", 1, 8), 29: ("IQ1_M", 256, 56), 30: ("BF16", 1, 2), 34: ("TQ1_0", 256, 54),
    35: ("TQ2_0", 256, 66), 39: ("MXFP4", 32, 17), 40: ("NVFP4", 64, 36), 41: ("Q1_0", 128, 18),
}  # fmt: skip
BYTES_PER_VALUE = {name: size / values for name, values, size in TENSOR_TYPES.values()}
_NUMBERS = {0: "B", 1: "b", 2: "H", 3: "h", 4: "I", 5: "i", 6: "f", 7: "?", 10: "Q", 11: "q", 12: "d"}
_STRING, _ARRAY = 8, 9
# Longer arrays are the tokenizer's, and are passed over.
_LONGEST_KEPT = 1024
_LONGEST_HEADER_BYTES = 2**28
_USUAL_ALIGNMENT = 32
_PART = re.compile(r"(.*)-00001-of-(\d{5})\.gguf", re.DOTALL)


@dataclass(frozen=True)
class Header:
    metadata: dict[str, Any]
    # Empty if one of them has a type that is newer than this release.
    tensor_bytes: dict[str, int]


def parts_of(name: str) -> list[str]:
    """A large model comes as several files, and is named by its first."""
    found = _PART.fullmatch(name)
    return [f"{found[1]}-{part:05}-of-{found[2]}.gguf" for part in range(1, int(found[2]) + 1)] if found else [name]


def bytes_of(kind: str, shape: Sequence[int]) -> int:
    return round(math.prod(shape) * BYTES_PER_VALUE[kind])


def read_header(path: Path) -> Header:
    """Raises Failure if the file is damaged."""
    metadata: dict[str, Any] = {}
    tensors: dict[str, int | None] = {}
    for part in map(Path, parts_of(str(path))):
        try:
            with part.open("rb") as file:
                _Reader(file, part.stat().st_size).read_into(metadata, tensors)
        except ValueError as error:
            raise Failure(f"{part.name} {error}. Download or convert it again.") from None
    known = {name: size for name, size in tensors.items() if size is not None}
    return Header(metadata, known if len(known) == len(tensors) else {})


@dataclass
class _Reader:
    file: BinaryIO
    size: int
    position: int = 0

    def read_into(self, metadata: dict[str, Any], tensors: dict[str, int | None]) -> None:
        if self.size < 4 or self._take(4) != b"GGUF":
            self.file.seek(0)
            raise ValueError(f"is not a GGUF file: it begins with {self.file.read(24)!r}")
        version, tensor_count, key_count = self._numbers("IQQ")
        if version not in (2, 3):
            raise ValueError(f"has GGUF version {version}, and only 2 and 3 are known")
        for _ in range(self._count(key_count)):
            name = self._string()
            metadata[name] = self._value(self._numbers("I")[0])
        end = 0
        for _ in range(self._count(tensor_count)):
            name = self._string()
            *shape, kind, offset = self._numbers("Q" * self._count(self._numbers("I")[0], most=8) + "IQ")
            tensors[name] = bytes_of(TENSOR_TYPES[kind][0], shape) if kind in TENSOR_TYPES else None
            end = max(end, offset + (tensors[name] or 0))
        padding = 0 if "general.alignment" in metadata else -self.position % _USUAL_ALIGNMENT
        whole = self.position + padding + end
        if tensor_count and whole > self.size:
            raise ValueError(f"is cut short: it lacks {format_bytes(whole - self.size)} of {format_bytes(whole)}")

    def _value(self, kind: int) -> Any:
        if kind in _NUMBERS:
            return self._numbers(_NUMBERS[kind])[0]
        if kind == _STRING:
            return self._string()
        item_kind, count = self._numbers("IQ")
        if kind != _ARRAY or item_kind not in (*_NUMBERS, _STRING):
            raise ValueError(f"is damaged: its header has a value of unknown type near byte {self.position}")
        if count <= _LONGEST_KEPT:
            return [self._value(item_kind) for _ in range(count)]
        for _ in range(self._count(count)):
            self._value(item_kind)
        return None

    def _count(self, count: int, most: int = 2**21) -> int:
        if count > most:
            raise ValueError(f"is damaged: its header counts {count} of something near byte {self.position}")
        return count

    def _string(self) -> str:
        return self._take(self._numbers("Q")[0]).decode(errors="replace")

    def _numbers(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack(f"<{layout}", self._take(struct.calcsize(f"<{layout}")))

    def _take(self, count: int) -> bytes:
        self.position += count
        if self.position > min(self.size, _LONGEST_HEADER_BYTES):
            raise ValueError("is cut short or damaged: its header does not end")
        return self.file.read(count)
