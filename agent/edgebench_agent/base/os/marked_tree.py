"""The POSIX side of `process_tree`.

A process belongs to a tree if it has the tree's mark, is in the session of its first process, or descends from one that
belongs. The mark says which folder owns the tree, so what a killed run has left is recognised with no list of ids.
"""

from __future__ import annotations

import contextlib
import itertools
import os
import signal
import subprocess
import time
from pathlib import Path
from typing import Any, Callable, Iterable, Iterator, Mapping, NamedTuple, Sequence

from edgebench_agent.base.os import process_table
from edgebench_agent.base.os.memory import exit_status_of, peak_of_child
from edgebench_agent.base.os.process_table import Process

# A mark is a hash of the owner's path, followed by a count of the trees that this process has started.
_OWNER_PRIME = 2**46 - 21
_SERIAL_BITS = 16
_serials = itertools.count()
# Read at once, because users' code may clear the environment.
_OWN_MARK = os.environ.get(process_table.MARK_VARIABLE)
# Freeing a GPU's memory takes a while. One that waits for a broken driver never ends.
_DYING_SECONDS = 10.0
# Helpers, such as the one with which Python tracks shared memory, outlive their program by a moment.
_MOMENT_SECONDS = 0.5
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.001, 0.1


class Found(NamedTuple):
    pid: int
    name: str
    # False if it is another account's, as under sudo, or is stuck in the kernel.
    is_ended: bool


class ProcessTree:
    def __init__(self, process: subprocess.Popen[bytes], mark: int | None, has_session: bool) -> None:
        self.process = process
        self._mark, self._has_session = mark, has_session
        self._group_was_asked = False

    def send(self, number: int) -> None:
        """To the first process. If that has left our terminal, to its whole group, as a terminal would."""
        if self.process.returncode is None:
            self._group_was_asked |= self._has_session and number == signal.SIGTERM
            with contextlib.suppress(ProcessLookupError, PermissionError):
                (os.killpg if self._has_session else os.kill)(self.process.pid, number)

    def wait(self) -> tuple[int, float | None, int]:
        """For the first process. Gives its return code, and the CPU seconds and peak memory of what it waited for."""
        _, status, usage = os.wait4(self.process.pid, 0)
        self.process.returncode = exit_status_of(status)
        return self.process.returncode, usage.ru_utime + usage.ru_stime, peak_of_child(usage)

    def end(self, grace_seconds: float = 0.0) -> list[Found]:
        """Waits until all have ended, and gives them. With a grace, they are asked before they are killed."""
        first = self.process.pid
        # Once it has been waited for, its id is free for others, unless its session lives on without it.
        is_first_alive = self.process.returncode is None
        is_session_ours = self._has_session and (is_first_alive or not process_table.running([first]))

        def is_root(one: Process) -> bool:
            return (is_first_alive and one.pid == first) or (is_session_ours and one.session == first)

        asked_group = first if self._group_was_asked else None
        found = _end(lambda mark: mark == self._mark, is_root, grace_seconds, asked_group)
        # This much works even where processes cannot be listed.
        if is_session_ours:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(first, signal.SIGKILL)
        return found


def start_tree(
    command: Sequence[str],
    owner: Path | None,
    environment: Mapping[str, str] | None = None,
    keeps_terminal: bool = False,
    **options: Any,
) -> ProcessTree:
    """`options` are Popen's. With no owner there is no mark, so a daemon that the program starts is left alone."""
    mark = None if owner is None else _owner_number(owner) << _SERIAL_BITS | next(_serials) % 2**_SERIAL_BITS
    environment = os.environ if environment is None else environment
    options.update({"env": environment} if mark is None else process_table.marking(mark, environment))
    process = subprocess.Popen(command, start_new_session=not keeps_terminal, **options)
    return ProcessTree(process, mark, has_session=not keeps_terminal)


def end_own_tree() -> None:
    """For the first process of a tree, once its starter is gone. It ends too."""
    own = os.getpid()
    try:
        _end(lambda mark: str(mark) == _OWN_MARK, lambda one: one.session == own)
    finally:
        os.killpg(own, signal.SIGKILL)


