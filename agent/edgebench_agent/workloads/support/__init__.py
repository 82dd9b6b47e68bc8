"""What the torch workloads share. Only the worker imports it."""
