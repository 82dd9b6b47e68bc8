"""A plain process, for work that needs no library. Which chip it uses cannot be known."""

from edgebench_agent.runtimes.definition import Runtime

RUNTIME = Runtime("process", __name__, has_devices=False)
