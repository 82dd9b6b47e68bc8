"""Telemetry: a module per source, each with one read method."""
