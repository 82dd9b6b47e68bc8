"""Learns to fit any sine wave from ten points, by MAML. Give it a path to save the report to."""

import math
import sys
import time

import torch

from edgebench_agent import MetaLearningResult, PerformanceTracker

META_STEPS, TASKS, SHOTS, ADAPTATION_STEPS, WIDTH = 500, 16, 10, 1, 32


def loss_of(weights: list, x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    """For each task. Every tensor's first side is the task."""
    for weight, bias in zip(weights[:-2:2], weights[1:-2:2]):
        x = torch.relu(x @ weight + bias)
    return (x @ weights[-2] + weights[-1] - y).square().mean((1, 2))


def meta_step(weights: list) -> torch.Tensor:
    """Each task's loss on new points, after it has adapted a copy of the weights to a few."""
    amplitude, phase = 1 + torch.rand(TASKS, 1, 1), math.pi * torch.rand(TASKS, 1, 1)
    support, query = 6 * torch.rand(2, TASKS, SHOTS, 1) - 3
    own = [weight.expand(TASKS, -1, -1) for weight in weights]
    for _ in range(ADAPTATION_STEPS):
        loss = loss_of(own, support, amplitude * torch.sin(support + phase)).sum()
        own = [weight - 0.02 * slope for weight, slope in zip(own, torch.autograd.grad(loss, own, create_graph=True))]
    return loss_of(own, query, amplitude * torch.sin(query + phase))


if __name__ == "__main__":
    torch.manual_seed(0)
    shapes = [(1, WIDTH), (1, WIDTH), (WIDTH, WIDTH), (1, WIDTH), (WIDTH, 1), (1, 1)]
    weights = [(0.2 * torch.randn(shape)).requires_grad_() for shape in shapes]
    optimizer, tracker = torch.optim.Adam(weights, lr=0.003), PerformanceTracker()
    for _ in range(META_STEPS):
        began = time.perf_counter()
        task_losses = tracker.profile_operation("adapt", lambda: meta_step(weights))
        optimizer.zero_grad()
        task_losses.mean().backward()
        optimizer.step()
        seconds = time.perf_counter() - began
        tracker.record_meta_step(MetaLearningResult(task_losses.mean(), task_losses, ADAPTATION_STEPS, seconds))
    report = tracker.generate_report()
    print(report)
    for path in sys.argv[1:]:
        report.save(path)
