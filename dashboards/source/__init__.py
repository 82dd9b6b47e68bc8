"""Generates the dashboards. `make dashboards` writes their JSON."""
