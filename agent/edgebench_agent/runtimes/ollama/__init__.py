"""Ollama. It chooses its own device, so the worker is a plain process."""
