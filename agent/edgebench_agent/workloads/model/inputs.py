"""The batches that a model is given: shaped by its file and the plan, and filled with the user's data or at random."""

from __future__ import annotations

import math
import zipfile
from typing import Any, Dict, Iterable, Mapping, Sequence

import numpy

from edgebench_agent.base.errors import quoted, suggest
from edgebench_agent.core.case import Params
from edgebench_agent.core.task import Context, Failure, Skip
from edgebench_agent.workloads.model.formats import Input

Arrays = Dict[str, Any]
MOST_BATCHES = 16


def load_data(params: Params, context: Context) -> Arrays:
    """By name. The first axis of each array counts examples."""
    if "data" not in params:
        return {}
    try:
        loaded = numpy.load(context.path(params["data"]), allow_pickle=False)
        if isinstance(loaded, numpy.ndarray):
            return {"": loaded}
        with loaded:
            arrays = dict(loaded)
    except (ValueError, OSError, EOFError, zipfile.BadZipFile):
        arrays = {}
    if not arrays or not all(isinstance(one, numpy.ndarray) for one in arrays.values()):
        raise Failure(f"{params['data']} holds no arrays of numbers. Save it with numpy.savez(file, INPUT_NAME=array).")
    return arrays


def make_batches(inputs: Sequence[Input], params: Params, data: Arrays, integers: Arrays | None = None) -> list[Arrays]:
    """The first is the one to time. `integers` are values that the model is known to accept."""
    names = [one.name for one in inputs]
    if len(data) == len(names) == 1:
        data = dict(zip(names, data.values()))
    for name in params.get("inputs", {}):
        if name not in names:
            raise Failure(f"the model has no input {quoted(name)}. {suggest(name, names)}")
    if missing := [name for name in names if data and name not in data]:
        raise Failure(f"{params['data']} has no array '{missing[0]}'. Save one for each input: {', '.join(names)}.")
    written = {name: text.partition(" ")[::2] for name, text in params.get("inputs", {}).items()}
    if data:
        data = {one.name: _examples(one, data[one.name], params["data"]) for one in inputs}
        given = {name: (None, *array.shape[1:]) if array.ndim else () for name, array in data.items()}
    else:
        given = {one.name: _with_batch(one, written[one.name][0]) for one in inputs if one.name in written}
    shapes = _shapes(inputs, given, params.get("batch"))
    if data:
        counts = [math.ceil(len(data[name]) / shape[0]) for name, shape in shapes.items() if shape]
        batches = range(min(max(counts, default=1), MOST_BATCHES))
        return [{name: _batch(data[name], shape, index) for name, shape in shapes.items()} for index in batches]
    random = numpy.random.default_rng(0)
    types = {one.name: one.dtype or written.get(one.name, ("", ""))[1] or _likely_type(one.name) for one in inputs}
    return [{name: _made_up(name, shape, types[name], random, integers or {}) for name, shape in shapes.items()}]


def items_of(shapes: Iterable[Sequence[int]], outputs: Arrays, params: Params) -> int:
    """The first dimension is the batch if an output has it too."""
    first = next((shape[0] for shape in shapes if len(shape) > 1), 1)
    is_batch = any(output.shape[:1] == (first,) for output in outputs.values())
    return int(params.get("batch") or (first if is_batch else 1))


def shapes_of(batch: Arrays) -> dict[str, tuple[int, ...]]:
    return {name: array.shape for name, array in batch.items()}


def describe_shapes(shapes: Mapping[str, Sequence[int]]) -> str:
    return ", ".join(f"{name} {_written(shape) or 'scalar'}" for name, shape in shapes.items())


def _with_batch(one: Input, written: str) -> tuple[int | None, ...]:
    sizes = tuple(map(int, written.split("x")))
    return sizes if one.shape is not None and len(sizes) == len(one.shape) else (None, *sizes)


