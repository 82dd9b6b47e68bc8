import asyncio
import gc
import json
import math
import os
import random
import sys
import threading
import time
import weakref
from datetime import timedelta

import pytest
import torch
from prometheus_client import CollectorRegistry, generate_latest

from edgebench_agent import (
    MemoryUsage,
    MetaLearningResult,
    PerformanceBaselines,
    PerformanceConfig,
    PerformanceTracker,
    TrainingMetrics,
)
from edgebench_agent.timing.statistics import quantile
from edgebench_agent.tracker.pending import PendingRecords
from tests.support.boards import write_board
from tests.support.programs import SERVICES, background, call, eventually, exporter, fetch, parse_metrics

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu), pytest.param("mps", marks=pytest.mark.mps)]


def quiet(**config):
    return PerformanceTracker.with_config(
        PerformanceConfig(**{"name": "test", "telemetry": False, "export": False, **config})
    )


def codes(tracker):
    return [alert.code for alert in tracker.get_alerts()]


def test_a_loss_that_is_not_finite_alerts_at_once_and_spoils_nothing():
    heard = []
    tracker = quiet(history_size=3, on_alert=lambda alert: (heard.append(alert.code), 1 / 0))
    for loss in (4.0, 3, math.nan, torch.tensor([2.0]), math.inf, 1.0):
        tracker.record_loss(loss)
    assert heard == ["non-finite-loss"]
    metrics = tracker.get_metrics()
    assert (tracker.get_loss_history(), metrics.non_finite_count) == ([3, 2, 1], 2)
    assert (metrics.loss.count, metrics.loss.mean, metrics.loss.min, metrics.loss.last) == (4, 2.5, 1, 1)
    for loss in (1e99, -1e99, 1.7e308) * 5:
        tracker.record_loss(loss)
    report = tracker.generate_report()
    assert json.loads(report.to_json())["hosts"][0]["tracker"]["metrics"]["loss"]["count"] == 14
    assert "NaN or infinite" in report.to_text()
    assert "NaN or infinite" in report.to_html()


@pytest.mark.parametrize("device", DEVICES)
def test_tensors_give_their_values_in_order_and_their_graphs_are_let_go(device):
    tracker, weight = quiet(), torch.ones(3, device=device, requires_grad=True)
    loss = (weight * 2).sum()
    alive = weakref.ref(loss)
    tracker.record_loss(loss)
    tracker.record_loss(5.0)
    with torch.no_grad():
        loss += 100
    del loss
    gc.collect()
    assert alive() is None
    large = torch.full((4,), 30_000.0, device=device, dtype=torch.float16)
    for update, norm in [
        (weight * 2, 12**0.5),
        ([3, 4], 5),
        ([weight, None, [torch.ones(1, device=device)]], 2),
        (iter([large, large]), 84_852.8),
    ]:
        tracker.record_optimization_step(timedelta(milliseconds=5), update)
        assert tracker.get_metrics().update_norm.last == pytest.approx(norm, rel=1e-3)
    assert (tracker.get_loss_history(), tracker.get_metrics().step_seconds.p50) == ([6, 5], 0.005)


def test_numpy_arrays():
    """The environment with the oldest torch has NumPy."""
    program = """if True:
        import numpy, sys
        from edgebench_agent import PerformanceTracker
        tracker = PerformanceTracker()
        tracker.record_loss(numpy.float32(0.5))
        tracker.record_optimization_step(numpy.float64(1), [numpy.full((2, 2), 100, "int8"), numpy.zeros(3)])
        tracker.record_inference(numpy.int64(4), 2)
        found = tracker.get_metrics()
        print(found.loss.last, found.update_norm.last, found.inference[4].items_per_second, "torch" in sys.modules)
    """
    done = call([SERVICES / "oldest/bin/python"], "-c", program, env={"PYTHONPATH": str(SERVICES.parent / "agent")})
    assert done.stdout.split() == ["0.5", "200.0", "2.0", "False"]


@pytest.mark.gpu
def test_recording_does_not_wait_for_the_gpu_and_a_profile_counts_its_work():
    tracker, matrix = quiet(), torch.randn(8192, 8192, device="cuda")

    def work():
        for _ in range(30):
            product = matrix @ matrix
        return product.mean()

    for _ in range(2):
        torch.cuda.synchronize()
        began = time.perf_counter()
        loss = tracker.profile_operation("work", work)
        tracker.record_loss(loss)
        tracker.record_optimization_step(0.1, [matrix])
        is_still_working = not torch.cuda.current_stream().query()
        launched = time.perf_counter() - began
    tracker.record_memory_usage()
    metrics = tracker.get_metrics()
    assert is_still_working
    assert metrics.operations["work"].seconds.total > 2 * launched
    assert (metrics.loss.last, metrics.gpu_memory_bytes.last >= 4 * 8192**2) == (loss.item(), True)


