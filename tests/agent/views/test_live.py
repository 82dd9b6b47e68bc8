import os
import pty
import signal

import click
import pytest

from edgebench_agent.core.reading import reading
from edgebench_agent.views.live import LiveView
from tests.support.programs import AGENT, background


def frames(columns, lines):
    view = LiveView("board \x1b[2J")
    for load in (0, 0.5, 1):
        zones = [reading("temperature_celsius", 40, sensor=f"zone{number}") for number in range(9)]
        frame = view.frame(
            [reading("gpu_utilization_ratio", load, gpu="0"), reading("throttled", 1, reason="thermal"), *zones],
            columns,
            lines,
        )
    return [click.unstyle(line) for line in frame]


def test_a_row_has_its_value_its_bar_and_its_past():
    title, _, alarm, load, *_ = frames(80, 24)
    assert (title, alarm) == ("board \\x1b[2J", "throttled: thermal")
    assert load.split() == ["GPU", "0", "load", "100%", "█" * 16, "▁▅█"]


@pytest.mark.parametrize(("columns", "lines"), [(20, 8), (56, 10), (200, 60)])
def test_it_fits_any_terminal(columns, lines):
    frame = frames(columns, lines)
    assert len(frame) < lines
    assert max(map(len, frame)) <= columns


def test_it_takes_the_screen_and_gives_it_back(board):
    board("agx_orin_r36")
    screen, terminal = pty.openpty()
    options = {"stdout": terminal, "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with background(AGENT, "sample", env={"TERM": "xterm", "NO_COLOR": "1"}, **options) as live:
        drawn = b""
        while b"\x1b[J" not in drawn:
            drawn += os.read(screen, 4096)
        live.send_signal(signal.SIGINT)
        assert live.wait(20) == 0
        drawn += os.read(screen, 65536)
    os.close(screen)
    os.close(terminal)
    assert b"Jetson AGX Orin 64GB" in drawn
    assert b"\x1b[32m" not in drawn
    assert drawn.endswith(b"\x1b[?25h\x1b[?1049l")
