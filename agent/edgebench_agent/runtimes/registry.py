"""Every runtime."""

from edgebench_agent.runtimes import llama_cpp, onnxruntime, process, tensorrt, torch

TORCH = torch.RUNTIME
PROCESS = process.RUNTIME
LLAMA_CPP = llama_cpp.RUNTIME
ONNXRUNTIME = onnxruntime.RUNTIME
TENSORRT = tensorrt.RUNTIME
RUNTIMES = (TORCH, PROCESS, LLAMA_CPP, ONNXRUNTIME, TENSORRT)