def test_numbers_that_are_not_there_yet_keep_their_place():
    class Synthetic:
        ready = False

        def is_ready(self):
            return self.ready

        def get(self):
            return 1.0

    pending, later = PendingRecords(), Synthetic()
    pending.put(print, later)
    pending.put(print, 2.0)
    assert not pending.ready
    later.ready = True
    pending.put(print, 3.0)
    assert [list(values) for _, values in pending.ready] == [[1.0], [2.0], [3.0]]


@pytest.mark.parametrize("count", [1, 2, 7, 1000, 50_000])
def test_percentiles_are_within_one_percent(count):
    rng, tracker = random.Random(count), quiet()
    durations = [rng.lognormvariate(-5, 2) for _ in range(count)]
    for duration in durations:
        tracker.record_inference((8, 128), duration, 0.5)
    figures = tracker.get_metrics().inference["8x128"]
    for name in ("p50", "p90", "p95", "p99"):
        assert getattr(figures.seconds, name) == pytest.approx(quantile(durations, int(name[1:]) / 100), rel=0.01)
    assert (figures.items_per_second, figures.mean_quality) == pytest.approx((8 * count / sum(durations), 0.5))


def test_profiling_nests_returns_counts_errors_and_times_coroutines():
    tracker = quiet()

    @tracker.profile_operation("inner")
    def inner(value):
        time.sleep(0.01)
        return 1 / value

    @tracker.profile_operation("task")
    async def task():
        await asyncio.sleep(0.02)
        return inner(1)

    async def both():
        return await asyncio.gather(task(), task())

    with tracker.profile_operation("outer"):
        assert tracker.profile_operation("middle", lambda: inner(2)) == 0.5
        with pytest.raises(ZeroDivisionError):
            inner(0)
    assert asyncio.run(both()) == [1, 1]
    found = tracker.get_metrics().operations
    assert {path: (one.calls, one.errors) for path, one in found.items()} == {
        **dict.fromkeys(("outer", "outer/middle", "outer/middle/inner"), (1, 0)),
        "outer/inner": (1, 1),
        "task": (2, 0),
        "task/inner": (2, 0),
    }
    assert min(found["outer"].seconds.total, found["task"].seconds.p50) >= 0.02


def test_threads_lose_nothing_and_keys_are_bounded():
    tracker = quiet(history_size=10)

    def record():
        for number in range(3000):
            tracker.record_loss(1.0)
            tracker.record_inference(1 + number, 0.001)
            tracker.profile_operation(f"operation {number}", int)
        tracker.get_trends()

    threads = [threading.Thread(target=record) for _ in range(4)]
    for action in ("start", "join"):
        for thread in threads:
            getattr(thread, action)()
    metrics = tracker.get_metrics()
    assert metrics.loss.count == sum(one.seconds.count for one in metrics.inference.values()) == 12_000
    assert sum(one.calls for one in metrics.operations.values()) == 12_000
    assert (len(metrics.inference), len(metrics.operations), len(tracker.get_loss_history())) == (65, 65, 10)


@pytest.mark.parametrize(
    ("mistake", "said"),
    [
        (lambda tracker: tracker.record_loss("0.5"), "loss must be a number"),
        (lambda tracker: tracker.record_loss(torch.ones(3)), "this tensor has 3"),
        (lambda tracker: tracker.record_optimization_step(-1), "duration, in seconds, must be finite and not negative"),
        (lambda tracker: tracker.record_optimization_step(1, "all"), "each part of update must be a number"),
        (lambda tracker: tracker.record_training_epoch({"loss": 1}), "takes a TrainingMetrics, not dict"),
        (lambda tracker: tracker.record_meta_step(MetaLearningResult(1, 2)), "task_losses must be a list"),
        (lambda tracker: tracker.record_inference(1.5, 1), "input_size must be a whole number"),
        (lambda tracker: tracker.record_memory_usage(MemoryUsage(math.nan)), "host_bytes must be finite"),
        (lambda tracker: tracker.profile_operation("name", None), "operation must be a function"),
        (lambda tracker: tracker.set_baselines(PerformanceBaselines(step_seconds="1s")), "step_seconds"),
        (lambda tracker: PerformanceConfig(history_size=0), "history_size must be 1 or more"),
    ],
)
def test_a_wrong_argument_is_named_and_leaves_no_trace(mistake, said):
    tracker = quiet()
    with pytest.raises((TypeError, ValueError), match=said):
        mistake(tracker)
    assert (tracker.generate_report().cases, tracker.get_metrics().loss) == ([], None)


