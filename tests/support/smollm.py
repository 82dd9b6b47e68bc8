"""SmolLM2-135M-Instruct, from the hub and as a GGUF file."""

import json
import subprocess
from pathlib import Path

import gguf
from huggingface_hub import snapshot_download
from safetensors.torch import load_file

from tests.support.language_models import LLAMA, finish_gguf, start_gguf
from tests.support.programs import SERVICES

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"


def smollm_folder():
    return Path(snapshot_download(NAME, allow_patterns=["*.json", "model.safetensors"], ignore_patterns="*/*"))


def smollm_gguf():
    """In Q8_0. It is converted once, and kept with the services."""
    quantized = SERVICES / "models/smol-q8_0.gguf"
    if not quantized.exists():
        quantized.parent.mkdir(exist_ok=True)
        whole, draft = quantized.with_name("f16.gguf"), quantized.with_name("draft.gguf")
        _convert(smollm_folder(), whole)
        subprocess.run([LLAMA / "llama-quantize", whole, draft, "Q8_0"], check=True, capture_output=True)
        whole.unlink()
        draft.rename(quantized)
    return quantized


def _convert(folder, path):
    config, tokenizer = (json.loads((folder / f"{name}.json").read_text()) for name in ("config", "tokenizer"))
    layers, heads = (
        config["num_hidden_layers"],
        {"q": config["num_attention_heads"], "k": config["num_key_value_heads"]},
    )
    widths = config["hidden_size"], config["intermediate_size"]
    writer = start_gguf(path, layers, *widths, *heads.values(), config["max_position_embeddings"])
    writer.add_rope_freq_base(config["rope_theta"])
    numbers, special = tokenizer["model"]["vocab"], {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(numbers, key=numbers.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    writer.add_token_merges(
        [pair if isinstance(pair, str) else " ".join(pair) for pair in tokenizer["model"]["merges"]]
    )
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, layers)
    for name, weights in load_file(folder / "model.safetensors").items():
        if count := heads.get(name.split(".")[-2].replace("_proj", "")):
            # transformers keeps the two halves of each head's rotation apart, and llama.cpp interleaves them.
            weights = weights.unflatten(0, (count, 2, -1)).transpose(1, 2).flatten(0, 2)
        stored = weights.half() if weights.dim() == 2 else weights.float()
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), stored.numpy())
    finish_gguf(writer)
