"""Timers, warm-up, the stop rule and statistics."""
