"""llama.cpp, through the device's own llama-server."""

from edgebench_agent.runtimes.definition import Runtime

RUNTIME = Runtime("llama.cpp", __name__, start_seconds=3.0)
