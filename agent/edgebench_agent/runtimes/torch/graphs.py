"""CUDA graphs: many launches for the price of one."""

from __future__ import annotations

import functools
from typing import Any, Callable, TypeVar

import torch

Answer = TypeVar("Answer")


def supports_graphs(device: torch.device) -> bool:
    return device.type == "cuda" and int((torch.version.cuda or "0").partition(".")[0]) >= 11


def graphed(run: Callable[[], Answer], device: torch.device) -> Callable[[], Answer]:
    """The same work as one graph, where there are graphs. Capturing it runs the work a few times."""
    if not supports_graphs(device):
        return run
    stream = _capture_stream(device)
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            run()
    torch.cuda.current_stream().wait_stream(stream)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        answer = run()

    # The graph holds bare addresses, so `run` is kept for the buffers that it owns.
    def replay(owner: object = run) -> Answer:
        graph.replay()
        return answer

    return replay


@functools.lru_cache(maxsize=None)
def _capture_stream(device: torch.device) -> Any:
    # cuBLAS keeps a workspace for every stream that it has seen, so a new one per round would leak.
    return torch.cuda.Stream(device)
