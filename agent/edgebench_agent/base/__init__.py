"""Units, errors, the clock and plain text. Nothing here knows of benchmarks."""
