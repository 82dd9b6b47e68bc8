"""A synthetic run of many Jetsons, with every kind of case that the report has a section for."""

import math
import random

from tests.support.journals import GPU_LOAD, ORIN, SM_CLOCK, SyntheticRun, throttled

_SYSTEM = {"architecture": "aarch64", "os": "Ubuntu 22.04", "python": "3.10.12", "power_mode": "MAXN", "agent": "0.1.0"}
_TFLOPS = {"fp32": (3.7, 23), "fp32-default": (14.9, 10), "tf32": (14.9, 10), "fp16": (31, 10)}
_VARIANTS = {"standard": 1, "cached": 1.1, "workspace": 6, "optimized": 40}
_OPS = ("add", "mul", "exp", "relu", "gelu", "gelu_backward", "sin", "sum", "max")


def cases(count):
    """Workload, seconds, metrics, details and parameters."""
    found = []
    for dtype, (tflops, bits) in _TFLOPS.items():
        for size, share in ((256, 0.2), (1024, 0.8), (4096, 1)):
            metrics = {"flops": 2 * size**3, "bytes": 12 * size**2, "mantissa_bits": bits, "relative_error": 2.0**-bits}
            details = {"arithmetic": {"fp32-default": "tf32"}.get(dtype, dtype), "shape": [size] * 3}
            found.append(
                ("matmul", 2 * size**3 / (tflops * share * 1e12), metrics, details, {"dtype": dtype, "size": size})
            )
    for phase, points, seconds in [
        *((p, n, s + n / 1e6) for p, s in (("forward", 1e-3), ("step", 0.02)) for n in (200, 1000, 10_000)),
        ("train", 200, 2),
        ("solve", 200, 6),
    ]:
        for variant, gain in _VARIANTS.items():
            curve = {"convergence": [[50 * step, 0.9 * 0.5**step] for step in range(1, 8)]} if phase == "solve" else {}
            params = {"phase": phase, "points": points, "variant": variant}
            found.append(("pinn", seconds / gain, {"items": points}, {"item": "point", **curve}, params))
    found.append(("memory", 0.003, {"bytes": 2**29}, {}, {"direction": "device", "bytes": 2**28}))
    for number in range(count - len(found)):
        op, elements = _OPS[number % len(_OPS)], 10_000 * 4 ** (number // len(_OPS))
        metrics = {"items": elements, "bytes": 8 * elements}
        found.append(("ops", 1e-5 + elements / 2e10, metrics, {"item": "element"}, {"op": op, "elements": elements}))
    return found


def orin(name, clock_ratio=1.0, case_count=54, round_seconds=0.2, seed=0, more_series=0, **system):
    """A low clock comes with heat and throttling. The first case has one sample with a spike of power."""
    noise, run = random.Random(f"{name}{seed}"), SyntheticRun(**{**_SYSTEM, "hostname": name, **system})
    is_hot, own = clock_ratio < 1, noise.uniform(0.99, 1.01)
    extra = {("cpu_clock_hertz", (("cpu", str(number)),)): 2.2e9 for number in range(more_series)}

    def readings(t):
        load = 0.75 + 0.2 * math.sin(t / round_seconds / 9)
        return {
            SM_CLOCK: 1.3e9 * clock_ratio,
            GPU_LOAD: round(load + noise.uniform(0, 0.04), 3),
            **extra,
            ("gpu_clock_limit_hertz", (("gpu", "0"),)): 1.3e9,
            ("module_power_watts", ()): 99 if 100.1 < t < 100.2 else round(12 + 35 * load + noise.uniform(0, 1), 2),
            ("temperature_celsius", (("sensor", "gpu"),)): round(
                52 + 38 * is_hot + 8 * load + noise.uniform(0, 0.5), 2
            ),
            throttled("thermal"): int(is_hot and load > 0.7),
        }

    for workload, seconds, metrics, details, params in cases(case_count):
        case = run.case(workload, metrics=metrics, details=details, **params)
        for _ in range(6):
            run.round(
                case,
                seconds * own / clock_ratio * noise.uniform(0.995, 1.005),
                readings,
                round_seconds,
                0.001 / clock_ratio,
            )
        run.done(case)
    run.done(run.case(dtype="fp8", size=4096), "skipped", f"{ORIN['gpus'][0]['name']} has no fp8.")
    return run
