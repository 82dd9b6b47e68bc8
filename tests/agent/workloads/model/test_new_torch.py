"""The kinds of model that torch 1.11 cannot read. Compiling is in tests/slow."""

import json

import pytest
import torch
import transformers

from edgebench_agent.core.task import Failure, Skip
from edgebench_agent.plan.load import load_plan
from edgebench_agent.workloads.model.torch_flops import count_flops
from tests.support.models import built


class Tagger(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.table, self.layer = torch.nn.Embedding(20, 16), torch.nn.Linear(16, 4)

    def forward(self, words, repeats, *, scale):
        scores = self.layer(self.table(words - 10)) * scale * repeats
        return {"scores": scores, "tags": scores.argmax(-1)}


def test_an_export_brings_its_inputs(tmp_path):
    torch.manual_seed(0)
    batch = torch.export.Dim("batch")
    arguments = (torch.randint(10, 30, (2, 6)), 3), {"scale": torch.ones(4)}
    open_batch = torch.export.export(Tagger(), *arguments, dynamic_shapes=({0: batch}, None, None))
    torch.export.save(open_batch, tmp_path / "open.pt2")
    torch.export.save(torch.export.export(Tagger(), *arguments), tmp_path / "fixed.pt2")
    task, facts = built(tmp_path, "model: open.pt2, batch: 5")
    assert (facts.details["inputs"], task.items, task.flops) == ("words 5x6, scale 4", 5, 2 * 5 * 6 * 16 * 4)
    assert built(tmp_path, "model: fixed.pt2")[0].items == 2
    assert 1e-4 < built(tmp_path, "model: open.pt2, dtype: bf16")[1].metrics["relative_error"] < 0.2
    with pytest.raises(Skip, match="saved for a batch of 2"):
        built(tmp_path, "model: fixed.pt2, batch: 5")


def test_a_transformers_folder_of_images_needs_no_plan(tmp_path):
    config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8], depths=[1])
    transformers.ResNetForImageClassification(config).save_pretrained(tmp_path / "net")
    (tmp_path / "net/preprocessor_config.json").write_text(json.dumps({"size": {"shortest_edge": 32}}))
    assert [case.id for case in load_plan(f"{tmp_path}/net/").cases] == ["model[model=net,runtime=torch]"]
    facts = built(tmp_path, "model: net, batch: 2, dtype: bf16")[1]
    assert facts.details["inputs"] == "pixel_values 2x3x32x32"
    assert 0 < facts.metrics["relative_error"] < 0.1


def test_a_transformers_folder_of_text_needs_a_length(tmp_path):
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    transformers.BertModel(transformers.BertConfig(vocab_size=50, **sizes)).save_pretrained(tmp_path / "net")
    with pytest.raises(Failure, match=r"'inputs: \{input_ids: 128\}'"):
        built(tmp_path, "model: net")
    with pytest.raises(Failure, match=r"no input 'input_id'. Did you mean 'input_ids'"):
        built(tmp_path, "model: net, inputs: {input_id: 5}")
    task, _ = built(tmp_path, "model: net, inputs: {input_ids: 5}")
    # Six products for each word and one for the pooler, and the two of attention.
    assert task.flops == 2 * (8 * 8 * (6 * 5 + 1) + 2 * 5 * 5 * 8)


def test_products_that_the_counter_cannot_see_give_no_count():
    recurrent, plain = torch.nn.LSTM(4, 4), torch.nn.Linear(4, 4)
    with torch.no_grad():
        counted = count_flops(lambda: plain(recurrent(torch.ones(3, 1, 4))[0]))
    assert counted in (None, 2 * 3 * (8 * 16 + 16))
