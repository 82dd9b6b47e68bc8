"""Which page is shown, and what the keys do."""

from __future__ import annotations

import os
import sys
import time
from typing import Callable, Sequence

from edgebench_agent.base.os.terminal import Screen
from edgebench_agent.views.live.fleet_page import fleet_page
from edgebench_agent.views.live.host_page import host_page, wrapped
from edgebench_agent.views.live.lines import AS_ASCII, BOLD, DIM, Line, plain, rendered
from edgebench_agent.views.live.watched import WatchedHost

_ORDER_KEYS = {"g": "GPU", "c": "CPU", "m": "memory"}
_MOVES = {"up": -1, "k": -1, "down": 1, "j": 1, "page up": -10, "page down": 10}
_HELP = (
    "q, Ctrl-C     Quit",
    "?             Show this help. Any other key closes it",
    "g, c, m       Sort processes by GPU, CPU or memory",
    "p             Show only the processes, or everything again",
    "up, down      Move through processes or hosts. Also k, j, Page Up, Page Down",
    "Enter, Esc    Open a host, or go back to the fleet",
    "r             Start power's minimum, mean and maximum anew",
    "",
    "'a / b' is a value and its cap or total. A core's clock is in GHz. A process's",
    "CPU% is of one core. A figure that cannot be read is left blank.",
)
_PRINTED_COLUMNS, _PRINTED_LINES = 120, 40


class LiveView:
    def __init__(self, hosts: Sequence[WatchedHost]) -> None:
        self._hosts = hosts
        self._selected, self._is_open = 0, len(hosts) == 1
        self._order, self._first_process = "GPU", 0
        self._only_processes = self._shows_help = False

    def show(self, screen: Screen, interval_seconds: float, refresh: Callable[[], None]) -> None:
        """Until the user quits. `refresh` is called once in each interval."""
        in_colour, due = not os.environ.get("NO_COLOR"), 0.0
        while True:
            if time.monotonic() >= due:
                refresh()
                due = max(due + interval_seconds, time.monotonic() + interval_seconds / 2)
            columns, height = screen.size()
            page = self.page(columns, height)
            screen.draw([_encodable(rendered(line, columns, True, in_colour)) for line in page])
            for key in screen.keys(due - time.monotonic()):
                if key in ("q", "Q"):
                    return
                self.press(key)

    def as_text(self) -> str:
        if self._is_open:
            with self._hosts[0].lock:
                page = host_page(self._hosts[0], _PRINTED_COLUMNS, _PRINTED_LINES)
        else:
            page = fleet_page(self._hosts, _PRINTED_COLUMNS, len(self._hosts) + 2, None)
        # In a row of its own, a host's problem is whole.
        columns = _PRINTED_COLUMNS if self._is_open else 10 * _PRINTED_COLUMNS
        return _encodable("\n".join(rendered(line, columns, False, False) for line in page))

    def page(self, columns: int, height: int) -> list[Line]:
        host, room = self._hosts[self._selected], height - 1
        if self._shows_help:
            page, keys = self._help(columns)[:room], "any key back"
        elif self._is_open:
            with host.lock:
                page = host_page(host, columns, room, self._order, self._first_process, self._only_processes)
            keys = "? help  g c m sort  p processes  r reset" + "  Esc fleet" * (len(self._hosts) > 1)
        else:
            page, keys = fleet_page(self._hosts, columns, room, self._selected), "? help  up down move  Enter open"
        return [*page, *[plain("")] * (room - len(page)), plain(f"q quit  {keys}", DIM)]

    def press(self, key: str) -> None:
        status = self._hosts[self._selected].status
        if self._shows_help or key in ("?", "h"):
            self._shows_help = not self._shows_help
        elif key in _ORDER_KEYS:
            self._order, self._first_process = _ORDER_KEYS[key], 0
        elif key == "p":
            self._only_processes = not self._only_processes
        elif key == "r":
            for host in self._hosts:
                host.reset()
        elif key in ("enter", "right", "escape", "left"):
            self._is_open, self._first_process = key in ("enter", "right") or len(self._hosts) == 1, 0
        elif key in _MOVES and self._is_open:
            self._first_process = _within(self._first_process + _MOVES[key], len(status.processes) if status else 0)
        elif key in _MOVES:
            self._selected = _within(self._selected + _MOVES[key], len(self._hosts))

    def _help(self, columns: int) -> list[Line]:
        page = [plain("Keys", BOLD), *map(plain, _HELP)]
        status = self._hosts[self._selected].status
        if self._is_open and status and status.missing:
            page += [plain(""), plain("Not read on this host", BOLD)]
            page += [plain(line) for name, why in status.missing.items() for line in wrapped(f"{name}: {why}", columns)]
        return page


def _within(index: int, count: int) -> int:
    return max(0, min(index, count - 1))


def _encodable(text: str) -> str:
    return text if sys.stdout.encoding.lower().startswith("utf") else text.translate(AS_ASCII)
