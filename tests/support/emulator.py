"""A program in a terminal emulator, pyte, which shows what a person would see."""

import contextlib
import fcntl
import os
import pty
import select
import signal
import struct
import termios

import pyte

from tests.support.programs import background, eventually

_ALTERNATE_SCREEN = 1049 << 5


class Emulator:
    def __init__(self, ours, theirs):
        self.process, self.seen, self.screen = None, b"", pyte.Screen(80, 24)
        self._ours, self._theirs, self._stream = ours, theirs, pyte.ByteStream(self.screen)
        self._settings = termios.tcgetattr(theirs)
        self.resize(80, 24)

    def resize(self, columns, lines):
        self.screen.resize(lines, columns)
        fcntl.ioctl(self._ours, termios.TIOCSWINSZ, struct.pack("HHHH", lines, columns, 0, 0))

    def type(self, text):
        os.write(self._ours, text.encode())

    def text(self):
        while select.select([self._ours], [], [], 0.02)[0]:
            self.seen += (data := os.read(self._ours, 2**16))
            self._stream.feed(data)
        return "\n".join(line.rstrip() for line in self.screen.display)

    def shows(self, *wanted, without=()):
        def matching():
            text = self.text()
            return all(one in text for one in wanted) and not any(one in text for one in without) and text

        try:
            return eventually(matching, 60)
        except AssertionError:
            raise AssertionError(f"{wanted} without {without} never showed in:\n{self.text()}") from None

    def is_screen_given_back(self):
        self.text()
        modes = self.screen.mode
        return _ALTERNATE_SCREEN not in modes and pyte.modes.DECAWM in modes and not self.screen.cursor.hidden

    def finish(self):
        """The exit status of a program that left the terminal as it found it."""
        eventually(lambda: self.text() is not None and self.process.poll() is not None)
        assert self.is_screen_given_back()
        assert termios.tcgetattr(self._theirs) == self._settings
        assert b"Traceback" not in self.seen, self.seen.decode()
        return self.process.returncode


@contextlib.contextmanager
def in_emulator(program, *arguments, env=None):
    def take_terminal():
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)
        for number in (signal.SIGINT, signal.SIGTSTP):
            signal.signal(number, signal.SIG_DFL)

    ours, theirs = pty.openpty()
    emulator = Emulator(ours, theirs)
    options = {"stdin": theirs, "stdout": theirs, "stderr": theirs, "preexec_fn": take_terminal}
    env = {"TERM": "xterm", "LC_ALL": "C.UTF-8", "NO_COLOR": "", **(env or {})}
    try:
        with background(program, *arguments, env=env, start_new_session=True, **options) as emulator.process:
            yield emulator
    finally:
        os.close(ours)
        os.close(theirs)
