"""What arithmetic a product really used, and how far off its answer is. Flags can lie; these cannot."""

from __future__ import annotations

import math

import torch

from edgebench_agent.runtimes.torch.backend import backend_of
from edgebench_agent.workloads.matmul.product import FORMATS, INT8_LIMIT, Product, Shape, product_of

_PROBE_COLUMNS = 16
_CHUNK_ELEMENTS = 2**21


def mantissa_bits(dtype: str, shape: Shape, device: torch.device) -> int | None:
    """The largest k for which 1 + 2^-k survives a product with the identity.

    The case's own shape is used, because libraries choose their kernel, and so their precision, by shape.
    """
    form = FORMATS[dtype]
    if form.mantissa_bits is None:
        return None
    m, n, k = shape
    # One bit more than the type holds, so that the answer is found and not assumed.
    wanted = 1 + 2.0 ** -torch.arange(1, min(form.mantissa_bits + 1, 52) + 1, dtype=torch.float64)
    width = min(n, k, len(wanted))
    bits = 0
    for values in wanted.split(m * width):
        rows = math.ceil(len(values) / width)
        corner = torch.zeros(rows * width, dtype=torch.float64)
        corner[: len(values)] = values
        a, b = (torch.zeros(size, dtype=form.drawn_as, device=device) for size in ((m, k), (k, n)))
        a[:rows, :width] = corner.view(rows, width).to(form.drawn_as)
        b.diagonal().fill_(1)
        answer = product_of(dtype, a, b).multiply()[:rows, :width].cpu().double().flatten()
        del a, b
        for survived in (answer[: len(values)] == values).tolist():
            if not survived:
                return bits
            bits += 1
    return bits


def arithmetic_of(dtype: str, bits: int | None) -> str:
    """The dtype whose peak and tolerance apply to what was measured."""
    if FORMATS[dtype].drawn_as is not torch.float32 or bits is None:
        return dtype
    return "fp32" if bits >= 23 else "tf32" if bits >= 10 else "bf16"


def product_error(product: Product) -> float:
    """‖C − AB‖ / ‖AB‖ in fp64, seen through random signs X: CX against A(BX).

    That covers every element at the cost of a few matrix-vector products, and is exact for integers.
    """
    a, b, answer = product.a, product.b, product.multiply()
    generator = torch.Generator().manual_seed(0)
    signs = torch.randint(0, 2, (b.shape[1], _PROBE_COLUMNS), generator=generator).double() * 2 - 1
    signs = signs.to(backend_of(a.device).fp64_device())
    wanted = _times(a, _times(b, signs))
    # A product of very few elements can come out near zero by chance, which is no fault of the device.
    variance = INT8_LIMIT**2 / 3 if a.dtype is torch.int8 else 1
    usual_norm = variance * math.sqrt(a.numel() * signs.numel())
    return float((_times(answer, signs) - wanted).norm()) / max(float(wanted.norm()), usual_norm / 2)


def _times(matrix: torch.Tensor, columns: torch.Tensor) -> torch.Tensor:
    """In fp64, a few rows at a time, so that it needs next to no memory."""
    parts = matrix.split(max(1, _CHUNK_ELEMENTS // matrix.shape[1]))
    return torch.cat([part.to(columns.device).double() @ columns for part in parts])
