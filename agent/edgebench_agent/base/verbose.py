"""What --verbose adds."""

import logging
import time

from edgebench_agent.base.text import printable

_BEGAN = time.monotonic()
_log = logging.getLogger("edgebench.steps")


def turn_on() -> None:
    _log.handlers = [logging.StreamHandler()]
    _log.setLevel(logging.DEBUG)


def say(text: str) -> None:
    """Never give it a secret."""
    _log.debug("[%7.3f] %s", time.monotonic() - _BEGAN, printable(text))
