"""Every runtime."""

from edgebench_agent.runtimes import llama_cpp, process, torch

TORCH = torch.RUNTIME
PROCESS = process.RUNTIME
LLAMA_CPP = llama_cpp.RUNTIME
RUNTIMES = (TORCH, PROCESS, LLAMA_CPP)
