"""A synthetic Orin whose power register holds the mean of the last whole window, as an INA3221's does."""

import bisect
import contextlib
import math
import threading
import time

from tests.support.boards import cooling, write_board
from tests.support.programs import run_plan

MONITOR = "sys/bus/i2c/drivers/ina3221/1-0040/hwmon/hwmon1"
IDLE_WATTS = 4
_VOLTS = 5


class AveragingOrin:
    def __init__(self, root, window_seconds):
        window = {f"{MONITOR}/update_interval": round(window_seconds * 1000), f"{MONITOR}/samples": 16}
        self.root = write_board(root, "orin_nano", {**window, **cooling(("devfreq-17000000.gpu", 0))})
        self.window_seconds = window_seconds
        self._times, self._watts = [-math.inf], [IDLE_WATTS]

    def draws(self, watts, since):
        self._times.append(since)
        self._watts.append(watts)

    def update_register(self, now):
        end = now - now % self.window_seconds
        start = end - self.window_seconds
        first, last = bisect.bisect(self._times, start) - 1, bisect.bisect(self._times, end)
        edges = [start, *self._times[first + 1 : last], end]
        joules = sum(watts * (b - a) for watts, a, b in zip(self._watts[first:last], edges, edges[1:]))
        # In place and at one width, so that a reader never sees half a number.
        with (self.root / MONITOR / "curr1_input").open("r+") as register:
            register.write(f"{round(1000 * joules / self.window_seconds / _VOLTS):8}")

    @contextlib.contextmanager
    def following(self, log):
        """In real time. Each line of the log is the power drawn from then on."""
        stop = threading.Event()

        def follow():
            with log.open() as lines:
                while not stop.wait(0.005):
                    for line in lines.readlines():
                        self.draws(float(line), time.monotonic())
                    self.update_register(time.monotonic())

        log.touch()
        thread = threading.Thread(target=follow)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()


def really_measured_watts(folder, window_seconds, budget):
    """Of two commands that take turns, and draw 20 W and 5 W."""
    orin, log = AveragingOrin(folder / "orin", window_seconds), folder / "draws"
    entries = "".join(f"  - {{workload: command, run: 'echo {watts} >> {log}; sleep 0.04'}}\n" for watts in (20, 5))
    with orin.following(log):
        plan = f"defaults: {{budget: {budget}}}\nbenchmarks:\n{entries}"
        host = run_plan(folder, plan, env={"EDGEBENCH_SYSROOT": str(orin.root)})
    assert log.read_text().count("20\n5\n") >= 3, "the cases did not take turns"
    return [one["watts"] for case in host["cases"] for one in case["energy"] if one["scope"] == "module"]
