"""The PINN problem in DeepXDE. For each line of input, it trains a little and prints the seconds per step.

It is a process of its own because importing DeepXDE changes torch's defaults.
"""

from __future__ import annotations

import contextlib
import io
import math
import os
import sys
import time

from edgebench_agent.workloads.pinn.problem import DEPTH, FREQUENCIES, FREQUENCY_SPREAD, KAPPA, LEARNING_RATE, WIDTH


def build_model(points: int):
    os.environ["DDE_BACKEND"] = "pytorch"
    import deepxde
    import numpy
    import torch

    inverse = KAPPA**-2

    def residuals(x, u):
        real, imaginary = (deepxde.grad.hessian(u, x, component=part) for part in (0, 1))
        return [
            u[:, 0:1] + inverse.real * real - inverse.imag * imaginary,
            u[:, 1:2] + inverse.imag * real + inverse.real * imaginary,
        ]

    def end_condition(component, part):
        return deepxde.icbc.DirichletBC(
            interval, lambda x: part(numpy.exp(-1j * KAPPA * x)), lambda x, is_end: is_end, component=component
        )

    def fourier_features(x):
        angles = 2 * math.pi * x * network.frequencies
        return torch.cat([torch.sin(angles), torch.cos(angles)], dim=1)

    interval = deepxde.geometry.Interval(0, 1)
    conditions = [end_condition(0, numpy.real), end_condition(1, numpy.imag)]
    data = deepxde.data.PDE(interval, residuals, conditions, points - 2, 2, train_distribution="uniform")
    network = deepxde.nn.FNN([2 * FREQUENCIES, *[WIDTH] * DEPTH, 2], "tanh", "Glorot normal")
    network.frequencies = torch.nn.Parameter(FREQUENCY_SPREAD * torch.randn(FREQUENCIES))
    network.apply_feature_transform(fourier_features)
    model = deepxde.Model(data, network)
    model.compile("adam", lr=LEARNING_RATE, verbose=0)
    model.train(iterations=3, verbose=0)
    return model


def main(points: int, seconds: float) -> None:
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        model = build_model(points)
    state = model.train_state
    for _ in sys.stdin:
        times: list[float] = []
        while len(times) < 3 or sum(times) < seconds:
            start = time.perf_counter()
            # The step alone: train() also evaluates the model at both ends, which would count against it.
            model._train_step(state.X_train, state.y_train, state.train_aux_vars)
            times.append(time.perf_counter() - start)
        print(sorted(times)[len(times) // 2], flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]), float(sys.argv[2]))
