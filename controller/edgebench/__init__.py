"""Benchmark this machine, or any that you can ssh to. `__all__` is the whole public surface."""

from typing import TYPE_CHECKING

__all__ = ["Comparison", "Error", "Progress", "Result", "ab", "compare", "load", "profile", "run"]

if TYPE_CHECKING:
    from edgebench.api.public import Comparison, Error, Progress, Result, ab, compare, load, profile, run
else:

    def __getattr__(name):
        """Imports the API on first use, so that the command's start does not pay for it."""
        if name not in __all__:
            raise AttributeError(f"module 'edgebench' has no attribute {name!r}")
        from edgebench.api import public

        return getattr(public, name)

    def __dir__():
        return sorted({*globals(), *__all__})
