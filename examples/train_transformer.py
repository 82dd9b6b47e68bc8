"""Trains a small transformer to reverse sequences, then times its inference. Give it a path to save the report to."""

import sys
import time

import torch
from torch import nn

from edgebench_agent import PerformanceConfig, PerformanceTracker, TrainingMetrics

SYMBOLS, LENGTH, WIDTH = 10, 6, 32
EPOCHS, STEPS, BATCH = 6, 30, 32
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


class Reverser(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.symbols, self.positions = nn.Embedding(SYMBOLS, WIDTH), nn.Parameter(torch.randn(LENGTH, WIDTH))
        self.encoder = nn.TransformerEncoderLayer(WIDTH, 4, 2 * WIDTH, dropout=0, batch_first=True)
        self.head = nn.Linear(WIDTH, SYMBOLS)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        return self.head(self.encoder(self.symbols(tokens) + self.positions))


def evaluate(model: nn.Module, size: int) -> tuple:
    """The loss and the accuracy on a new batch."""
    tokens = torch.randint(SYMBOLS, (size, LENGTH), device=DEVICE)
    logits, wanted = model(tokens).flatten(0, 1), tokens.flip(1).flatten()
    return nn.functional.cross_entropy(logits, wanted), (logits.argmax(1) == wanted).float().mean()


def wait_for_gpu() -> float:
    """The clock, for a duration that is measured by hand. profile_operation needs no such wait."""
    if DEVICE == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter()


def train(model: nn.Module, tracker: PerformanceTracker) -> None:
    optimizer = torch.optim.Adam(model.parameters(), lr=0.005)
    for _ in range(EPOCHS):
        epoch_began = wait_for_gpu()
        for _ in range(STEPS):
            began = wait_for_gpu()
            with tracker.profile_operation("train"):
                loss, _ = tracker.profile_operation("forward", lambda: evaluate(model, BATCH))
                optimizer.zero_grad()
                tracker.profile_operation("backward", loss.backward)
                gradient_norm = nn.utils.clip_grad_norm_(model.parameters(), 1)
                tracker.profile_operation("update", optimizer.step)
            tracker.record_optimization_step(wait_for_gpu() - began, [one.grad for one in model.parameters()])
            tracker.record_loss(loss)
        seconds = wait_for_gpu() - epoch_began
        with torch.no_grad():
            validation_loss, accuracy = evaluate(model, 256)
        tracker.record_training_epoch(
            TrainingMetrics(loss, seconds, STEPS * BATCH, 0.005, gradient_norm, validation_loss, accuracy)
        )
        tracker.record_memory_usage()


@torch.no_grad()
def infer(model: nn.Module, tracker: PerformanceTracker) -> None:
    for size in (1, 8, 64) * 20:
        began = wait_for_gpu()
        _, accuracy = evaluate(model, size)
        tracker.record_inference(size, wait_for_gpu() - began, accuracy)


if __name__ == "__main__":
    torch.manual_seed(0)
    with PerformanceTracker.with_config(PerformanceConfig(name="reverser")) as tracker:
        model = Reverser().to(DEVICE)
        train(model, tracker)
        infer(model.eval(), tracker)
        report = tracker.generate_report()
    print(report)
    for path in sys.argv[1:]:
        report.save(path)
