"""Which hosts a command concerns."""
