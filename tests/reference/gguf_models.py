"""Writes a transformers model as GGUF, with the names, metadata and row order of llama.cpp."""

import json
from pathlib import Path
from typing import Any, TypeAlias

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Type
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float32]
Stored = tuple[NDArray[Any], Type]

ARCHITECTURES = {name: number for number, name in gguf.MODEL_ARCH_NAMES.items()}
PRE_TOKENIZERS = {"gpt2": "gpt-2", "llama": "smollm", "qwen2": "qwen2", "qwen3": "qwen2"}


def tensor_name(config: Any, source_name: str) -> str:
    names = gguf.get_tensor_name_map(ARCHITECTURES[config.model_type], config.num_hidden_layers)
    name = names.get_name(source_name, try_suffixes=(".weight", ".bias"))
    if name is None:
        raise KeyError(source_name)
    return str(name)


def arrange(config: Any, name: str, values: Floats) -> Floats:
    """GPT-2's matrices turn to [output, input]; Llama's rotated pairs of rows become neighbours."""
    if config.model_type == "gpt2" and name.startswith("blk."):
        return np.ascontiguousarray(values.T)
    if config.model_type == "llama" and (".attn_q." in name or ".attn_k." in name):
        size = config.head_dim
        head, pair, half = np.indices((len(values) // size, size // 2, 2))
        return values[(head * size + half * (size // 2) + pair).ravel()]
    return values


def add_settings(writer: gguf.GGUFWriter, config: Any) -> None:
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_head_count(config.num_attention_heads)
    if config.model_type == "gpt2":
        writer.add_feed_forward_length(4 * config.hidden_size)
        writer.add_layer_norm_eps(config.layer_norm_epsilon)
        return
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_rope_freq_base(config.rope_theta)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    if config.model_type != "qwen2":
        writer.add_key_length(config.head_dim)
        writer.add_value_length(config.head_dim)
    if config.model_type == "llama":
        writer.add_vocab_size(config.vocab_size)
        writer.add_rope_dimension_count(config.head_dim)


def add_tokenizer(writer: gguf.GGUFWriter, config: Any, tokenizer_json: str) -> None:
    model = json.loads(tokenizer_json)["model"]
    tokens = sorted(model["vocab"], key=model["vocab"].get)
    kinds = [gguf.TokenType.NORMAL] * len(tokens)
    kinds[config.eos_token_id] = gguf.TokenType.CONTROL
    padding = range(len(tokens), config.vocab_size)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(PRE_TOKENIZERS[config.model_type])
    writer.add_token_list(tokens + [f"[PAD{token}]" for token in padding])
    writer.add_token_types(kinds + [gguf.TokenType.UNUSED] * len(padding))
    writer.add_token_merges([" ".join(pair) for pair in model["merges"]])
    writer.add_bos_token_id(config.bos_token_id)
    writer.add_eos_token_id(config.eos_token_id)
    writer.add_add_bos_token(False)


def write(
    path: Path, config: Any, tokenizer_json: str, tensors: dict[str, Stored], main_type: Type
) -> None:
    writer = gguf.GGUFWriter(path, config.model_type)
    writer.add_type("model")
    writer.add_name(f"Tiny {path.stem}")
    add_settings(writer, config)
    file_type = "ALL_F32" if main_type == Type.F32 else f"MOSTLY_{main_type.name}"
    writer.add_file_type(gguf.LlamaFileType[file_type])
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    add_tokenizer(writer, config, tokenizer_json)
    for name, (data, kind) in tensors.items():
        writer.add_tensor(name, data, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
