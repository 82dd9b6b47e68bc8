"""Collected journals, in SQLite."""
