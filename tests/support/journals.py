"""Synthetic journals, for hardware and for timings that a test cannot get from a real run."""

import json
import time
from dataclasses import asdict

from edgebench_agent.core.case import case_id
from edgebench_agent.core.names import POWERS
from edgebench_agent.results.fold import Fold

ORIN = {
    "jetson": {"module": "Jetson AGX Orin 64GB"},
    "torch": "2.1.0",
    "cuda": "11.4",
    "environment": {},
    # Unlike a real one's, so that a test need not lead in.
    "power_windows": [{"name": name, "labels": {}, "seconds": 1e-6} for name in POWERS],
    "gpus": [{"index": 0, "name": "Orin"}],
    "devices": [
        {"device": "cuda:0", "name": "Orin", "compute_capability": "8.7", "sm_count": 16, "gpu": "0"},
        {"device": "cpu", "threads": 12},
    ],
}
SM_CLOCK = ("gpu_clock_hertz", (("domain", "sm"), ("gpu", "0")))
GPU_POWER = ("gpu_power_watts", (("gpu", "0"),))
GPU_LOAD = ("gpu_utilization_ratio", (("gpu", "0"),))
GPU_HEAT = ("temperature_celsius", (("gpu", "0"), ("sensor", "gpu")))


def throttled(reason):
    return "throttled", (("gpu", "0"), ("reason", reason))


class SyntheticRun:
    def __init__(self, **system):
        self.t = 100.0
        self._cases, self._records, self._columns = [], [], []
        self._system = {name: value for name, value in {**ORIN, **system}.items() if value is not None}

    def case(self, workload="matmul", device="cuda:0", metrics=None, details=None, **params):
        planned = {"workload": workload, "version": 1, "params": params, "device": device}
        self._cases.append({"id": case_id(workload, params), **planned})
        index = len(self._cases) - 1
        facts = {"metrics": metrics or {}, "details": details or {}, "figures": {}}
        self._records.append({"type": "facts", "case": index, **facts})
        return index

    def facts(self, case, facts):
        self._records.append({"type": "facts", "case": case, **asdict(facts)})

    def sample(self, readings):
        new = [key for key in readings if key not in self._columns]
        self._columns += new
        if new:
            self._records.append({"type": "series", "series": [(name, dict(labels)) for name, labels in new]})
        self._records.append({"type": "sample", "t": self.t, "values": [readings.get(key) for key in self._columns]})

    def idle(self, readings):
        start = self.t
        self.sample(readings)
        self.t += 0.2
        self._records.append({"type": "idle", "start": start, "end": self.t})
        self.t += 1

    def round(self, case, seconds, readings=None, length=0.2, reference=0.001):
        """`readings` may be a function of the time. They are sampled at both edges, and at 10 Hz in between."""
        read = readings if callable(readings) else lambda t: readings or {}
        self.sample(read(self.t))
        start = self.t + 0.001
        for tick in range(round(length * 10)):
            self.t = start + 0.05 + tick / 10
            self.sample(read(self.t))
        self.t = start + length + 0.001
        self.sample(read(self.t))
        timed = {"samples": [seconds] * 5, "iterations": length / seconds, "reference": reference, "progress": 0.5}
        self._records.append({"type": "round", "case": case, "start": start, "end": start + length, **timed})
        self.t += 0.001

    def part(self, case, name, seconds, readings, length=3):
        self.round(case, seconds, readings, length)
        timed = self._records.pop()
        self._records.append(
            {"type": "part", "name": name, **{key: timed[key] for key in ("case", "start", "end", "iterations")}}
        )

    def observed(self, case, figures=None, **round_metrics):
        """What the round that has just ended gave."""
        facts = {"metrics": {}, "details": {}, "figures": figures or {}, "round_metrics": round_metrics}
        self._records.append({"type": "facts", "case": case, **facts})

    def done(self, case, status="ok", reason=None):
        self._records.append(
            {"type": "done", "case": case, "status": status, "reason": reason, "stop": None, "time": time.time()}
        )

    def steady(self, case, seconds, readings=None, rounds=6, length=0.2, gap=0):
        for _ in range(rounds):
            self.round(case, seconds, readings, length)
            self.t += gap
        self.done(case)

    def records(self):
        return [{"type": "system", "system": self._system}, {"type": "cases", "cases": self._cases}, *self._records]

    def host(self, name="synthetic"):
        fold = Fold()
        for record in self.records():
            fold.add(record)
        return fold.result(name, "ok")

    def write(self, path, run="synthetic", started=None, commit=None):
        """As a whole journal."""
        first = {"type": "run", "format": 1, "run": run, "plan": "synthetic", "label": None, "commit": commit, "t": 100}
        first["started"] = started or time.strftime("%Y-%m-%dT%H:%M:%S+00:00", time.gmtime())
        records = [first, *self.records(), {"type": "end", "status": "ok", "error": None, "t": self.t}]
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(json.dumps(record) + "\n" for record in records))
        return path


def matmul_at(run, tflops, dtype="fp32", arithmetic="fp32", bits=23, **more):
    """A 4096³ case, and the seconds that give that rate."""
    flops = 2 * 4096**3
    metrics = {"flops": flops, "mantissa_bits": bits, "relative_error": 1e-6, **more.pop("metrics", {})}
    details = {"arithmetic": arithmetic, **more.pop("details", {})}
    return run.case(dtype=dtype, size=4096, metrics=metrics, details=details, **more), flops / (tflops * 1e12)


def llm_at(run, decode_rate, device="cuda:0", metrics=None, details=None, **params):
    """A model of 19.8 GB, which is all on the device."""
    sizes = {"weight_bytes": 19.8e9, "kv_cache_bytes": 0.2e9, "needed_bytes": 21e9}
    counts = {"items": 128, "prompt_tokens_used": params.get("prompt_tokens", 512), "new_tokens_used": 128}
    rates = {"decode_tokens_per_second": decode_rate, "prefill_tokens_per_second": 200, "first_token_seconds": 2.56}
    found = {**sizes, **counts, **rates, "gpu_layers_ratio": int(device != "cpu"), **(metrics or {})}
    found = {name: value for name, value in found.items() if value is not None}
    usual = {"model": "m.gguf", "runtime": "llama.cpp", "prompt_tokens": 512, "new_tokens": 128, "concurrency": 1}
    return run.case("llm", device, found, {"server": "own", **(details or {})}, **{**usual, **params})
