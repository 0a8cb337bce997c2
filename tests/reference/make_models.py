"""Makes the tiny seeded models of tests/fixtures/models, and what transformers computes from them.

NAME/ is a Hugging Face folder and NAME.gguf the same weights. NAME.json holds a `prompt`, its
`prompt_tokens`, the 64 `greedy_tokens` that follow with their `greedy_text`, and the `positions`
of the prompt whose f32 logits are the rows of NAME.logits. Arguments name the models to
make; without any, all are made.
"""

import itertools
import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import gguf_models
import numpy as np
import torch
from gguf import GGMLQuantizationType as Type
from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, trainers
from transformers import AutoConfig, AutoModelForCausalLM, DynamicCache, Gemma3Config

FOLDER = Path(__file__).resolve().parent.parent / "fixtures" / "models"
END = "<|endoftext|>"
TOKENIZER_SIZE = 331
CONTEXT = 384
PROMPT_TOKENS = 301
NEW_TOKENS = 64
POSITIONS = [0, 1, 2, 15, 16, 31, 32, 63, 64, 127, 128, 200, 255, 256, 257, PROMPT_TOKENS - 1]
QWEN_PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
TEXT = (
    "The weaver sets the warp on the loom, and the shuttle carries the weft from one side to the "
    "other. There are 240 threads in the warp, and it's the order of their lifting that makes the "
    "pattern.\nA plain weave goes over one and under one. A twill goes over two and under one, "
    "and each row starts a thread later than the row before, so that a line runs across the "
    "cloth. When the light is good she weaves 35 rows in an hour, then rests in the café and "
    "counts what is left of the red wool, the green wool and the blue. In the evening she winds "
    "the finished length on the beam, mends the threads that broke, and writes the next pattern "
    "on a card, so that in the morning her hands know where to begin."
)


@dataclass(frozen=True)
class Recipe:
    name: str
    architecture: str
    storage: Type
    settings: dict[str, Any]
    variety: int = NEW_TOKENS // 3  # the least number of different greedy tokens
    with_vision: bool = False  # and so as a folder only


def shape(width: int, heads: int, kv_heads: int, hidden: int, **others: Any) -> dict[str, Any]:
    return {
        "hidden_size": width,
        "num_attention_heads": heads,
        "num_key_value_heads": kv_heads,
        "intermediate_size": hidden,
        "rms_norm_eps": 1e-3,  # large, so that a default in its place shows
        **others,
    }


