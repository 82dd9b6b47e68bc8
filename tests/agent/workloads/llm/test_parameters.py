from pathlib import Path

import pytest

from edgebench_agent.base.errors import InputError
from edgebench_agent.plan.load import load_plan, parse_plan
from edgebench_agent.plan.schedule import schedule

URL = "url: 'http://127.0.0.1:1/v1'"


def plan(entry, folder=Path()):
    return parse_plan(f"benchmarks: [{{workload: llm, {entry}}}]".encode(), folder / "plan.yaml")


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ("model: m, runtime: vllm", "openai needs 'url'"),
        ("model: m.gguf, runtime: transformers", "takes a folder"),
        ("model: m, runtime: llama.cpp", "takes a .gguf file"),
        (f"model: m, {URL}, context: 512", "'context' cannot be set for a server that is already running"),
        ("model: m.gguf, dtype: fp16", "'dtype' cannot be set for llama.cpp"),
        ("model: m, url: 'localhost:8080'", "is not a URL"),
        ("model: m, url: 'http://me:hunter2@localhost'", r"url: this URL holds a password(?!.*hunter2)"),
        (f"model: m, {URL}, secrets: [KEY, OTHER]", "there can be only one"),
        ("model: m.gguf, concurrency: 1000", "at most 256"),
        ("model: absent.gguf", "cannot read absent.gguf"),
    ],
)
def test_a_mistake_is_named_at_its_line(entry, said):
    with pytest.raises(InputError, match=f"plan.yaml:1: .*{said}"):
        plan(entry)


def test_a_url_may_be_pasted_with_its_route():
    (case,) = plan("model: m, url: 'http://127.0.0.1:1/v1/chat/completions/'").cases
    assert (case.params["url"], case.params["runtime"], case.device) == ("http://127.0.0.1:1/v1", "openai", "host")


def test_all_parts_of_a_model_travel_and_one_on_the_device_does_not(tmp_path):
    parts = ["m-00001-of-00002.gguf", "m-00002-of-00002.gguf"]
    for part in parts:
        (tmp_path / part).touch()
    assert list(plan(f"model: [./{parts[0]}, /data/m.gguf]", tmp_path).attachments) == parts


def test_a_folder_that_writes_text_stands_in_for_a_plan(tmp_path):
    (tmp_path / "config.json").write_text('{"architectures": ["LlamaForCausalLM"]}')
    (case,) = load_plan(str(tmp_path)).cases
    assert (case.workload, case.params["runtime"]) == ("llm", "transformers")


def test_cases_share_a_worker_only_if_they_can_share_the_loaded_model():
    cases = plan("model: [/a.gguf, /b.gguf], prompt_tokens: [128, 1024, 8192], new_tokens: [16, 128]").cases
    batches = [[cases[index].params for (index,) in batch.groups] for batch in schedule(dict(enumerate(cases)), {})]
    assert [len(batch) for batch in batches] == [4, 2, 4, 2]
    assert all(len({params["model"] for params in batch}) == 1 for batch in batches)
