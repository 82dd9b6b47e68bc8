from __future__ import annotations

import time
from typing import Callable

import torch

from edgebench_agent.core.case import Params
from edgebench_agent.core.task import Context, Facts, Failure, Task
from edgebench_agent.runtimes.torch.backend import require_memory
from edgebench_agent.workloads.pinn import problem
from edgebench_agent.workloads.pinn.check import check_forward, check_trainer
from edgebench_agent.workloads.pinn.compiled import COMPILED
from edgebench_agent.workloads.pinn.optimized import OPTIMIZED
from edgebench_agent.workloads.pinn.problem import Weights
from edgebench_agent.workloads.pinn.standard import CACHED, STANDARD
from edgebench_agent.workloads.pinn.variant import Forward, Trainer
from edgebench_agent.workloads.pinn.workspace import WORKSPACE

VARIANTS = {
    "standard": STANDARD,
    "cached": CACHED,
    "workspace": WORKSPACE,
    "optimized": OPTIMIZED,
    "compiled": COMPILED,
}
EPOCHS = 100
SOLVED_ERROR = 0.01
_TEST_POINTS = 1001
_STEPS_BETWEEN_TESTS = 50
_MOST_STEPS = 5000


def build(params: Params, context: Context) -> Task:
    variant, phase, points = VARIANTS[params["variant"]], params["phase"], params["points"]
    device = torch.device(context.device)
    per_point = variant.forward_bytes_per_point if phase == "forward" else variant.step_bytes_per_point
    require_memory(device, points * per_point)
    start = time.perf_counter()
    built = variant.forward(points, device) if phase == "forward" else variant.trainer(points, device)
    compiling = {"compile_seconds": time.perf_counter() - start} if variant is COMPILED else {}

    def check() -> Facts:
        if isinstance(built, Forward):
            errors = check_forward(built, points, device)
        else:
            errors = check_trainer(built, points, device)
        return Facts({**errors, **compiling}, {"implementation": built.implementation, "item": "point"})

    if isinstance(built, Forward):
        return Task(built.run, items=points, check=check, profile=built.run)
    if phase == "step":
        return Task(built.step, items=points, check=check, profile=built.step)
    if phase == "train":
        return Task(_training(built), items=points * EPOCHS, check=check, profile=built.step)
    solver = _Solver(built, points, device)
    return Task(solver.solve, check=check, observe=solver.facts, profile=built.step)


def _training(trainer: Trainer) -> Callable[[], None]:
    def train() -> None:
        trainer.reset()
        for _ in range(EPOCHS):
            trainer.step()

    return train


class _Solver:
    def __init__(self, trainer: Trainer, points: int, device: torch.device) -> None:
        self._trainer, self._points = trainer, points
        self._x = problem.grid(_TEST_POINTS, device)
        self._exact = problem.exact_solution(_TEST_POINTS).float().to(device)
        self._errors: list[tuple[int, float]] = []

    def solve(self) -> None:
        self._trainer.reset()
        self._errors = []
        for steps in range(_STEPS_BETWEEN_TESTS, _MOST_STEPS + 1, _STEPS_BETWEEN_TESTS):
            for _ in range(_STEPS_BETWEEN_TESTS):
                self._trainer.step()
            u = problem.field(Weights.of(self._trainer.parameters()), self._x)
            self._errors.append((steps, float((u - self._exact).norm() / self._exact.norm())))
            if self._errors[-1][1] < SOLVED_ERROR:
                return
        raise Failure(
            f"the error is still {self._errors[-1][1]:.1%} after {_MOST_STEPS:,} steps, and {SOLVED_ERROR:.0%} "
            "counts as solved. Use more points: the wave needs about 100."
        )

    def facts(self) -> Facts:
        steps, error = self._errors[-1]
        metrics = {"steps": steps, "solution_error": error, "items": steps * self._points}
        return Facts(metrics, {"convergence": self._errors})
