"""TensorRT 8.5 to 11, through the `trtexec` that comes with it. Its Python bindings are not needed."""

from edgebench_agent.runtimes.definition import Runtime

RUNTIME = Runtime("tensorrt", __name__, start_seconds=1.0)
