"""Counts the arithmetic of a call with torch's own counter, and gives nothing where that would miss some."""

from __future__ import annotations

import math
import re
from typing import Any, Callable, Sequence

import torch

# Fused operators that hide products from the counter.
_MULTIPLIES = re.compile("attention|transformer|rnn|lstm|gru|linear|conv(?!ert)|matmul|mm$")


def count_flops(call: Callable[[], object]) -> float | None:
    try:
        from torch.utils._python_dispatch import TorchDispatchMode
        from torch.utils.flop_counter import FlopCounterMode, flop_registry
    except ImportError:
        return None
    fused = getattr(torch.ops.aten, "_scaled_dot_product_flash_attention_for_cpu", None)
    formulas: dict[Any, Any] = {fused: _attention_flops} if fused else {}
    missed = []

    class Watcher(TorchDispatchMode):
        def __torch_dispatch__(self, operator: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            family = operator.overloadpacket
            if _MULTIPLIES.search(family.__name__) and family not in flop_registry and family not in formulas:
                missed.append(family)
            return operator(*args, **kwargs or {})

    counter = FlopCounterMode(display=False, custom_mapping=formulas)
    try:
        with Watcher(), counter:  # type: ignore[no-untyped-call]
            call()
    except Exception:
        # The model has run without the counter, which then is at fault. Only this figure is lost.
        return None
    return None if missed else float(counter.get_total_flops()) or None


def _attention_flops(query: Sequence[int], key: Sequence[int], value: Sequence[int], *_: Any, **__: Any) -> int:
    return 2 * math.prod(query[:-1]) * key[-2] * (query[-1] + value[-1])
