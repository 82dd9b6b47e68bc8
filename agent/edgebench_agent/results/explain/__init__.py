"""Whether a quoted rate is possible, and what produced it."""
