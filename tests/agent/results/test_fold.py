import gzip
import os
import resource
import signal
from pathlib import Path

import pytest

from edgebench_agent.core.reading import reading
from edgebench_agent.core.result import select, to_json
from edgebench_agent.journal.reader import JournalError, chunks_from
from edgebench_agent.journal.writer import JournalWriter
from edgebench_agent.results.fold import Fold
from tests.support.journals import GPU_POWER, SM_CLOCK, SyntheticRun, matmul_at, throttled

COUNTER = ("energy_joules_total", (("gpu", "0"), ("scope", "gpu")))
# As the first release described a system: without its sensors' windows.
AVERAGED = {"power_windows": None, "jetson": None, "gpus": [{"index": 0, "power_is_averaged": True}]}


def test_interleaved_cases_each_get_the_telemetry_of_their_own_windows_and_gpu():
    run, other_gpu = SyntheticRun(), ("gpu_power_watts", (("gpu", "1"),))
    cases = [run.case(size=size) for size in (1, 2)]
    for _ in range(3):
        for case, watts in zip(cases, (10, 50)):
            run.round(case, 0.01, {GPU_POWER: watts, other_gpu: 300})
            run.sample({GPU_POWER: 999})
            run.t += 0.01
    for case, watts in zip(run.host().cases, (10, 50)):
        assert [(one.labels, one.min, one.mean, one.max) for one in case.telemetry] == [
            ({"gpu": "0"}, watts, watts, watts)
        ]


def test_a_window_too_short_for_a_sample_takes_its_closing_one():
    run = SyntheticRun()
    run.round(run.case(), 0.001, {GPU_POWER: 12}, length=0.01)
    assert select(run.host().cases[0].telemetry, "gpu_power_watts")[0].mean == 12


def test_a_case_cut_short_keeps_its_rounds_but_a_failed_one_gives_no_figure():
    run = SyntheticRun()
    cut, failed, _ = (run.case(size=size, metrics={"flops": 100}) for size in (1, 2, 3))
    for case in (cut, cut, failed):
        run.round(case, 0.5)
    run.done(failed, "failed", "it crashed")
    cut, failed, never = to_json(run.host().cases)
    assert (cut["status"], cut["metrics"]["flops_per_second"], len(cut["samples"])) == ("partial", 200, 2)
    assert (failed["status"], failed["metrics"], len(failed["samples"])) == ("failed", {}, 1)
    assert (never["status"], never["reason"]) == ("pending", None)
    assert "seconds" not in failed


@pytest.mark.parametrize(
    ("device", "megahertz", "tflops", "arithmetic", "ratio"),
    [
        ({}, 1300.5, 3.71, "fp32", 0.697),
        ({}, 1300.5, 14.87, "tf32", 0.698),
        ({"sm_count": 8}, 612, 1.0, "fp32", 0.798),
        ({"name": "NVIDIA GeForce RTX 3090", "compute_capability": "8.6", "sm_count": 82}, 1695, 35.6, "bf16", 0.5),
        ({"name": "NVIDIA RTX A6000", "compute_capability": "8.6", "sm_count": 84}, 1800, 77.4, "bf16", 0.5),
        ({"compute_capability": "99.0"}, 1000, 1, "fp32", None),
        ({}, None, 1, "fp32", None),
    ],
)
def test_the_share_of_the_peak_uses_the_clock_and_sms_seen(device, megahertz, tflops, arithmetic, ratio):
    orin = {"device": "cuda:0", "name": "Orin", "compute_capability": "8.7", "sm_count": 16, "gpu": "0"}
    run = SyntheticRun(devices=[{**orin, **device}])
    run.steady(*matmul_at(run, tflops, arithmetic=arithmetic), {SM_CLOCK: megahertz and megahertz * 1e6})
    assert run.host().cases[0].metrics.get("peak_ratio") == (ratio and pytest.approx(ratio, abs=1e-3))


def energy(readings, system=None, **rounds):
    run = SyntheticRun(**system or {})
    run.steady(run.case(metrics={"flops": 1e9}), 0.01, readings, **rounds)
    return {one.scope: one for one in run.host().cases[0].energy}


def test_each_scope_has_its_own_joules_and_work_per_joule():
    rail = ("rail_power_watts", (("rail", "VDD_GPU_SOC"),))
    found = energy({rail: 20, ("rail_power_watts", (("rail", "VDD_CPU_CV"),)): 3, ("module_power_watts", ()): 40})
    assert {scope: one.joules for scope, one in found.items()} == pytest.approx(
        {"rail:VDD_GPU_SOC": 0.2, "module": 0.4}
    )
    assert found["module"].flops_per_joule == pytest.approx(2.5e9)


def test_short_windows_and_missing_sensors_give_no_energy():
    assert energy({GPU_POWER: 100}, rounds=3) == {}
    assert energy({}, length=2) == {}
    assert energy({COUNTER: 5000}, length=2) == {}
    assert energy({GPU_POWER: 100}, AVERAGED) == {}


def test_rounds_with_nothing_in_between_count_as_one_long_window():
    assert energy({GPU_POWER: 100}, AVERAGED, rounds=40, length=0.1)["gpu"].joules == pytest.approx(1)


