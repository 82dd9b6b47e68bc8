"""The record of a run: its records, and reading and writing them."""
