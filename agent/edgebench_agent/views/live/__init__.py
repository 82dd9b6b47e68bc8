"""The live view: one host in full, or a row for each of many."""