def _examples(one: Input, array: Any, file: str) -> Any:
    dtype = one.dtype or ("float32" if array.dtype == "float64" else array.dtype)
    if not array.size or array.dtype.kind not in ("biuf" if numpy.dtype(dtype).kind == "f" else "biu"):
        raise Failure(
            f"{file}: '{one.name}' holds {array.size} of {array.dtype}, and the model takes {dtype}. Save that."
        )
    is_one_example = one.shape is not None and array.ndim == len(one.shape) - 1
    return (array[None] if is_one_example else array).astype(dtype, copy=False)


def _shapes(
    inputs: Sequence[Input], given: Mapping[str, Sequence[int | None]], batch: int | None
) -> dict[str, tuple[int, ...]]:
    """A named dimension that is given for one input holds for all."""
    named: dict[str, int] = {}
    for one in inputs:
        if one.name in given and one.shape is not None:
            pairs = list(zip(one.shape, given[one.name]))
            is_other = any(isinstance(own, int) and size not in (None, own) for own, size in pairs)
            if is_other or len(given[one.name]) != len(one.shape):
                raise Failure(
                    f"the input '{one.name}' has the shape {_written(one.shape)}, which "
                    f"{_written([size for size in given[one.name] if size])} does not fit. Give one that does."
                )
            named.update({own: size for own, size in pairs if isinstance(own, str) and size})
    shapes, has_open_batch = {}, False
    for one in inputs:
        own = one.shape if one.shape is not None else (None,) * len(given[one.name]) if one.name in given else None
        if own is None:
            raise _unknown_shape(one)
        wanted = given.get(one.name, (None,) * len(own))
        sizes = [size if isinstance(size, int) else asked or named.get(size or "") for size, asked in zip(own, wanted)]
        if own and not isinstance(own[0], int):
            sizes[0], has_open_batch = batch or sizes[0] or 1, True
        if None in sizes:
            raise _unknown_shape(one)
        shapes[one.name] = tuple(filter(None, sizes))
    fixed = next((shape[0] for shape in shapes.values() if shape), 1)
    if batch and not has_open_batch and batch != fixed:
        raise Skip(
            f"the model is saved for a batch of {fixed}. Export it with a dynamic first dimension, or for {batch}."
        )
    return shapes


def _unknown_shape(one: Input) -> Failure:
    known = f"says only {_written(one.shape)} for" if one.shape else "does not give"
    guess = "128" if _likely_type(one.name) == "int64" else "3x224x224"
    if one.shape:
        guess = "x".join(str(size if isinstance(size, int) else 128) for size in one.shape[1:])
    return Failure(
        f"the model {known} the shape of its input '{one.name}'. Give it in a plan, without the batch, like "
        f"'inputs: {{{one.name}: {guess}}}', or give 'data: inputs.npz'."
    )


def _written(shape: Sequence[int | str | None]) -> str:
    return "x".join(f"({size})" if isinstance(size, str) else str(size or "?") for size in shape)


def _batch(examples: Any, shape: tuple[int, ...], index: int) -> Any:
    if not shape:
        return examples
    return numpy.ascontiguousarray(examples.take(range(index * shape[0], (index + 1) * shape[0]), axis=0, mode="wrap"))


def _likely_type(name: str) -> str:
    return "int64" if name.endswith(("_ids", "attention_mask")) else "float32"


def _made_up(name: str, shape: tuple[int, ...], dtype: str, random: Any, integers: Arrays) -> Any:
    if numpy.dtype(dtype).kind == "f":
        return numpy.asarray(random.random(shape, dtype="float32"), dtype)
    if name in integers:
        return numpy.resize(integers[name], shape).astype(dtype)
    if dtype == "uint8":
        return numpy.asarray(random.integers(256, size=shape), dtype)
    # An integer is usually an index or a mask, for which only these are sure to be valid.
    return numpy.full(shape, "token_type" not in name, dtype)