UNTIED = {"tie_word_embeddings": False}
PADDED = {"vocab_size": TOKENIZER_SIZE + 8}
WIDE = shape(256, 4, 1, 64, num_hidden_layers=1)
SMALL = shape(32, 4, 2, 32, head_dim=16)
GEMMA = SMALL | {"query_pre_attn_scalar": 16, "final_logit_softcapping": 6.0}
GEMMA2 = GEMMA | {"sliding_window": 21, "attn_logit_softcapping": 4.0}
GEMMA3 = GEMMA | {
    "num_hidden_layers": 6,
    "sliding_window": 40,
    "rope_theta": 1e5,
    "rope_local_base_freq": 500.0,
    "rope_scaling": {"rope_type": "linear", "factor": 8.0},
}
GEMMA3_VISION = GEMMA3 | {
    "num_hidden_layers": 2,
    "layer_types": ["full_attention", "sliding_attention"],
    "query_pre_attn_scalar": 9,
}
PHI3 = shape(64, 4, 2, 32, pad_token_id=0, **UNTIED)
LONGROPE = {
    "max_position_embeddings": 4 * CONTEXT,
    "original_max_position_embeddings": CONTEXT,
    "partial_rotary_factor": 0.75,
    "rope_scaling": {
        "type": "longrope",
        "short_factor": [1.0, 1.1, 1.3, 1.6, 2.0, 2.5],
        "long_factor": [1.0, 2.0, 3.0, 4.0, 5.0, 6.0],
    },
}
ORIGINAL = {"factor": 4.0, "original_max_position_embeddings": CONTEXT // 4}
LLAMA3 = ORIGINAL | {"rope_type": "llama3", "low_freq_factor": 1.0, "high_freq_factor": 6.0}
YARN = ORIGINAL | {"rope_type": "yarn", "beta_fast": 4.0}
BLOOM = {"hidden_size": 48, "n_head": 6, "layer_norm_epsilon": 1e-3, "seq_length": CONTEXT}
RECIPES = [
    Recipe("gpt2", "gpt2", Type.F16, {"n_embd": 64, "n_head": 2, "n_ctx": CONTEXT}),
    Recipe("llama", "llama", Type.BF16, shape(96, 4, 2, 64, rope_theta=1e5, **UNTIED)),
    Recipe("qwen2", "qwen2", Type.F32, shape(64, 4, 1, 96, rope_theta=1e6, **PADDED)),
    Recipe("qwen3", "qwen3", Type.BF16, shape(64, 4, 2, 96, head_dim=64, rope_theta=5e3, **PADDED)),
    Recipe("llama-q8_0", "llama", Type.Q8_0, WIDE),
    Recipe("llama-q4_0", "llama", Type.Q4_0, WIDE | UNTIED),
    Recipe("llama3", "llama", Type.BF16, SMALL | {"rope_scaling": LLAMA3}),
    Recipe("qwen3-yarn", "qwen3", Type.BF16, SMALL | {"rope_scaling": YARN}),
    Recipe("mistral", "mistral", Type.BF16, SMALL | {"sliding_window": 37}),
    Recipe("gemma2", "gemma2", Type.BF16, GEMMA2),
    Recipe("gemma3", "gemma3_text", Type.BF16, GEMMA3, variety=2),
    Recipe("gemma3-vision", "gemma3_text", Type.BF16, GEMMA3_VISION, variety=2, with_vision=True),
    Recipe("phi3", "phi3", Type.BF16, PHI3 | {"sliding_window": 270}),
    Recipe("phi3-longrope", "phi3", Type.BF16, PHI3 | LONGROPE),
    Recipe("bloom", "bloom", Type.F16, BLOOM, variety=2),
]
TORCH_TYPES = {Type.F32: torch.float32, Type.F16: torch.float16, Type.BF16: torch.bfloat16}


def train_tokenizer(architecture: str) -> Tokenizer:
    """A byte-level BPE that splits text as the real models of the architecture do."""
    tokenizer = Tokenizer(models.BPE())
    qwen = architecture.startswith("qwen")
    splitter = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=not qwen)
    if qwen:
        tokenizer.normalizer = normalizers.NFC()
        words = pre_tokenizers.Split(Regex(QWEN_PATTERN), "isolated")
        splitter = pre_tokenizers.Sequence([words, splitter])
    elif architecture == "llama":
        digits = pre_tokenizers.Digits(individual_digits=True)
        splitter = pre_tokenizers.Sequence([digits, splitter])
    tokenizer.pre_tokenizer = splitter
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=TOKENIZER_SIZE,
        special_tokens=[END],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator([TEXT], trainer)
    return tokenizer


def random_values(random: np.random.Generator, name: str, size: tuple[int, ...]) -> Any:
    """Sized so that attention is sharp and the layers outweigh the embedding."""
    noise = random.standard_normal(size, dtype=np.float32)
    if name.endswith(".bias"):
        return 0.2 * noise
    if len(size) == 1:
        return (1.4 if "q_norm" in name or "k_norm" in name else 1.0) + 0.2 * noise
    inputs = size[0] if ".c_" in name else size[1]
    return noise * np.float32(1.5 / inputs**0.5)


def for_gemma(name: str, values: Any) -> Any:
    """Gains are stored less 1. The embedding, which Gemma scales up, must not drown the layers."""
    values = values * np.float32({"token_embd.weight": 0.25, "output_norm.weight": 4}.get(name, 1))
    return values - 1 if values.ndim == 1 else values


def random_q6_k(random: np.random.Generator, rows: int) -> Any:
    """One block a row. Any bytes are valid but the last two, which are its f16 scale."""
    blocks = random.integers(0, 256, (rows, gguf.GGML_QUANT_SIZES[Type.Q6_K][1]), dtype=np.uint8)
    blocks[:, -2:] = random.uniform(4e-5, 9e-5, (rows, 1)).astype("<f2").view(np.uint8)
    return blocks


