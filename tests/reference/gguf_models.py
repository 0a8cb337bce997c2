"""Writes a transformers model as GGUF, with the names, metadata and row order of llama.cpp."""

import json
import math
from pathlib import Path
from typing import Any, TypeAlias

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Type
from numpy.typing import NDArray
from transformers.modeling_rope_utils import ROPE_INIT_FUNCTIONS

Floats: TypeAlias = NDArray[np.float32]
Stored = tuple[NDArray[Any], Type]

ARCHITECTURES = {name: number for number, name in gguf.MODEL_ARCH_NAMES.items()}
PRE_TOKENIZERS = {"llama": "smollm", "qwen2": "qwen2", "qwen3": "qwen2"}
RENAMED = {"mistral": "llama", "gemma3_text": "gemma3"}


def architecture(config: Any) -> str:
    return RENAMED.get(config.model_type, str(config.model_type))


def tensor_name(config: Any, source_name: str) -> str:
    names = gguf.get_tensor_name_map(ARCHITECTURES[architecture(config)], config.num_hidden_layers)
    if config.model_type == "bloom":
        source_name = source_name.removeprefix("transformer.")
    name = names.get_name(source_name, try_suffixes=(".weight", ".bias"))
    if name is None:
        raise KeyError(source_name)
    return str(name)


def arrange(config: Any, name: str, values: Floats) -> Floats:
    """GPT-2's matrices turn to [output, input]; Llama's rotated pairs of rows become neighbours;
    BLOOM's queries, keys and values are gathered from their heads; Gemma's gains get their 1."""
    if config.model_type == "bloom" and ".attn_qkv." in name:
        by_head = values.reshape(config.n_head, 3, -1)
        return by_head.swapaxes(0, 1).reshape(values.shape)
    if config.model_type.startswith("gemma") and name.endswith("norm.weight"):
        return values + np.float32(1)
    if config.model_type == "gpt2" and name.startswith("blk."):
        return np.ascontiguousarray(values.T)
    if architecture(config) == "llama" and (".attn_q." in name or ".attn_k." in name):
        size = config.head_dim
        head, pair, half = np.indices((len(values) // size, size // 2, 2))
        return values[(head * size + half * (size // 2) + pair).ravel()]
    return values


def add_rope_scaling(writer: gguf.GGUFWriter, config: Any) -> None:
    scaling = config.rope_scaling
    kind = scaling.get("rope_type", scaling.get("type"))
    if kind in ("linear", "yarn"):
        writer.add_rope_scaling_type(gguf.RopeScalingType(kind))
        writer.add_rope_scaling_factor(scaling["factor"])
    if kind == "yarn":
        writer.add_rope_scaling_orig_ctx_len(scaling["original_max_position_embeddings"])
        writer.add_rope_scaling_yarn_beta_fast(scaling["beta_fast"])
    if kind == "llama3":
        plain, scaled = (ROPE_INIT_FUNCTIONS[name](config, "cpu")[0] for name in ("default", kind))
        writer.add_tensor("rope_freqs.weight", (plain / scaled).numpy())
    if kind == "longrope":
        original = config.original_max_position_embeddings
        writer.add_rope_scaling_orig_ctx_len(original)
        ratio = config.max_position_embeddings / original
        writer.add_rope_scaling_attn_factors(math.sqrt(1 + math.log(ratio, original)))
        for length in ("long", "short"):
            factors = np.array(scaling[f"{length}_factor"], dtype=np.float32)
            writer.add_tensor(f"rope_factors_{length}.weight", factors)


def add_attention(writer: gguf.GGUFWriter, config: Any) -> None:
    """llama.cpp's converter leaves out Mistral's window, and Gemma 2's base."""
    if getattr(config, "sliding_window", None):
        writer.add_sliding_window(config.sliding_window)
    if getattr(config, "attn_logit_softcapping", None):
        writer.add_attn_logit_softcapping(config.attn_logit_softcapping)
    if getattr(config, "final_logit_softcapping", None):
        writer.add_final_logit_softcapping(config.final_logit_softcapping)
    if config.model_type == "gemma3_text":
        writer.add_rope_freq_base_swa(config.rope_local_base_freq)
    if getattr(config, "rope_scaling", None):
        add_rope_scaling(writer, config)


def add_settings(writer: gguf.GGUFWriter, config: Any) -> None:
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_head_count(config.num_attention_heads)
    if config.model_type in ("gpt2", "bloom"):
        writer.add_feed_forward_length(4 * config.hidden_size)
        writer.add_layer_norm_eps(config.layer_norm_epsilon)
        return
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_rope_freq_base(config.rope_theta)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    add_attention(writer, config)
    if config.model_type == "phi3":
        size = config.hidden_size // config.num_attention_heads
        writer.add_rope_dimension_count(int(size * config.partial_rotary_factor))
    elif config.model_type != "qwen2":
        writer.add_key_length(config.head_dim)
        writer.add_value_length(config.head_dim)
    if architecture(config) == "llama":
        writer.add_vocab_size(config.vocab_size)
        writer.add_rope_dimension_count(config.head_dim)


def add_tokenizer(writer: gguf.GGUFWriter, config: Any, tokenizer_json: str) -> None:
    model = json.loads(tokenizer_json)["model"]
    tokens = sorted(model["vocab"], key=model["vocab"].get)
    kinds = [gguf.TokenType.NORMAL] * len(tokens)
    kinds[config.eos_token_id] = gguf.TokenType.CONTROL
    padding = range(len(tokens), config.vocab_size)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(PRE_TOKENIZERS.get(config.model_type, "gpt-2"))
    writer.add_token_list(tokens + [f"[PAD{token}]" for token in padding])
    writer.add_token_types(kinds + [gguf.TokenType.UNUSED] * len(padding))
    writer.add_token_merges([" ".join(pair) for pair in model["merges"]])
    writer.add_bos_token_id(config.bos_token_id)
    writer.add_eos_token_id(config.eos_token_id)
    writer.add_add_bos_token(False)


def write(
    path: Path,
    config: Any,
    tokenizer_json: str,
    tensors: dict[str, Stored],
    main_type: Type,
    tensors_per_file: int = 0,
) -> None:
    writer = gguf.GGUFWriter(path, architecture(config), split_max_tensors=tensors_per_file)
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
