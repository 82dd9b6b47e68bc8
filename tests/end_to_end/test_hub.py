"""`hf:` names, with the real client and a hub on loopback."""

import pytest

from tests.support.hub import hub
from tests.support.programs import AGENT, call, run_plan, write_plan

REPOSITORIES = {
    "owner/folder": {
        "config.json": b"{}",
        "model.safetensors": b"weights",
        "pytorch_model.bin": b"old",
        "a/b.json": b"",
    },
    "owner/several": {"small.gguf": b"1", "large.gguf": b"2"},
}
PLAN = "benchmarks: [{workload: command, run: '%s', files: ['%s'], budget: 10ms}]"


def test_one_format_is_fetched_once_and_then_serves_without_the_hub(tmp_path):
    plan = PLAN % (f"cat hf/owner/folder/* > {tmp_path}/seen", "hf:owner/folder")
    with hub(REPOSITORIES, tmp_path / "cache") as (env, downloads):
        run_plan(tmp_path, plan, env=env)
        call(AGENT, "run", tmp_path / "plan.yaml", "--dry-run", env=env)
    assert sorted(downloads) == ["config.json", "model.safetensors"]
    (tmp_path / "seen").unlink()
    run_plan(tmp_path, plan, env={**env, "HF_HUB_OFFLINE": "1"})
    assert (tmp_path / "seen").read_text() == "{}weights"


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("hf:owner/several", "several models: large.gguf, small.gguf. Name one, like hf:owner/several/large.gguf."),
        ("hf:owner/several/smal.gguf", "has no 'smal.gguf'. Did you mean 'small.gguf'?"),
        ("hf:owner/absent", "hf:owner/absent could not be fetched ("),
        ("hf:a b", "'hf:a b' is not a model's name. Write it like hf:microsoft/resnet-50."),
    ],
)
def test_a_name_that_gives_no_model_is_explained(tmp_path, name, said):
    with hub(REPOSITORIES, tmp_path / "cache") as (env, downloads):
        refusal = call(AGENT, "run", write_plan(tmp_path, PLAN % ("true", name)), status=2, env=env).stderr
    assert "plan.yaml:1: " in refusal
    assert said in " ".join(refusal.split())
    assert not downloads
