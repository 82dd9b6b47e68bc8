"""Every runtime."""

from edgebench_agent.runtimes.definition import Runtime

TORCH = Runtime("torch")
PROCESS = Runtime("process", has_devices=False)
