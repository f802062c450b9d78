"""Usage: to_gguf.py CHECKPOINT_FOLDER OUTPUT

Converts a SmolLM2 checkpoint for llama.cpp, whose own converter needs PyTorch.
"""

import json
import struct
import sys
from pathlib import Path

import gguf
import numpy as np


def describe_network(writer, config):
    for add, key in (
        (writer.add_context_length, "max_position_embeddings"),
        (writer.add_embedding_length, "hidden_size"),
        (writer.add_block_count, "num_hidden_layers"),
        (writer.add_feed_forward_length, "intermediate_size"),
        (writer.add_head_count, "num_attention_heads"),
        (writer.add_head_count_kv, "num_key_value_heads"),
        (writer.add_layer_norm_rms_eps, "rms_norm_eps"),
        (writer.add_rope_freq_base, "rope_theta"),
    ):
        add(config[key])


def describe_tokenizer(writer, folder):
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    by_id = {number: token for token, number in tokenizer["model"]["vocab"].items()}
    kinds = [gguf.TokenType.NORMAL] * len(by_id)
    for added in tokenizer["added_tokens"]:
        if added["special"]:
            kinds[added["id"]] = gguf.TokenType.CONTROL
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([by_id[number] for number in range(len(by_id))])
    writer.add_token_types(kinds)
    # Merges, special token ids and the chat template.
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer, quiet=True)
    writer.add_add_bos_token(False)


def read_tensors(path):
    """A safetensors file is the length of a JSON header, that header, and then the data."""
    with path.open("rb") as file:
        (header_size,) = struct.unpack("<Q", file.read(8))
        header = json.loads(file.read(header_size))
        for name, layout in header.items():
            if name == "__metadata__":
                continue
            if layout["dtype"] != "BF16":
                sys.exit(f"{path}: {name} is {layout['dtype']}, and only BF16 is supported")
            first, last = layout["data_offsets"]
            file.seek(8 + header_size + first)
            rows = np.frombuffer(file.read(last - first), np.uint8).reshape(*layout["shape"][:-1], -1)
            yield name, gguf.dequantize(rows, gguf.GGMLQuantizationType.BF16)


def interleave_halves(weights, head_size):
    """Rotary embeddings pair row i with row i + head_size / 2 in the checkpoint, and neighbours in llama.cpp."""
    head, row = np.divmod(np.arange(len(weights)), head_size)
    return weights[head * head_size + row // 2 + row % 2 * (head_size // 2)]


def convert(folder, output):
    config = json.loads((folder / "config.json").read_bytes())
    writer = gguf.GGUFWriter(output, "llama")
    describe_network(writer, config)
    describe_tokenizer(writer, folder)
    names = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, weights in read_tensors(folder / "model.safetensors"):
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            weights = interleave_halves(weights, config["hidden_size"] // config["num_attention_heads"])
        target = names.get_name(name.removesuffix(".weight")) + ".weight"
        if weights.ndim == 1:
            writer.add_tensor(target, weights)
        else:
            eight_bit = gguf.GGMLQuantizationType.Q8_0
            writer.add_tensor(target, gguf.quantize(weights, eight_bit), raw_dtype=eight_bit)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    convert(*map(Path, sys.argv[1:]))
