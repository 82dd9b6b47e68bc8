"""An ONNX model as saved, on the CPU: its outputs, and the arithmetic that they take."""

from __future__ import annotations

import math
import re
from pathlib import Path
from typing import Sequence

from edgebench_agent.core.task import describe_error
from edgebench_agent.runtimes.build_cache import scratch_folder
from edgebench_agent.runtimes.onnxruntime.session import NodeRun, Session, Target
from edgebench_agent.workloads.model.accuracy import Reference, as_arrays
from edgebench_agent.workloads.model.inputs import Arrays
from edgebench_agent.workloads.model.loading import lack_of_room_for_reference

# The operators that do a network's multiplying, whatever they were fused with.
PRODUCT = re.compile("MatMul|Gemm|Conv|Attention|Einsum|LSTM|GRU|RNN")
# Where the weights are among a convolution's inputs.
_CONVOLUTIONS = {"Conv": 1, "ConvInteger": 1, "QLinearConv": 3}


def run_reference(files: Sequence[Path], batches: Sequence[Arrays]) -> Reference:
    if lack := lack_of_room_for_reference(sum(file.stat().st_size for file in files)):
        return Reference(absence=lack)
    try:
        with scratch_folder() as folder:
            session = Session(files[0], Target(), profile_in=folder, as_saved=True)
            first = session.outputs(batches[0])
            nodes = session.end_profile()
        outputs = [first, *map(session.outputs, batches[1:])]
    except Exception as error:
        return Reference(absence=f"That does not run ({describe_error(error)}). Compare them yourself.")
    return Reference([as_arrays(one) for one in outputs], count_flops(nodes))


def count_flops(nodes: Sequence[NodeRun]) -> float | None:
    """Two for each multiply-add of the products. None if one of those cannot be counted."""
    total = 0
    for node in (node for node in nodes if PRODUCT.search(node.operator)):
        inputs = [shape for _, shape in node.inputs]
        if len(inputs) < 2 or not node.outputs:
            return None
        output = node.outputs[0][1]
        if node.operator in _CONVOLUTIONS:
            total += math.prod(output) * math.prod(inputs[_CONVOLUTIONS[node.operator]][1:])
        elif node.operator == "ConvTranspose":
            total += math.prod(inputs[0]) * math.prod(inputs[1][1:])
        elif node.operator in ("MatMul", "MatMulInteger", "QLinearMatMul", "MatMulNBits"):
            total += math.prod(output) * inputs[0][-1]
        elif node.operator == "Gemm":
            # However the first factor is transposed.
            total += math.prod(inputs[0]) * output[1]
        else:
            return None
    return 2.0 * total or None
