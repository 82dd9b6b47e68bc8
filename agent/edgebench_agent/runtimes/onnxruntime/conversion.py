"""Saves an ONNX model in a narrower type, in a process of its own, whose memory is then not the case's."""

from __future__ import annotations

import importlib.metadata
import importlib.util
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Sequence

from edgebench_agent.base.errors import describe_exit, last_line
from edgebench_agent.base.os.launch import agent_command
from edgebench_agent.core.task import Failure
from edgebench_agent.runtimes.build_cache import Built, cached, hash_of, scratch_folder

MODEL_FILE = "model.onnx"


def converted(files: Sequence[Path], dtype: str) -> Built:
    """Given the model and its external data. The folder holds MODEL_FILE, with the same inputs and outputs."""
    if missing := [name for name in ("onnx", "onnxruntime") if not importlib.util.find_spec(name)]:
        raise Failure(
            f"converting the model to {dtype} needs {' and '.join(missing)} in {sys.executable}. "
            f"Install that, or name a file that is saved as {dtype}."
        )

    def convert(folder: Path) -> None:
        with scratch_folder() as scratch:
            # A run's files are links, and onnx reads external data only from a file that is not.
            copies = [scratch / file.relative_to(files[0].parent) for file in files]
            for file, copy in zip(files, copies):
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, copy)
            command = agent_command(__name__, str(copies[0]), str(folder / MODEL_FILE), dtype)
            done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
        if done.returncode:
            sys.stderr.write(done.stderr)
            said = last_line(done.stderr)[:300] or f"the converter {describe_exit(done.returncode)}"
            raise Failure(f"the model could not be converted to {dtype} ({said}). Name a file that is saved so.")

    versions = [importlib.metadata.version("onnx"), importlib.import_module("onnxruntime").__version__]
    return cached(["converted", hash_of(files), dtype, versions], convert)


def main(source: str, target: str, dtype: str) -> None:
    import onnx

    model = onnx.load(source)
    if dtype == "int8":
        from onnxruntime.quantization import QuantType, quantize_dynamic

        # The CPU's integer convolution takes only unsigned weights in most releases.
        has_convolutions = any(node.op_type == "Conv" for node in model.graph.node)
        weights = QuantType.QUInt8 if has_convolutions else QuantType.QInt8
        quantize_dynamic(model, target, weight_type=weights, use_external_data_format=True)
    else:
        from onnxruntime.transformers.float16 import convert_float_to_float16
        from onnxruntime.transformers.onnx_model import OnnxModel

        narrow = convert_float_to_float16(model, keep_io_types=True)
        # The casts that it adds come last, and TensorRT reads nodes in order.
        OnnxModel.graph_topological_sort(narrow.graph)
        onnx.save(narrow, target, save_as_external_data=True, location="weights")
