"""A program on a real pseudo-terminal."""

import contextlib
import fcntl
import os
import pty
import select
import signal
import termios

from tests.support.programs import background, eventually


class Terminal:
    def __init__(self, process, descriptor):
        self.process, self.seen = process, b""
        self._descriptor, self._matched = descriptor, 0

    def expect(self, text):
        eventually(lambda: text.encode() in self._read()[self._matched :])
        self._matched = self.seen.index(text.encode(), self._matched) + len(text.encode())

    def answer(self, prompt, typed):
        self.expect(prompt)
        self.type(f"{typed}\n")

    def type(self, text):
        os.write(self._descriptor, text.encode())

    def finish(self):
        eventually(lambda: self._read() is not None and self.process.poll() is not None)
        assert b"Traceback" not in self._read(), self.seen.decode()
        return self.process.returncode

    def _read(self):
        while select.select([self._descriptor], [], [], 0)[0]:
            self.seen += os.read(self._descriptor, 2**16)
        return self.seen


@contextlib.contextmanager
def on_terminal(program, *arguments, env=None):
    def take_terminal():
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    ours, theirs = pty.openpty()
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    try:
        with background(
            program, *arguments, env=env, start_new_session=True, preexec_fn=take_terminal, **streams
        ) as one:
            yield Terminal(one, ours)
    finally:
        os.close(ours)
        os.close(theirs)