def make_model(recipe: Recipe, seed: int) -> tuple[Any, dict[str, gguf_models.Stored]]:
    """An f32 model that holds exactly what the stored GGUF tensors, also returned, decode to."""
    defaults = {
        "vocab_size": TOKENIZER_SIZE,
        "max_position_embeddings": CONTEXT,
        "num_hidden_layers": 2,
        "tie_word_embeddings": True,
        "bos_token_id": 0,
        "eos_token_id": 0,
    }
    config = AutoConfig.for_model(recipe.architecture, **(defaults | recipe.settings))
    model = AutoModelForCausalLM.from_config(config, attn_implementation="eager").eval()
    random = np.random.default_rng(seed)
    tensors: dict[str, gguf_models.Stored] = {}
    for source_name, parameter in model.named_parameters():
        name = gguf_models.tensor_name(config, source_name)
        values = random_values(random, source_name, tuple(parameter.shape))
        if recipe.architecture.startswith("gemma"):
            values = for_gemma(name, values)
        if recipe.storage == Type.Q4_0 and name == "output.weight":
            tensors[name] = (random_q6_k(random, len(values)), Type.Q6_K)
            values = gguf.dequantize(*tensors[name])
        else:
            is_matrix = values.ndim == 2 and name != "position_embd.weight"
            kind = recipe.storage if is_matrix else Type.F32
            tensors[name] = (gguf.quantize(gguf_models.arrange(config, name, values), kind), kind)
            rounding = recipe.storage if recipe.storage in TORCH_TYPES else kind
            values = gguf.dequantize(gguf.quantize(values, rounding), rounding)
            if kind == Type.F32:
                tensors[name] = (gguf_models.arrange(config, name, values), kind)
        parameter.copy_(torch.from_numpy(values.copy()))
    return model, tensors


def telling_continuation(model: Any, prompt: list[int], variety: int) -> list[int] | None:
    """The greedy tokens, unless they are dull, end early, or hang on a near tie."""
    tokens: list[int] = []
    cache = DynamicCache()
    for _ in range(NEW_TOKENS):
        unread = torch.tensor([tokens[-1:] or prompt])
        best = model(unread, past_key_values=cache, use_cache=True).logits[0, -1].topk(2)
        tokens.append(int(best.indices[0]))
        if best.values[0] - best.values[1] < 0.01 or not 0 < tokens[-1] < TOKENIZER_SIZE:
            return None
    return tokens if len(set(tokens)) >= variety else None


def beside_vision(text: Any) -> Any:
    """A multimodal Gemma 3 around the language model `text`."""
    sizes = dict.fromkeys(["hidden_size", "intermediate_size", "image_size", "patch_size"], 4)
    vision = sizes | {"num_hidden_layers": 1, "num_attention_heads": 1, "vision_use_head": False}
    config = Gemma3Config(text.config, vision, mm_tokens_per_image=1, eos_token_id=0)
    torch.manual_seed(0)
    whole = AutoModelForCausalLM.from_config(config)
    whole.model.language_model.load_state_dict(text.model.state_dict())
    return whole


def write_folder(folder: Path, model: Any, tokenizer: Tokenizer, storage: Type) -> None:
    model.to(TORCH_TYPES[storage]).save_pretrained(folder)
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    settings = {"tokenizer_class": "PreTrainedTokenizerFast", "bos_token": END, "eos_token": END}
    (folder / "tokenizer_config.json").write_text(json.dumps(settings, indent=2) + "\n")


def write_fixture(recipe: Recipe) -> None:
    tokenizer = train_tokenizer(recipe.architecture)
    prompt = tokenizer.encode(TEXT).ids[:PROMPT_TOKENS]
    assert tokenizer.encode(tokenizer.decode(prompt)).ids == prompt
    for seed in itertools.count():
        model, tensors = make_model(recipe, seed)
        if greedy := telling_continuation(model, prompt, recipe.variety):
            break
    expected = {
        "prompt": tokenizer.decode(prompt),
        "prompt_tokens": prompt,
        "positions": POSITIONS,
        "greedy_tokens": greedy,
        "greedy_text": tokenizer.decode(greedy),
    }
    base = FOLDER / recipe.name
    base.with_suffix(".json").write_text(json.dumps(expected) + "\n")
    logits = model(torch.tensor([prompt])).logits[0, POSITIONS].numpy()
    logits.astype("<f4").tofile(base.with_suffix(".logits"))
    path = base.with_suffix(".gguf")
    if recipe.with_vision:
        model = beside_vision(model)
    else:
        gguf_models.write(path, model.config, tokenizer.to_str(), tensors, recipe.storage)
    if recipe.name == "mistral":
        path = FOLDER / "split.gguf"
        gguf_models.write(path, model.config, tokenizer.to_str(), tensors, recipe.storage, 8)
    if recipe.storage in TORCH_TYPES:
        write_folder(base, model, tokenizer, recipe.storage)
    print(f"{recipe.name}: seed {seed}, logits spread {logits.std():.2f}")


def main() -> None:
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    FOLDER.mkdir(parents=True, exist_ok=True)
    for recipe in RECIPES:
        if recipe.name in sys.argv[1:] or len(sys.argv) == 1:
            write_fixture(recipe)


if __name__ == "__main__":
    main()
