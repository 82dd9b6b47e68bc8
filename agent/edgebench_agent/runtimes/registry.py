"""Every runtime."""

from edgebench_agent.runtimes import process, torch

TORCH = torch.RUNTIME
PROCESS = process.RUNTIME
RUNTIMES = (TORCH, PROCESS)
