"""A model's outputs beside those of the model as saved, on the CPU."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, Mapping, Sequence

import numpy

from edgebench_agent.core.case import Params
from edgebench_agent.core.task import Facts, Failure
from edgebench_agent.workloads.model.inputs import Arrays


@dataclass(frozen=True)
class Reference:
    # For each batch.
    outputs: Sequence[Arrays] = ()
    # Of one call, if all of its products could be counted.
    flops: float | None = None
    # Why there are no outputs, and the way out.
    absence: str = ""


def as_arrays(value: Any, name: str = "") -> Arrays:
    """The arrays of numbers in any nest of lists and mappings, by their paths."""
    if isinstance(value, (Mapping, list, tuple)):
        parts = value.items() if isinstance(value, Mapping) else enumerate(value)
        return {
            path: array
            for key, part in parts
            for path, array in as_arrays(part, f"{name}.{key}" if name else str(key)).items()
        }
    array = numpy.asarray(value)
    return {name or "output": array} if array.dtype.kind in "biuf" else {}


def judge(outputs: Sequence[Arrays], reference: Reference, params: Params) -> Facts:
    """The error is that of the worst output, over all batches."""
    for index, batch in enumerate(outputs):
        for name, array in batch.items():
            _require_numbers(name, array, reference.outputs[index].get(name) if reference.outputs else None, params)
    if not reference.outputs or not reference.outputs[0]:
        return Facts(details={"unchecked": reference.absence or "The model gives no array of numbers."})
    errors = []
    for name in reference.outputs[0]:
        pairs = [(got.get(name), wanted.get(name)) for got, wanted in zip(outputs, reference.outputs)]
        if any(got is None or wanted is None or got.shape != wanted.shape for got, wanted in pairs):
            why = (
                f"Its output '{name}' has another shape, as when a detector finds other objects. Compare them yourself."
            )
            return Facts(details={"unchecked": why})
        errors.append(_error(pairs))
    return Facts({"relative_error": float(f"{max(errors):.3g}")})


def _require_numbers(name: str, got: Any, wanted: Any, params: Params) -> None:
    """An infinity that the model as saved gives too, as for a masked logit, is an answer."""
    is_comparable = wanted is not None and wanted.shape == got.shape
    overflows = is_comparable and (numpy.isinf(got) & (got != wanted)).any()
    if not overflows and not numpy.isnan(got).any():
        return
    if wanted is not None and not numpy.isnan(wanted).any():
        advice = "The model as saved does not on the CPU. Try a wider dtype, or another runtime."
    elif "data" in params:
        advice = "Check the data and the weights."
    else:
        advice = "If it cannot take random inputs, give real ones with 'data'."
    raise Failure(f"the output '{name}' holds {'infinity' if overflows else 'NaN'}, so it was not timed. {advice}")


def _error(pairs: Sequence[tuple[Any, Any]]) -> float:
    """The length of the difference over that of the reference. For labels and indices, the share that differ."""
    difference = size = 0.0
    for got, wanted in pairs:
        if wanted.dtype.kind == "f":
            finite = numpy.isfinite(wanted)
            exact = wanted[finite].astype("float64")
            difference += float(numpy.square(got[finite] - exact).sum())
            size += float(numpy.square(exact).sum())
        else:
            difference += int((got != wanted).sum())
            size += wanted.size
    ratio = difference / (size or 1.0)
    return math.sqrt(ratio) if pairs[0][1].dtype.kind == "f" else ratio
