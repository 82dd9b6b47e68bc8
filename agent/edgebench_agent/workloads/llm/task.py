"""One iteration is a request, or with `concurrency` several at once, from sending to the last token."""

from __future__ import annotations

from edgebench_agent.base.os import processes
from edgebench_agent.core.case import Params
from edgebench_agent.core.task import Context, Facts, Failure, Task
from edgebench_agent.runtimes.language.engine import Engine
from edgebench_agent.workloads.llm.loading import loaded_model
from edgebench_agent.workloads.llm.tally import Tally


def build(params: Params, context: Context) -> Task:
    loaded = loaded_model(params, context)
    engine, family = loaded.engine, loaded.family
    prompt_tokens, new_tokens, count = params["prompt_tokens"], params["new_tokens"], params["concurrency"]
    _require_context(prompt_tokens, new_tokens, engine)
    requests = engine.requests(prompt_tokens, count)
    tally = Tally(engine.sizes, context.memo)
    faults_before = 0

    def start_round() -> None:
        nonlocal faults_before
        tally.start_round()
        faults_before = processes.major_faults(family)
        loaded.forget_peak()

    def observe() -> Facts:
        facts = tally.end_round(processes.major_faults(family) - faults_before)
        if peak := loaded.peak_bytes():
            facts.round_metrics["peak_memory_bytes"] = peak
        return facts

    return Task(
        lambda: tally.add(requests(new_tokens)),
        items=count * new_tokens,
        check=lambda: loaded.facts(params),
        start_round=start_round,
        observe=observe,
        parts={"prefill": lambda: requests(1)} if new_tokens > 1 and not loaded.is_remote else {},
    )


def _require_context(prompt_tokens: int, new_tokens: int, engine: Engine) -> None:
    """A server refuses a prompt that is too long in its own words, but says nothing when only the answer is."""
    room = engine.context
    if room and prompt_tokens + new_tokens > room and not (engine.refuses_long_prompts and prompt_tokens > room):
        raise Failure(
            f"{prompt_tokens} prompt tokens and {new_tokens} new ones exceed the context of {room}. "
            "Lower them, or raise 'context' if the model was trained for more."
        )
