"""What applies to any workload applies to a language model. The server is synthetic, so its speed can be changed."""

import json

import pytest

from tests.support.planted_server import planted_server
from tests.support.programs import CONTROLLER, call, only, write_plan

DECODE = "decode_tokens_per_second"


def as_json(*arguments, status=0, **options):
    return json.loads(call(CONTROLLER, *arguments, "--format", "json", status=status, **options).stdout)


def plan_for(folder, server, more):
    entry = f"workload: llm, model: m, url: '{server.url}', new_tokens: 11, secrets: [KEY], {more}"
    return write_plan(folder, f"benchmarks: [{{{entry}}}]")


def test_sustain_require_and_best(tmp_path, home, monkeypatch):
    monkeypatch.setenv("KEY", "sk-synthetic-key")
    with planted_server(token_seconds=0.02, key="sk-synthetic-key") as server:
        limits = f"require: {{{DECODE}: '>= 1 tok/s', prefill_tokens_per_second: '> 1500'}}"
        plan = plan_for(tmp_path, server, f"prompt_tokens: [10, 10000], sustain: 1s, {limits}")
        cases = as_json("run", plan, status=3)["hosts"][0]["cases"]
    for case in cases:
        assert (case["details"]["stop"], "settled_items_per_second" in case["metrics"]) == ("sustain", True)
        assert len(case["round_metrics"][DECODE]) < len(case["samples"]) or len(case["samples"]) == 1
        assert [limit["is_met"] for limit in case["limits"]] == [True, case["params"]["prompt_tokens"] > 10]
    (row,) = as_json("best", "--by", "prefill_tokens_per_second", "--where", "first_token_seconds < 10s")["rows"]
    assert row["case"] == only(cases, prompt_tokens=10000)["id"]
    assert not [file for file in home.rglob("*") if file.is_file() and b"sk-synthetic-key" in file.read_bytes()]


@pytest.mark.slow
def test_the_gate_catches_a_slower_decode_behind_a_faster_prefill(tmp_path, monkeypatch):
    monkeypatch.setenv("KEY", "unused")
    with planted_server(prefill_seconds=0.6, token_seconds=0.008) as server:
        plan = plan_for(tmp_path, server, "prompt_tokens: 10, budget: 1ms")
        call(CONTROLLER, "run", plan)
        call(CONTROLLER, "baseline", "set", "main")
        server.prefill_seconds, server.token_seconds = 0.01, 0.06
        call(CONTROLLER, "run", plan, "--baseline", "main", status=3)
    (row,) = as_json("compare", "main", "latest", status=3)["rows"]
    verdicts = {metric["name"]: metric["verdict"] for metric in row["metrics"]}
    assert (verdicts[DECODE], verdicts["first_token_seconds"]) == ("worse", "better")
