"""Everything that runs on a device. Valid on Python 3.8."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from edgebench_agent.tracker import *  # noqa: F403

__version__ = "0.1.0"
# The path of the .pyz that this copy was unpacked from, if it was.
archive = ""


def __getattr__(name: str) -> object:
    """The tracker's classes, imported when they are first asked for."""
    if name[:1].isupper():
        from edgebench_agent import tracker

        if name in tracker.__all__:
            return getattr(tracker, name)
    raise AttributeError(f"module 'edgebench_agent' has no attribute {name!r}")
