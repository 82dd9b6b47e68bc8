"""The agent on PATH, and its exporter as a service."""
