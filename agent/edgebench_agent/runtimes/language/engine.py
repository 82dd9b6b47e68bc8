"""What the `llm` workload asks of a runtime. Each has a module `engine`, with `load(settings) -> Engine`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, List

from edgebench_agent.core.case import Details
from edgebench_agent.runtimes.language.sizes import ModelSizes


@dataclass(frozen=True)
class Settings:
    """All that loading depends on."""

    # A file or folder on this device, or a server's name for the model.
    model: Path | str
    device: str
    # Tokens that each request has room for.
    context: int
    concurrency: int
    # How long a server may be silent.
    patience_seconds: float
    # A folder that goes with the run.
    scratch: Path
    url: str | None = None
    key: str | None = None
    dtype: str | None = None
    threads: int | None = None
    gpu_layers: int | None = None
    flags: tuple[str, ...] = ()


@dataclass(frozen=True)
class Chunk:
    """A piece of an answer that holds at least one token."""

    # From sending the request.
    seconds: float
    characters: int
    # Tokens up to and including this chunk, where the runtime says.
    tokens_so_far: int | None = None


@dataclass(frozen=True)
class Answer:
    """What really happened to one request, by the runtime's own counts."""

    chunks: list[Chunk]
    new_tokens: int
    # With those that came from a cache.
    prompt_tokens: int | None
    cached_tokens: int = 0


# Given how many new tokens to ask for, makes some requests at once.
Requests = Callable[[int], List[Answer]]


class Engine(ABC):
    """A loaded model."""

    refuses_long_prompts = False

    def __init__(self) -> None:
        self.details: Details = {}
        self.load_seconds: float | None = None
        self.sizes: ModelSizes | None = None
        # The room that each request really has.
        self.context: int | None = None
        # The share of the model that is on a GPU.
        self.gpu_ratio: float | None = None
        # Of a server that we did not start.
        self.url: str | None = None
        # Or else the process that holds the model, with its children.
        self.process: int | None = None
        # What the model took when it was loaded, for where a process's resident memory does not tell.
        self.loaded_bytes: float | None = None

    @abstractmethod
    def requests(self, prompt_tokens: int, count: int) -> Requests:
        """Prepares them, so that a call does nothing else. No cache may hold its prompts."""

    def peak_bytes(self) -> float | None:
        """Since the last call, by the runtime's own count."""
        return self.loaded_bytes


def at_once(request: Callable[[int], Answer], count: int) -> Requests:
    if count == 1:
        return lambda new_tokens: [request(new_tokens)]

    def send_all(new_tokens: int) -> list[Answer]:
        with ThreadPoolExecutor(count) as pool:
            return list(pool.map(request, [new_tokens] * count))

    return send_all
