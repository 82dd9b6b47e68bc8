"""Stands in for TF32 hardware: a multiply that really rounds its float32 inputs to 10 mantissa bits."""

import os

SITECUSTOMIZE = """
import os, sys

# Only in the worker, and as the real libraries do: when the variable is set at start-up.
if sys.argv[1:2] and "worker.main" in sys.argv[1] and os.environ.get({variable!r}) == "1":
    import torch

    exact_mm = torch.mm

    def rounded(x):
        return ((x.contiguous().view(torch.int32) + 0x1000) & ~0x1FFF).view(torch.float32)

    def mm(a, b, **options):
        return exact_mm(rounded(a), rounded(b), **options) if a.dtype is torch.float32 else exact_mm(a, b, **options)

    torch.mm = mm
"""


def rounding_environment(folder, variable):
    (folder / "rounding").mkdir()
    (folder / "rounding" / "sitecustomize.py").write_text(SITECUSTOMIZE.format(variable=variable))
    return {
        variable: "1",
        "PYTHONPATH": ":".join(filter(None, [str(folder / "rounding"), os.environ.get("PYTHONPATH")])),
    }
