import time

import pytest

from edgebench_agent.base.os import clock


@pytest.mark.parametrize("stalls_after", range(4))
def test_a_stall_between_two_readings_does_not_change_the_time_asleep(monkeypatch, stalls_after):
    readings = []

    def read(which):
        awake = 100.0 + 7 * (len(readings) > stalls_after)
        readings.append(which)
        return awake if which == clock._AWAKE else awake + 30

    with monkeypatch.context() as patch:
        patch.setattr(time, "clock_gettime", read)
        assert clock.suspended_seconds() == 30
