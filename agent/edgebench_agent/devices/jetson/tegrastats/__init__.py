"""NVIDIA's tegrastats lines, of every release."""
