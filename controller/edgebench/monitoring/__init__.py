"""Prometheus and Grafana, set up for the relay."""
