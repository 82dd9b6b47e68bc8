"""What loading a model has in common across runtimes: room for it, its cold start, and errors with a way out."""

from __future__ import annotations

import contextlib
import re
import time
import traceback
from typing import Callable, Iterator, TypeVar

from edgebench_agent.base.os.memory import available_bytes
from edgebench_agent.base.os.sysroot import sysroot
from edgebench_agent.base.units import format_bytes
from edgebench_agent.core.task import Failure, Skip, is_out_of_memory

_Answer = TypeVar("_Answer")
_TOO_LARGE = re.compile("Failed to allocate memory|bad_alloc|bad allocation|Unable to allocate")
_UNSUPPORTED = re.compile(
    "not a registered function/op|No Op registered|Could not find an implementation|NOT_IMPLEMENTED|"
    "Unknown builtin op|not implemented for|not currently implemented|failed to resolve .* to an operator"
)
_TOO_NEW = re.compile(
    "Unsupported model IR version|official released onnx opset|schema version|maximum supported version"
)
# Beside the weights themselves: the file's content while it is read, and activations.
_ROOM_TO_LOAD = 1.2
_ROOM_FOR_REFERENCE = 2.5


def require_room(weight_bytes: float, device_bytes: float | None = None, device: str = "this host") -> None:
    """By default, in the host's memory, through which every model is loaded."""
    free = available_bytes(sysroot()) if device_bytes is None else device_bytes
    if free is not None and weight_bytes * _ROOM_TO_LOAD > free:
        raise Skip(
            f"the model is too large: its weights take {format_bytes(weight_bytes)}, loading takes more, and {device} "
            f"has {format_bytes(free)} free. Save it in a narrower type, or free some memory."
        )


def lack_of_room_for_reference(weight_bytes: float) -> str:
    """Empty if there is room."""
    free = available_bytes(sysroot())
    is_lacking = free is not None and weight_bytes * _ROOM_FOR_REFERENCE > free
    return "There is too little memory to run that as well. Check it on a larger host." * is_lacking


def timed(work: Callable[[], _Answer]) -> tuple[_Answer, float]:
    began = time.perf_counter()
    answer = work()
    return answer, time.perf_counter() - began


def known_metrics(**metrics: float | None) -> dict[str, float]:
    return {name: value for name, value in metrics.items() if value is not None}


@contextlib.contextmanager
def explained(what_failed: str, advice: str) -> Iterator[None]:
    """The advice is for an error of no kind that is known here."""
    try:
        yield
    except (Failure, Skip):
        raise
    except Exception as error:
        traceback.print_exc()
        said = str(error)
        if is_out_of_memory(error) or _TOO_LARGE.search(said):
            advice = "The model is too large for this device: try a smaller batch or dtype."
        elif _TOO_NEW.search(said):
            advice = "The file is of another version than the runtime reads: upgrade the runtime, or export for it."
        elif _UNSUPPORTED.search(said):
            advice = (
                "That operator is not supported here: export the model without it, or try another dtype or runtime."
            )
        raise Failure(f"{what_failed} ({_gist(said) or type(error).__name__}). {advice}") from None


def _gist(said: str) -> str:
    """TorchScript puts the cause after its own traceback. ONNX Runtime begins with codes and a path."""
    lines = said.strip().splitlines() or [""]
    line = lines[-1] if "TorchScript interpreter" in lines[0] else " ".join(lines[:3])
    return re.sub(r"^\[ONNXRuntimeError\] : \d+ : \w+ : (Load model from .*? failed:)?", "", line)[:300].rstrip(". ")
