"""The sensor interface."""

from __future__ import annotations

from typing import Callable, Iterable, Protocol, TypeVar

from edgebench_agent.core.reading import Reading

Part = TypeVar("Part")
Answer = TypeVar("Answer")


class Sensor(Protocol):
    """One that holds more than files has a close() too."""

    def read(self) -> Iterable[Reading]:
        """Leaves out what it cannot read now. Whatever it raises costs only its own readings."""


class Unavailable(Exception):
    """This device has no such sensor, or will not let us read it. The message says which."""


def read_each(read: Callable[[Part], Answer], parts: Iterable[Part]) -> list[Answer]:
    """The answers of the parts that can be read. If none can, the last one's error."""
    answers, failure = [], None
    for part in parts:
        try:
            answers.append(read(part))
        except (OSError, ValueError) as error:
            failure = error
    if failure and not answers:
        raise failure
    return answers
