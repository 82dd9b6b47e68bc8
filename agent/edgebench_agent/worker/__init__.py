"""The process that builds and times cases, and the only one that imports torch."""
