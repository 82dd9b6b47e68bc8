"""The process that imports a runtime, and builds and times cases with it."""
