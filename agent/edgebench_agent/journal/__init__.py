"""The record of a run, and the one fold from its records to a result."""