@pytest.mark.parametrize(
    ("length", "counter_watts", "watts", "method"),
    [(1.0, 110, 110, "counter"), (0.5, 110, 100, "power samples"), (1.0, 590, 100, "power samples")],
)
def test_the_counter_is_used_for_long_windows_if_it_can_be_believed(length, counter_watts, watts, method):
    found = energy(lambda t: {GPU_POWER: 100, COUNTER: t * counter_watts}, length=length)["gpu"]
    assert (found.watts, found.method) == (pytest.approx(watts), method)


def test_a_sustained_case_reports_burst_settled_and_the_first_throttle():
    run = SyntheticRun()
    case, burst_seconds = matmul_at(run, 4, sustain=30)
    for second in range(30):
        slowed = second >= 10
        readings = {SM_CLOCK: 975e6 if slowed else 1300e6, throttled("hardware_thermal"): slowed}
        run.round(case, burst_seconds / (0.75 if slowed else 1), {**readings, throttled("application_clocks"): 1}, 1)
    result = run.host().cases[0]
    assert result.metrics["burst_flops_per_second"] == pytest.approx(4e12)
    assert result.metrics["settled_flops_per_second"] == result.metrics["flops_per_second"] == pytest.approx(3e12)
    assert result.metrics["first_throttle_seconds"] == pytest.approx(10, abs=0.15)
    assert result.details["first_throttle_reason"] == "hardware_thermal"
    assert result.metrics["peak_ratio"] == pytest.approx(3e12 / (16 * 256 * 975e6))


@pytest.mark.parametrize(
    ("seconds", "launch_seconds", "with_copy", "bound"),
    [
        (1e-5, 9e-6, True, "launch"),
        (0.011, 0.007, True, "memory"),
        (0.011, 9e-6, True, "memory"),
        (0.1, 9e-6, True, "compute"),
        (0.1, 9e-6, False, None),
    ],
)
def test_what_bounds_a_case(seconds, launch_seconds, with_copy, bound):
    run = SyntheticRun()
    run.steady(run.case("ops", metrics={"bytes": 1e9, "launch_seconds": launch_seconds}), seconds)
    run.steady(run.case("memory", "cuda:0" if with_copy else "cpu", {"bytes": 1e9}, direction="device", bytes=1), 0.01)
    assert run.host().cases[0].details.get("bound") == bound


def test_samples_keep_their_series_as_sensors_come_and_go(tmp_path):
    with (tmp_path / "journal").open("ab") as file:
        writer = JournalWriter(file.fileno())
        writer.write_sample(1, [reading("a", 1)])
        writer.write_sample(2, [reading("b", 5, x="y")])
        writer.write_sample(3, [reading("b", 6, x="y"), reading("a", 2)])
        file.write(b'{"type": "sam')
    fold = Fold()
    fold.add_lines(b"".join(chunks_from(tmp_path / "journal")))
    assert [(one.name, one.labels, list(one.times), list(one.values)) for one in fold.timeline.series] == [
        ("a", {}, [1, 3], [1, 2]),
        ("b", {"x": "y"}, [2, 3], [5, 6]),
    ]


def test_a_full_disk_leaves_no_half_line(tmp_path):
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    descriptor = os.open(tmp_path / "journal", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    writer = JournalWriter(descriptor)
    writer.write({"type": "waiting"})
    resource.setrlimit(resource.RLIMIT_FSIZE, (30, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            writer.write({"type": "idle", "start": 1, "end": 2})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
        os.close(descriptor)
    assert (tmp_path / "journal").read_text() == '{"type":"waiting"}\n'


@pytest.mark.parametrize(
    ("line", "message"),
    [(b'{"type": "run", "format": 2}', "Upgrade edgebench"), (b"{oops", "damaged"), (b'{"type": "turn"}', "damaged")],
)
def test_a_newer_or_damaged_journal_is_refused(line, message):
    with pytest.raises(JournalError, match=message):
        Fold().add_lines(line)


def test_a_journal_of_format_1_keeps_its_meaning():
    """Recorded on an H200, with its identifiers masked."""
    fold = Fold()
    fold.add_lines(gzip.decompress(Path(__file__).with_name("format_1.jsonl.gz").read_bytes()))
    fold.add_lines(b'{"type": "from a later release"}')
    host = fold.result("h200")
    assert (host.status, host.system["gpus"][0]["name"]) == ("ok", "NVIDIA H200")
    assert [case.seconds.median * 1e6 for case in host.cases] == pytest.approx(
        [2730, 202, 21400, 48.8, 20400, 1150, 207, 13600], 5e-3
    )
    assert [case.energy[0].joules for case in host.cases] == pytest.approx(
        [1.72, 0.145, 2.87, 0.00726, 6.53, 0.539, 0.142, 9.69], 5e-3
    )
    # The flag of the matmul before it lingered over the third case, which drew 128 W of 700.
    capped = [index for index, case in enumerate(host.cases) if "power-capped" in [one.code for one in case.findings]]
    assert capped == [1, 6, 7]
    fp32, sustained = host.cases[0], host.cases[6]
    assert (fp32.metrics["mantissa_bits"], round(fp32.metrics["peak_ratio"], 2)) == (23, 0.75)
    assert (round(sustained.metrics["settled_ratio"], 2), sustained.details["first_throttle_reason"]) == (
        0.88,
        "power_cap",
    )
