"""Sizes, prompts and damaged files. The headers here are synthetic."""

import struct

import pytest
from hypothesis import given
from hypothesis import strategies as some

from edgebench_agent.core.task import Failure
from edgebench_agent.runtimes.language.gguf import read_header
from edgebench_agent.runtimes.language.prompts import exact_tokens
from edgebench_agent.runtimes.language.sizes import gguf_sizes

KEYS = {"block_count": 2, "embedding_length": 4096, "attention.head_count": 32, "attention.head_count_kv": 8}
TENSORS = {"token_embd.weight": 500, "blk.0.attn_k.weight": 10, "blk.1.attn_k.weight": 10}


def sizes(keys=None, tensors=None):
    metadata = {f"x.{name}": value for name, value in {**KEYS, **(keys or {})}.items()}
    return gguf_sizes({"general.architecture": "x", **metadata}, {**TENSORS, **(tensors or {})})


@pytest.mark.parametrize(
    ("keys", "tensors", "read"),
    [
        ({}, {}, 520),
        ({}, {"output.weight": 700}, 720),
        (
            {"expert_count": 8, "expert_used_count": 2},
            {"blk.0.ffn_up_exps.weight": 800, "blk.0.ffn_up_shexp.weight": 5},
            725,
        ),
        ({}, {"v.blk.0.attn_k.weight": 900, "per_layer_token_embd.weight": 900}, 520),
    ],
    ids=["tied", "untied", "experts", "unread"],
)
def test_the_weights_that_a_token_reads(keys, tensors, read):
    assert sizes(keys, tensors).read_bytes == read


@pytest.mark.parametrize(
    ("keys", "tensors", "values"),
    [
        ({}, {}, 1000 * 2 * 2 * 8 * 128),
        ({"attention.key_length": 256, "attention.value_length": 256}, {}, 1000 * 2 * 2 * 8 * 256),
        ({"attention.head_count_kv": [8, 0]}, {}, 1000 * 2 * 8 * 128),
        ({}, {"blk.1.ssm_a": 1}, 1000 * 2 * 8 * 128),
        ({"attention.sliding_window": 100}, {}, 100 * 2 * 2 * 8 * 128),
        ({"attention.kv_lora_rank": 512, "rope.dimension_count": 64}, {}, 1000 * 2 * 576),
    ],
    ids=["grouped", "wide heads", "by layer", "hybrid", "window", "latent"],
)
def test_the_kv_cache_of_a_thousand_tokens(keys, tensors, values):
    assert sizes(keys, tensors).cache_bytes(1000) == 2 * values


def test_a_model_that_is_not_understood_has_no_sizes():
    assert sizes({"attention.head_count": None}) is None
    assert gguf_sizes({"general.architecture": "x", "x.block_count": 2}, {}) is None


@given(some.integers(1, 300), some.integers(1, 5))
def test_a_prompt_has_exactly_its_length_and_keeps_its_opening_token(length, characters):
    tokens = exact_tokens(length, lambda text: [-1, *map(ord, text[::characters])])
    assert (len(tokens), tokens[0]) == (length, -1)


def text(words):
    return struct.pack("<Q", len(words)) + words.encode()


KEY = text("general.architecture") + struct.pack("<I", 8) + text("llama")
LIST = text("tokens") + struct.pack("<IIQ", 9, 8, 2) + text("a") + text("b")
TENSOR = text("output.weight") + struct.pack("<IQQIQ", 2, 32, 4, 8, 0)
FILE = (b"GGUF" + struct.pack("<IQQ", 3, 1, 2) + KEY + LIST + TENSOR).ljust(192, b"\0") + bytes(4 * 34)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"", "m.gguf is not a GGUF file"),
        (b"version https://git-lfs.github.com/spec/v1", "not a GGUF file: it begins with b'version https://git-lfs"),
        (b"GGUF" + struct.pack("<IQQ", 7, 0, 0), "has GGUF version 7"),
        (b"GGUF" + struct.pack("<IQQ", 3, 0, 2**60), "is damaged"),
        (FILE[:60], "its header does not end"),
        (FILE[:-100], "is cut short: it lacks 100 B of 328 B"),
    ],
)
def test_a_damaged_file_is_named_with_the_cause(tmp_path, content, said):
    (tmp_path / "m.gguf").write_bytes(content)
    with pytest.raises(Failure, match=said):
        read_header(tmp_path / "m.gguf")


@given(position=some.integers(0, 191), byte=some.integers(0, 255))
def test_no_changed_byte_gives_another_kind_of_error(tmp_path, position, byte):
    (tmp_path / "m.gguf").write_bytes(FILE[:position] + bytes([byte]) + FILE[position + 1 :])
    try:
        outcome = len(read_header(tmp_path / "m.gguf").tensor_bytes) <= 1
    except Failure as error:
        outcome = str(error).startswith("m.gguf ")
    assert outcome
