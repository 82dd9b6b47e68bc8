"""A fleet's metrics for Prometheus, through SSH."""
