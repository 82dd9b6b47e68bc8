"""Telemetry, progress and results for Prometheus."""
