"""Small programs with a planted cause. The line to blame ends in `# here`, and CURED=1 applies the cure."""

import json
import os
import subprocess
import sys
import textwrap
from dataclasses import dataclass

from tests.support.programs import AGENT

_START = """\
import os, time
import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset
CURED, DEVICE = bool(os.environ.get("CURED")), os.environ.get("DEVICE", "cpu")
torch.set_num_threads(1)
def network(width):
    return nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width)).to(DEVICE)
model, x = network(256), torch.randn(256, 256, device=DEVICE)
optimizer = torch.optim.SGD(model.parameters(), 1e-4)
def train(batch):
    optimizer.zero_grad()
    model(batch).mean().backward()
    optimizer.step()
def repeat(step):
    step(); step()
    ends = [time.perf_counter()]
    while ends[-1] - ends[0] < float(os.environ.get("LENGTH", 2.5)) or len(ends) < 12:
        step()
        ends.append(time.perf_counter())
    print((ends[-1] - ends[0]) / (len(ends) - 1))
"""
_LOADER = """
class Samples(Dataset):
    def __len__(self):
        return 10**6
    def __getitem__(self, index):
        if not CURED:
            {}  # here
        return torch.ones(256)
if __name__ == "__main__":
    batches = iter(DataLoader(Samples(), batch_size=4, {}))
    repeat(lambda: train(next(batches).to(DEVICE).repeat(32, 1)))
"""
_BURN = "for _ in range(200000): pass"


@dataclass(frozen=True)
class Planted:
    code: str
    body: str
    has_cure: bool = True

    @property
    def source(self):
        return _START + textwrap.dedent(self.body)

    @property
    def line(self):
        return next((number for number, text in enumerate(self.source.splitlines(), 1) if "# here" in text), None)


PROGRAMS = {
    "slow_dataset": Planted("input-bound", _LOADER.format(_BURN, "")),
    "slow_forked_worker": Planted("input-bound", _LOADER.format("time.sleep(0.01)", "num_workers=1")),
    "slow_spawned_worker": Planted(
        "input-bound", _LOADER.format("time.sleep(0.01)", "num_workers=1, multiprocessing_context='spawn'")
    ),
    "slow_camera": Planted(
        "input-bound",
        """
        def step():
            if not CURED:
                time.sleep(0.03)  # here
            model(x)
        repeat(step)
        """,
    ),
    "python_in_training": Planted(
        "python-bound",
        """
        def step():
            if not CURED:
                for _ in range(800000): pass  # here
            train(x)
        repeat(step)
        """,
    ),
    "python_between_products": Planted(
        "python-bound",
        """
        small = x[:96, :96].contiguous()
        def step():
            for _ in range(20):
                small @ small
                if not CURED:
                    for _ in range(20000): pass  # here
            model(x[:8])
        repeat(step)
        """,
    ),
    "python_without_steps": Planted(
        "python-bound",
        """
        def step():
            x @ x
            if not CURED:
                for _ in range(300000): pass  # here
        repeat(step)
        """,
    ),
    "tiny_operators": Planted(
        "launch-bound",
        """
        head, rows = nn.Linear(4, 4).to(DEVICE), list(x[:, :4])
        def step():
            head(x[:, :4] * 2 + 1 if CURED else torch.stack([row * 2 + 1 for row in rows]))  # here
        repeat(step)
        """,
    ),
    "large_elementwise": Planted(
        "memory-bound",
        """
        large = torch.ones(2**22 if DEVICE == "cpu" else 2**26, device=DEVICE)
        def step():
            large.mul_(1.0) if CURED else large.mul_(2.0).mul_(0.5).add_(1.0).sub_(1.0)  # here
            model(x[:1])
        repeat(step)
        """,
    ),
    "healthy_training": Planted(
        "compute-bound",
        """
        batch = torch.randn(1024, 256)
        repeat(lambda: train(batch))
        """,
        has_cure=False,
    ),
    "healthy_inference": Planted(
        "compute-bound",
        """
        convolutions = nn.Sequential(nn.Conv2d(32, 64, 3), nn.ReLU(), nn.Conv2d(64, 64, 3))
        images, loss = torch.randn(2, 32, 48, 48), nn.L1Loss()
        def step():
            with torch.no_grad():
                output = convolutions(images)  # here
                loss(output[0, 0], output[1, 0])
        repeat(step)
        """,
        has_cure=False,
    ),
    "healthy_loader": Planted(
        "compute-bound",
        """
        batches = iter(DataLoader([torch.randn(1024, 256)] * 10**5, batch_size=None))
        repeat(lambda: train(next(batches)))
        """,
        has_cure=False,
    ),
}
GPU_PROGRAMS = {
    "syncs": Planted(
        "sync-bound",
        """
        large = torch.randn(1024, 1024, device=DEVICE)
        def step():
            for _ in range(50):
                total = (large @ large)[0, 0]
                if not CURED:
                    total.item()  # here
            model(x)
        repeat(step)
        """,
    ),
    "copies": Planted(
        "copy-bound",
        """
        on_host = torch.randn(2**16, 256)
        on_gpu = on_host.to(DEVICE)
        def step():
            batch = on_gpu if CURED else on_host.to(DEVICE)  # here
            model(batch[:256])
        repeat(step)
        """,
    ),
    "busy": Planted(
        "compute-bound",
        """
        wide, batch = network(4096), torch.randn(4096, 4096, device=DEVICE)
        repeat(lambda: wide(batch).sum().item())
        """,
        has_cure=False,
    ),
    **{name: PROGRAMS[name] for name in ("slow_dataset", "python_in_training", "tiny_operators", "large_elementwise")},
}


def profiled(planted, folder, *options, **variables):
    """Its case in the result."""
    (folder / "train.py").write_text(planted.source)
    command = [*AGENT, "profile", "--format", "json", *map(str, options), "--", sys.executable, "train.py"]
    done = subprocess.run(command, cwd=folder, env={**os.environ, **variables}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])["hosts"][0]["cases"][0]


def step_seconds(folder, **variables):
    """With no profiler. The mean, because `saving_ratio` is a share of all the time."""
    environment = {**os.environ, "LENGTH": "0.7", **variables}
    return float(subprocess.check_output([sys.executable, "train.py"], cwd=folder, env=environment))


def check_verdict(planted, case):
    verdict = case["findings"][0]
    assert verdict["code"] == planted.code, (case["findings"], case["profile"]["shares"])
    if planted.line:
        assert f"train.py:{planted.line} in " in verdict["message"]
    return verdict
