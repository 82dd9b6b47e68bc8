"""A fixed list of torch calls on buffers that are allocated once. Even the views are made only once."""

from __future__ import annotations

from functools import partial
from typing import Any, Callable

import torch
from torch import Tensor


class Tape:
    def __init__(self) -> None:
        self._calls: list[Callable[[], object]] = []

    def add(self, function: Callable[..., object], *arguments: Any, **options: Any) -> None:
        self._calls.append(partial(function, *arguments, **options))

    def product(self, out: Tensor, a: Tensor, b: Tensor, accumulate: bool = False) -> None:
        """out = a @ b in each lane, the first dimension. A plain matrix serves every lane."""
        a, b = (operand.expand(len(out), -1, -1) for operand in (a, b))
        if len(a) == 1 and accumulate:
            self.add(out[0].addmm_, a[0], b[0])
        elif len(a) == 1:
            self.add(torch.mm, a[0], b[0], out=out[0])
        elif accumulate:
            self.add(out.baddbmm_, a, b)
        else:
            self.add(torch.bmm, a, b, out=out)

    def run(self) -> None:
        with torch.inference_mode():
            for call in self._calls:
                call()