def owners_with_processes(list_owners: Callable[[], Iterable[Path]]) -> list[Path]:
    """Leaves out the owner of this very process. The owners are not even listed if nothing has a mark."""
    marks = {pid: mark >> _SERIAL_BITS for pid, mark in process_table.marks().items() if mark >= 2**32}
    numbers = set(marks.values()) - {marks.get(os.getpid())}
    return [owner for owner in list_owners() if _owner_number(owner) in numbers] if numbers else []


def end_trees_of(owner: Path, grace_seconds: float = 0.0) -> list[Found]:
    number = _owner_number(owner)
    return _end(lambda mark: mark >> _SERIAL_BITS == number, lambda _: False, grace_seconds)


@contextlib.contextmanager
def if_killed(command: Sequence[str]) -> Iterator[None]:
    """Should this process be killed meanwhile, the command is run. Till then a shell waits for the end of a pipe."""
    quiet = subprocess.DEVNULL
    waiting = ["/bin/sh", "-c", 'read _; exec "$@"', "edgebench-watch", *command]
    with subprocess.Popen(waiting, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True) as shell:
        try:
            yield
        finally:
            shell.kill()


def _owner_number(owner: Path) -> int:
    # The added bit keeps it far from any limit that someone would set.
    return 2**46 | int.from_bytes(os.fsencode(os.path.realpath(owner)), "big") % _OWNER_PRIME


def _end(
    is_ours: Callable[[int], bool],
    is_root: Callable[[Process], bool],
    grace_seconds: float = 0.0,
    asked_group: int | None = None,
) -> list[Found]:
    known = {(one.pid, one.start): one for one in _members(is_ours, is_root)}
    out_of_reach: set[int] = set()
    ever_marked: set[int] = set()

    def look() -> list[Process]:
        """Each signal follows such a look at once, so it cannot reach another process that has got the same id."""
        while True:
            marked = _marked(is_ours)
            alive = process_table.running(marked | {pid for pid, _ in known})
            alive = [one for one in alive if one.pid in marked or (one.pid, one.start) in known]
            known.update({(one.pid, one.start): one for one in alive})
            # One that is new and has already ended may have left a child.
            if alive or marked <= ever_marked:
                return alive
            ever_marked.update(marked)

    def send(processes: Iterable[Process], number: int) -> None:
        for one in processes:
            try:
                os.kill(one.pid, number)
            except PermissionError:
                out_of_reach.add(one.pid)
            except ProcessLookupError:
                pass

    def wait(seconds: float, number: int) -> list[Process]:
        deadline, pause = time.monotonic() + seconds, _FIRST_PAUSE_SECONDS
        while alive := look():
            send(alive, number)
            if out_of_reach.issuperset(one.pid for one in alive) or time.monotonic() > deadline:
                break
            time.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
        return alive

    if grace_seconds:
        known = {(one.pid, one.start): one for one in wait(_MOMENT_SECONDS, signal.SIGCONT)}
        # A second request might interrupt what a program does about the first.
        send((one for one in look() if one.group != asked_group), signal.SIGTERM)
        wait(grace_seconds, signal.SIGCONT)
    left = wait(_DYING_SECONDS, signal.SIGKILL)
    return [Found(one.pid, one.name, one not in left) for one in known.values()]


def _marked(is_ours: Callable[[int], bool]) -> set[int]:
    return {pid for pid, mark in process_table.marks().items() if is_ours(mark)} - {os.getpid()}


def _members(is_ours: Callable[[int], bool], is_root: Callable[[Process], bool]) -> list[Process]:
    """Also those that have lost the mark, as under sudo, while their parent or session still tells."""
    everyone, marked = process_table.running(), _marked(is_ours)
    members = {one.pid: one for one in everyone if one.pid in marked or is_root(one)}
    while more := [one for one in everyone if one.pid not in members and members.keys() & {one.parent, one.session}]:
        members.update({one.pid: one for one in more})
    return [one for one in members.values() if one.pid != os.getpid()]