def test_baselines_given_or_from_a_saved_report(tmp_path):
    def trained(seconds):
        tracker = quiet()
        tracker.record_optimization_step(seconds)
        tracker.record_training_epoch(TrainingMetrics(0.5, 10 * seconds, samples=100, validation={"bleu": 30}))
        tracker.record_inference(8, 0.2)
        return tracker

    trained(1).generate_report().save(tmp_path / "earlier.json")
    for seconds, missed in ((1.04, []), (1.2, ["step_seconds", "epoch_seconds", "samples_per_second"])):
        tracker = trained(seconds)
        tracker.set_baselines(PerformanceBaselines.from_report(tmp_path / "earlier.json"))
        assert codes(tracker) == [f"baseline-missed:{name}" for name in missed]
    tracker.set_baselines(PerformanceBaselines(inference_seconds=timedelta(seconds=0.1), gpu_memory_bytes=1))
    assert [(one.name, one.is_met) for one in tracker.generate_report().baselines] == [
        ("gpu_memory_bytes", None),
        ("inference_seconds[8]", False),
    ]


def test_telemetry_explains_slow_steps_and_gives_energy(tmp_path, monkeypatch):
    root = write_board(tmp_path / "root", "agx_orin_r36")
    monkeypatch.setenv("EDGEBENCH_SYSROOT", str(root))
    (cooling, *_) = [
        path.with_name("cur_state")
        for path in root.glob("sys/class/thermal/cool*/type")
        if "cpufreq" in path.read_text()
    ]

    def steps_until_seen(seconds, throttled):
        cooling.write_text(str(throttled))
        eventually(
            lambda: any(one.max == throttled for one in tracker.generate_report().telemetry if one.name == "throttled")
        )
        time.sleep(1.1)
        for _ in range(20):
            tracker.record_optimization_step(seconds)
        tracker.get_metrics()

    with PerformanceTracker() as tracker:
        eventually(lambda: tracker.get_metrics().joules)
        with tracker.profile_operation("training"):
            steps_until_seen(0.1, throttled=0)
            steps_until_seen(0.131, throttled=1)
        tracker.profile_operation("short", int)
        report = tracker.generate_report()
    assert "Steps slowed 31% when the device began to throttle (thermal)" in " ".join(str(report).split())
    training, short = report.metrics.operations.values()
    assert (training.joules["module"], short.joules) == (pytest.approx(6.8 * training.seconds.total, rel=0.01), {})


def test_a_disk_that_fails_costs_only_the_export(tmp_path, monkeypatch, caplog):
    (tmp_path / "file").touch()
    monkeypatch.setenv("EDGEBENCH_HOME", str(tmp_path / "file/home"))
    with PerformanceTracker() as tracker:
        eventually(lambda: "publishing to the exporter failed" in caplog.text)
        tracker.record_loss(1.0)
        assert tracker.get_loss_history() == [1]


def test_a_running_tracker_is_in_the_exporter_and_an_ended_one_is_not(home):
    program = "import edgebench_agent as e, sys; t = e.PerformanceTracker(); t.record_loss(0.25); sys.stdin.read()"
    reader, writer = os.pipe()
    with exporter() as url, background([sys.executable], "-c", program, stdin=reader), background(
        [sys.executable], "-c", program, stdin=reader
    ):
        eventually(lambda: len(parse_metrics(fetch(url)).get("training_loss", [])) == 2)
        text = fetch(url)
        os.close(writer)
        eventually(lambda: "training_" not in fetch(url))
    os.close(reader)
    assert parse_metrics(text)["training_loss"] == [
        ({"tracker": "training"}, 0.25),
        ({"tracker": "training (2)"}, 0.25),
    ]
    assert not list((home / "trackers").iterdir())


def test_the_users_own_registry():
    registry, tracker = CollectorRegistry(auto_describe=True), quiet(name='a "b"')
    registry.register(tracker)
    tracker.record_inference(4, 0.5, 1)
    tracker.record_loss(math.nan)
    tracker.record_optimization_step(1, [1])
    tracker.profile_operation("load", int)
    assert registry.get_sample_value("edgebench_inference_calls_total", {"tracker": 'a "b"', "input_size": "4"}) == 1
    call([SERVICES / "promtool"], "check", "metrics", input=generate_latest(registry).decode())
