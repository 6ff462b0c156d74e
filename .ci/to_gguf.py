"""Fetch a SmolLM2 model from Hugging Face and write it as GGUF: to_gguf.py REPOSITORY FILE"""

import json
import sys
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401 (it teaches numpy the weights' type, bfloat16)
import numpy
from huggingface_hub import snapshot_download
from safetensors.numpy import load_file

SETTINGS = {
    "num_hidden_layers": gguf.GGUFWriter.add_block_count,
    "max_position_embeddings": gguf.GGUFWriter.add_context_length,
    "hidden_size": gguf.GGUFWriter.add_embedding_length,
    "intermediate_size": gguf.GGUFWriter.add_feed_forward_length,
    "num_attention_heads": gguf.GGUFWriter.add_head_count,
    "num_key_value_heads": gguf.GGUFWriter.add_head_count_kv,
    "rms_norm_eps": gguf.GGUFWriter.add_layer_norm_rms_eps,
    "rope_theta": gguf.GGUFWriter.add_rope_freq_base,
}


def write_vocabulary(writer, folder):
    tokens = [text for text, _, _ in gguf.BpeVocab(folder).all_tokens()]
    kinds = [gguf.TokenType.NORMAL] * len(tokens)
    for added in json.loads((folder / "tokenizer.json").read_bytes())["added_tokens"]:
        kinds[added["id"]] = gguf.TokenType.CONTROL
    writer.add_tokenizer_model(gguf.BpeVocab.tokenizer_model)
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


def pair_rows(matrix, head_size):
    """Hugging Face rotates row i of a head with row i + half; llama.cpp, with the next row."""
    order = numpy.arange(head_size).reshape(2, -1).T.ravel()
    return numpy.concatenate(
        [head[order] for head in numpy.split(matrix, len(matrix) // head_size)]
    )


def write_weights(writer, folder, config):
    renamer = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for source, weights in load_file(folder / "model.safetensors").items():
        name = renamer.get_name(source.removesuffix(".weight"))
        if name.endswith(("attn_q", "attn_k")):
            weights = pair_rows(weights, config["hidden_size"] // config["num_attention_heads"])
        writer.add_tensor(f"{name}.weight", weights.astype(numpy.float32))


def main(repository, file):
    wanted = ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]
    folder = Path(snapshot_download(repository, allow_patterns=wanted))
    config = json.loads((folder / "config.json").read_bytes())
    writer = gguf.GGUFWriter(file, config["model_type"])
    for key, add in SETTINGS.items():
        add(writer, config[key])
    write_vocabulary(writer, folder)
    write_weights(writer, folder, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
