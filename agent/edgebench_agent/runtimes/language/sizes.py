"""How much memory a model takes, and how much of it each new token reads."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any, Mapping

# Tables of which a token reads one row, and the parts of a model that see or hear.
_NOT_READ = re.compile(r"(per_layer_token_embd|position_embd|v|a|mm)\.")
_ATTENTION = re.compile(r"blk\.(\d+)\.attn_(?:k|qkv|kv_a_mqa)\.")
_RECURRENT = re.compile(r"blk\.(\d+)\.ssm_")


@dataclass(frozen=True)
class ModelSizes:
    total_bytes: float
    # The weights that one token passes through.
    read_bytes: float
    layers: int
    # Keys and values of all layers, for each token of context.
    cache_values_per_token: float
    cache_value_bytes: float = 2
    # Some layers look back only this far. Counting all of them so keeps the ceiling an upper bound.
    window: int | None = None

    def cache_bytes(self, tokens: float) -> float:
        return min(tokens, self.window or tokens) * self.cache_values_per_token * self.cache_value_bytes


def gguf_sizes(metadata: Mapping[str, Any], tensor_bytes: Mapping[str, int]) -> ModelSizes | None:
    """From a GGUF's keys and tensors. None if it does not describe a language model in the usual way."""
    prefix = f"{metadata.get('general.architecture')}."
    own = {name[len(prefix) :]: value for name, value in metadata.items() if name.startswith(prefix)}
    try:
        active = own["expert_used_count"] / own["expert_count"] if own.get("expert_count") else 1
        # Without an output matrix of its own, the model multiplies by the input embedding.
        is_untied = "output.weight" in tensor_bytes
        read = sum(
            size * (active if "_exps." in name else 1)
            for name, size in tensor_bytes.items()
            if not _NOT_READ.match(name) and not (is_untied and name.startswith("token_embd."))
        )
        attending = _layers(_ATTENTION, tensor_bytes) - _layers(_RECURRENT, tensor_bytes)
        cached = sum(_cached_values(own, layer) for layer in attending)
        window = int(own.get("attention.sliding_window") or 0) or None
        layers = int(own["block_count"])
        return ModelSizes(sum(tensor_bytes.values()), read, layers, cached, window=window) if read else None
    except (LookupError, TypeError, ValueError, ZeroDivisionError):
        return None


def _layers(pattern: re.Pattern[str], tensors: Mapping[str, int]) -> set[int]:
    return {int(found[1]) for found in map(pattern.match, tensors) if found}


def _cached_values(own: Mapping[str, Any], layer: int) -> float:
    def of_layer(name: str, default: float | None = None) -> float:
        value = own.get(name, default)
        return float(value[layer] if isinstance(value, list) else value)

    if own.get("attention.kv_lora_rank"):
        return of_layer("attention.kv_lora_rank") + of_layer("rope.dimension_count")
    heads = of_layer("attention.head_count")
    head_size = of_layer("embedding_length") / heads
    width = of_layer("attention.key_length", head_size) + of_layer("attention.value_length", head_size)
    return of_layer("attention.head_count_kv", heads) * width
