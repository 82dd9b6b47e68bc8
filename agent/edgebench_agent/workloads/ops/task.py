from __future__ import annotations

import math
from typing import Callable

import torch

from edgebench_agent.core.case import Params
from edgebench_agent.core.task import Context, Facts, Skip, Task, describe_error
from edgebench_agent.runtimes.torch.backend import backend_of, require_memory
from edgebench_agent.runtimes.torch.checks import relative_error, require_close
from edgebench_agent.runtimes.torch.inputs import uniform
from edgebench_agent.workloads.ops.families import FAMILY_OF
from edgebench_agent.workloads.ops.operations import OPERATIONS, Operation

_TOLERANCE = 1e-4
_CHUNK_ELEMENTS = 2**18
_FLOAT_BYTES = 4


def build(params: Params, context: Context) -> Task:
    name, elements, device = params["op"], params["elements"], torch.device(context.device)
    operation = OPERATIONS[name]
    # Each input read once and each output written once: the least that any implementation must move.
    moved_bytes = (len(operation.inputs) + operation.width) * elements * _FLOAT_BYTES
    require_memory(device, moved_bytes)
    launch_only = _bound(operation, 2, device)[0]
    try:
        launch_only()
    except NotImplementedError as error:
        raise Skip(f"torch {torch.__version__} has no {name} on {device.type} ({describe_error(error)}).") from None
    run, out, inputs = _bound(operation, elements, device)

    def check() -> Facts:
        run()
        error = (
            _elementwise_error(operation, out, inputs) if operation.width else _reduction_error(name, out, inputs[0])
        )
        require_close(name, error, _TOLERANCE)
        return Facts({"relative_error": error}, {"family": FAMILY_OF[name], "item": "element"})

    return Task(run, bytes=moved_bytes, items=elements, check=check, launch_only=launch_only)


def _bound(
    operation: Operation, elements: int, device: torch.device
) -> tuple[Callable[[], object], torch.Tensor, list[torch.Tensor]]:
    inputs = [uniform(elements, *limits, device, seed) for seed, limits in enumerate(operation.inputs)]
    if not operation.width:
        # The extremes go last, where a reduction that stops early misses them.
        low, high = operation.inputs[0]
        inputs[0][-2:] = torch.tensor([low - 0.25, high + 0.25])[-elements:]
    out = torch.full((operation.width * elements,) if operation.width else (), math.nan, device=device)
    return operation.bind(out, *inputs), out, inputs


def _elementwise_error(operation: Operation, out: torch.Tensor, inputs: list[torch.Tensor]) -> float:
    exact = backend_of(out.device).fp64_device()
    squared_error = squared_norm = 0.0
    outputs = out.view(operation.width, -1).split(_CHUNK_ELEMENTS, dim=1)
    for got, *parts in zip(outputs, *(tensor.split(_CHUNK_ELEMENTS) for tensor in inputs)):
        wanted = operation.define(*(part.to(exact).double() for part in parts))
        squared_error += float((got.to(exact).double() - wanted).square().sum())
        squared_norm += float(wanted.square().sum())
    return math.sqrt(squared_error / (squared_norm or 1))


def _reduction_error(name: str, out: torch.Tensor, x: torch.Tensor) -> float:
    reduce = OPERATIONS["sum" if name == "mean" else name].define
    parts = [reduce(part.to(backend_of(x.device).fp64_device()).double(), 0) for part in x.split(_CHUNK_ELEMENTS)]
    return relative_error(out, reduce(torch.stack(parts), 0) / (len(x) if name == "mean" else 1))
