"""SmolLM2-135M's rates beside llama-bench's, and whether repeating a case raises its prefill rate in any runtime.

With `peer` or `repeats`, it does only that part.
"""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.rounds import rounds_of
from edgebench_agent.timing.statistics import median, median_interval
from tests.support.language_models import LLAMA
from tests.support.model_servers import OLLAMA, running_llama_server, running_ollama
from tests.support.smollm import smollm_folder, smollm_gguf

PROMPT, NEW, PAIRS, REPEATS = 64, 17, 17, 4
TOLERANCE = 0.05
# A cache makes a prefill many times as fast, and the first request is a little slower for other reasons.
MOST_GAIN = 1.5
PHASES = ("prefill", "decode")


@contextlib.contextmanager
def our_rates(**entry: object) -> Iterator[Callable[[], dict[str, float]]]:
    """Gives a function that times one more request."""
    latest: dict = {}
    with rounds_of(0.001, latest, workload="llm", prompt_tokens=PROMPT, device="cpu", **entry) as one_round:

        def rates() -> dict[str, float]:
            seconds, found = one_round(), latest["facts"]["round_metrics"]
            first = latest["warmup"]["samples"][0]
            return {"gain": first / seconds, **{phase: found.get(f"{phase}_tokens_per_second") for phase in PHASES}}

        yield rates


def llama_bench(threads: int) -> dict[str, float]:
    """Its decode test gets the same context and steps: our first token comes from the prefill.

    llama-server turns flash attention on by default and llama-bench does not, which halves its prefill rate here.
    """
    found = {}
    for phase, lengths in zip(PHASES, ((PROMPT, 0, 0), (0, NEW - 1, PROMPT)), strict=True):
        options = zip(("-p", "-n", "-d", "-t", "-r", "-fa"), (*lengths, threads, 1, 1), strict=True)
        command = [
            LLAMA / "llama-bench",
            "-m",
            smollm_gguf(),
            "-o",
            "jsonl",
            *(str(x) for pair in options for x in pair),
        ]
        found[phase] = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["avg_ts"]
    return found


def beside_llama_bench(threads: int) -> bool:
    ours, peer, met = [], [], []
    with our_rates(model=str(smollm_gguf()), new_tokens=NEW, threads=threads) as rates:
        for number in range(PAIRS):
            turns = [lambda: ours.append(rates()), lambda: peer.append(llama_bench(threads))]
            for turn in turns if number % 2 else reversed(turns):
                turn()
    for phase in PHASES:
        ratios = [mine[phase] / theirs[phase] for mine, theirs in zip(ours, peer, strict=True)]
        low, high = median_interval(ratios)
        is_within, is_outside = (
            low >= 1 - TOLERANCE and high <= 1 + TOLERANCE,
            high < 1 - TOLERANCE or low > 1 + TOLERANCE,
        )
        print(
            f"{phase}, threads={threads}: {median([one[phase] for one in ours]):.1f} tokens/s, "
            f"llama-bench {median([one[phase] for one in peer]):.1f}: "
            f"{median(ratios):.3f}× ({low:.3f} to {high:.3f}, {PAIRS} pairs); "
            f"target within {TOLERANCE:.0%}: {'met' if is_within else 'MISSED' if is_outside else 'unresolved'}",
            flush=True,
        )
        met.append(not is_outside)
    return all(met)


def repeats(name: str, **entry: object) -> bool:
    """The case's very first prompt cannot have been in a cache."""
    with our_rates(new_tokens=1, **entry) as rates:
        gain = median([rates()["gain"] for _ in range(REPEATS)])
    is_met = gain <= MOST_GAIN
    print(
        f"{name}: a repeat's prefill is {gain:.2f}× the first's; at most {MOST_GAIN}×: {'met' if is_met else 'MISSED'}"
    )
    return is_met


def naive_gain(url: str, body: dict[str, object]) -> float:
    """Of the same prompt twice, which shows that the server does have a cache."""
    opener, seconds = urllib.request.build_opener(urllib.request.ProxyHandler({})), []
    for _ in range(2):
        began = time.perf_counter()
        opener.open(url, json.dumps({"model": "smol", "prompt": " again" * PROMPT, **body}).encode()).read()
        seconds.append(time.perf_counter() - began)
    return seconds[0] / seconds[1]


def repeats_in_every_runtime() -> bool:
    met = [
        repeats("llama.cpp", model=str(smollm_gguf()), threads=1),
        repeats("transformers", model=str(smollm_folder()), threads=1, dtype="fp32"),
    ]
    with running_llama_server(smollm_gguf()) as url:
        met.append(repeats("openai, on llama-server", model="smol", url=url))
        print(f"  one prompt sent twice: {naive_gain(f'{url}/v1/completions', {'max_tokens': 1}):.0f}×")
    with tempfile.TemporaryDirectory() as folder, running_ollama(Path(folder), smollm_gguf(), "smol") as url:
        met.append(repeats("ollama", model="smol", runtime="ollama", url=url, threads=1))
        options = {"num_predict": 1, "num_thread": 1, "num_ctx": 4096}
        print(f"  one prompt sent twice: {naive_gain(f'{url}/api/generate', {'raw': True, 'options': options}):.0f}×")
    return all(met)


if __name__ == "__main__":
    os.environ["PATH"] = f"{LLAMA}:{OLLAMA}:{os.environ['PATH']}"
    parts = {
        "peer": lambda: beside_llama_bench(1) & beside_llama_bench(os.cpu_count() or 1),
        "repeats": repeats_in_every_runtime,
    }
    results = [parts[name]() for name in sys.argv[1:] or parts]
    sys.exit(not all(results))
