from __future__ import annotations

import contextlib
import time
from typing import Callable

import click

from edgebench_agent.base.os.terminal import Screen, has_screen
from edgebench_agent.cli.common import interval_option
from edgebench_agent.devices.live import LiveSensors
from edgebench_agent.views.live.view import LiveView
from edgebench_agent.views.live.watched import WatchedHost

count_option = click.option(
    "--count", type=click.IntRange(1, 2**31), metavar="N", help="Print the view N times as text, and exit."
)


@click.command()
@count_option
@interval_option("1s")
def top(count: int | None, interval: float) -> None:
    """Show processes, loads, memory, power and heat, live.

    q quits, and ? lists the keys. Without a terminal, the view is printed once.

    Example: edgebench-agent top --interval 500ms
    """
    watch_this_device(count, interval)


def watch_this_device(count: int | None, interval_seconds: float) -> None:
    with contextlib.suppress(KeyboardInterrupt), contextlib.closing(LiveSensors()) as sensors:
        host = WatchedHost(None, interval_seconds)
        view = LiveView([host])
        if count is None and has_screen():
            with Screen() as screen:
                view.show(screen, interval_seconds, lambda: host.update(sensors.read()))
        else:
            print_view(view, count or 1, interval_seconds, lambda: host.update(sensors.read()))


def print_view(view: LiveView, count: int, interval_seconds: float, refresh: Callable[[], None]) -> None:
    for number in range(count):
        time.sleep(interval_seconds if number else 0)
        refresh()
        click.echo("\n" * bool(number) + view.as_text())
