"""Tiny language models with random weights, in the formats that the real runtimes load."""

import string

import gguf
import numpy

from tests.support.programs import SERVICES

LLAMA = SERVICES / "llama/bin"
WIDTH, HEADS, KV_HEADS, FEED_FORWARD, CONTEXT = 64, 4, 2, 128, 2048


def start_gguf(path, layers, width, feed_forward, heads, kv_heads, context, **options):
    writer = gguf.GGUFWriter(path, "llama", **options)
    writer.add_block_count(layers)
    writer.add_context_length(context)
    writer.add_embedding_length(width)
    writer.add_feed_forward_length(feed_forward)
    writer.add_head_count(heads)
    writer.add_head_count_kv(kv_heads)
    writer.add_layer_norm_rms_eps(1e-5)
    return writer


def finish_gguf(writer):
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def tiny_gguf(path, layers=2, **options):
    """Its tokens are single ASCII characters."""
    writer = start_gguf(path, layers, WIDTH, FEED_FORWARD, HEADS, KV_HEADS, CONTEXT, **options)
    # Byte-level tokenizers spell a space and a line break so.
    tokens = ["<|endoftext|>", *string.ascii_letters, *string.digits, *string.punctuation, "Ġ", "Ċ", "ĠĠ"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL] + [gguf.TokenType.NORMAL] * (len(tokens) - 1))
    writer.add_token_merges(["Ġ Ġ"])
    writer.add_bos_token_id(0)
    writer.add_eos_token_id(0)
    kv_width = WIDTH // HEADS * KV_HEADS
    block = {
        **dict.fromkeys(("attn_norm", "ffn_norm"), (WIDTH,)),
        **dict.fromkeys(("attn_q", "attn_output"), (WIDTH, WIDTH)),
        **dict.fromkeys(("attn_k", "attn_v"), (kv_width, WIDTH)),
        **dict.fromkeys(("ffn_gate", "ffn_up"), (FEED_FORWARD, WIDTH)),
        "ffn_down": (WIDTH, FEED_FORWARD),
    }
    shapes = {**dict.fromkeys(("token_embd", "output"), (len(tokens), WIDTH)), "output_norm": (WIDTH,)}
    shapes.update({f"blk.{layer}.{name}": shape for layer in range(layers) for name, shape in block.items()})
    random = numpy.random.default_rng(0)
    for name, shape in shapes.items():
        writer.add_tensor(f"{name}.weight", random.normal(scale=0.1, size=shape).astype("float32"))
    finish_gguf(writer)
    return path


def llama_server_shim(folder, listed="", says=""):
    """The real server, which notes its pid in `servers`. It can list a synthetic GPU, and add to its log."""
    program = folder / "bin/llama-server"
    program.parent.mkdir(exist_ok=True)
    program.write_text(
        f"""#!/bin/bash
        [ "$1" = --list-devices ] && echo '  {listed}'
        if [ $# -gt 1 ]; then
          echo $$ >> {folder}/servers; echo "$@" >> {folder}/arguments; echo '{says}'
        fi
        exec {LLAMA}/llama-server "${{@/CUDA0/none}}"
        """
    )
    program.chmod(0o755)
    return program.parent
