"""Fits a line for ever, and records all that a tracker can. Its one target is out of reach, so it has an alert."""

import random
import time

from edgebench_agent import PerformanceBaselines, PerformanceTracker, TrainingMetrics

if __name__ == "__main__":
    tracker, slope = PerformanceTracker(), 0.0
    tracker.set_baselines(PerformanceBaselines(step_seconds=1e-12))
    while True:
        began, x = time.perf_counter(), random.random()
        with tracker.profile_operation("step"):
            error = slope * x - (3 * x + random.gauss(0, 0.1))
            slope -= 0.1 * error * x
        seconds = time.perf_counter() - began
        tracker.record_loss(error**2)
        tracker.record_optimization_step(seconds, [0.1 * error * x])
        tracker.record_training_epoch(TrainingMetrics(error**2, seconds, 1, 0.1, abs(error * x), (slope - 3) ** 2))
        tracker.record_inference(1, seconds, -abs(error))
        tracker.record_memory_usage()
        time.sleep(0.1)
