"""Makes tests/fixtures/long_context.json: what the tiny models compute under each cache policy.

A case has a `model`, its `options`, and `tokens` of which the first `prompt` are the prompt. It
gives the first logits at some `positions`, and the positions `held` at the end by each KV head of
each layer. SnapKV's and PyramidKV's come from kvpress, which asks for an older transformers than
it needs here: `pip install --no-deps kvpress==0.2.10 cachetools`. The others follow their papers.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gguf
import kvpress
import torch
from torch import Tensor
from transformers import AttentionInterface, AutoModelForCausalLM
from transformers.models.llama.modeling_llama import repeat_kv, rotate_half

FIXTURES = Path(__file__).resolve().parent.parent / "fixtures"
LOGITS = 12
PROMPT = 300
ANSWER = 40
LONG = 900  # the models were made for 384
Case = dict[str, Any]


def load(name: str, attention: str = "eager") -> Any:
    folder = FIXTURES / "models" / name
    return AutoModelForCausalLM.from_pretrained(
        folder, torch_dtype=torch.float32, attn_implementation=attention
    ).eval()


def token_ids(count: int) -> Tensor:
    """As tests/decode/test_policy_reference.c makes them."""
    index = torch.arange(count)
    return ((index * index * 7 + index * 13 + index // 5) % 331)[None]


def case(name: str, options: dict[str, Any], logits: Tensor, held: Any = None) -> Case:
    count = len(logits)
    positions = sorted({*range(0, count, 37), PROMPT - 1, PROMPT, count - 1})
    rows = [[round(value, 5) for value in logits[i, :LOGITS].tolist()] for i in positions]
    made = {"model": name, "options": {"kv_type": "f32"} | options, "tokens": count}
    return made | {"prompt": PROMPT, "positions": positions, "logits": rows, "held": held}


def attention_modules(model: Any) -> list[Any]:
    return [it for it in model.modules() if type(it).__name__.endswith("Attention")]


def causal(count: int) -> Tensor:
    return torch.ones(count, count).tril().bool()


def at_distances(name: str, distance: Tensor, visible: Tensor, reach: Tensor) -> Tensor:
    """Logits where keys stay unrotated, and each query is turned by its distance to each key. A
    sliding window is measured in `reach`."""

    def attend(module: Any, query: Tensor, key: Tensor, value: Tensor, *_: Any, **more: Any) -> Any:
        key, value = (repeat_kv(it, module.num_key_value_groups)[0] for it in (key, value))
        cosines, sines = (it[0] for it in rotary(value, torch.arange(len(distance))[None]))
        seen = visible & (reach < (more.get("sliding_window") or len(distance)))
        rows = []
        for i, own in enumerate(query[0].unbind(1)):
            apart = distance[i].clamp(min=0)
            turned = own[:, None] * cosines[apart] + rotate_half(own)[:, None] * sines[apart]
            scores = ((turned * key).sum(-1) * more["scaling"]).masked_fill(~seen[i], -torch.inf)
            rows.append(torch.einsum("hk,hkd->hd", scores.softmax(-1), value))
        return torch.stack(rows)[None], None

    AttentionInterface.register("at_distances", attend)
    model = load(name, "at_distances")
    rotary = model.model.rotary_emb
    ids = token_ids(len(distance))
    logits: Tensor = model(ids, position_ids=torch.zeros_like(ids)).logits[0]
    return logits


def with_biases(model: Any, biases: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
    """Logits and attention weights, where each layer's mask is a bias [KV head, query, key]."""
    weights: list[Tensor] = []
    hooks = []
    for module, bias in zip(attention_modules(model), biases, strict=True):
        mask = bias.repeat_interleave(model.config.num_attention_heads // len(bias), 0)[None]
        hooks += [
            module.register_forward_pre_hook(
                lambda _, args, more, mask=mask: (args, more | {"attention_mask": mask}),
                with_kwargs=True,
            ),
            module.register_forward_hook(lambda _, __, out: weights.append(out[1][0])),
        ]
    logits = model(token_ids(biases[0].shape[1]), output_attentions=True).logits[0]
    for hook in hooks:
        hook.remove()
    return logits, weights


def bias_of(visible: Tensor) -> Tensor:
    return torch.zeros(visible.shape).masked_fill(~visible, -torch.inf)


def slots(count: int, sinks: int, budget: int) -> tuple[Tensor, Tensor]:
    """What each query sees of a cache of sinks and a window, and the distances between slots."""
    index = torch.arange(count)
    visible = causal(count) & ((index < sinks) | (index[:, None] - index < budget - sinks))
    slot = visible.cumsum(1)
    return visible, slot.diagonal()[:, None] - slot


def streaming(name: str, sinks: int, budget: int) -> Case:
    options = {"kv_policy": "streaming", "kv_budget": budget, "kv_sinks": sinks}
    count = PROMPT + ANSWER if name == "gpt2" else LONG
    visible, distance = slots(count, sinks, budget)
    if name not in ("gpt2", "bloom"):
        return case(name, options, at_distances(name, distance, visible, distance))
    model = load(name)
    bias = bias_of(visible)[None]
    if name == "bloom":  # takes back the slope over the entries that are gone
        alibi = model.transformer.build_alibi_tensor(
            torch.ones(1, 2), model.config.n_head, bias.dtype
        )
        index = torch.arange(count)
        bias = bias + alibi[:, :, 1:] * (index[:, None] - index - distance)
    return case(name, options, with_biases(model, [bias] * model.config.num_hidden_layers)[0])


def self_extend(name: str, group: int, window: int) -> Case:
    key = torch.arange(LONG)
    query = key[:, None]
    grouped = query // group - key // group + window - window // group
    distance = torch.where(query - key < window, query - key, grouped)
    options = {"self_extend_group": group, "self_extend_window": window}
    return case(name, options, at_distances(name, distance, causal(LONG), query - key))


def evicting(
    name: str, options: dict[str, Any], stops: range, choose: Callable[[int, int, Tensor], Tensor]
) -> Case:
    """At each stop, `choose` gets the layer, the KV head and the attention [query, held entry]
    summed over its group, and gives the indices of those that stay."""
    model = load(name)
    heads = getattr(model.config, "num_key_value_heads", model.config.num_attention_heads)
    count = PROMPT + ANSWER
    visible = causal(count + 1).repeat(model.config.num_hidden_layers, heads, 1, 1)
    for stop in stops:
        _, weights = with_biases(model, list(bias_of(visible[..., :stop, :stop])))
        for layer, paid in enumerate(weights):
            for head, own in enumerate(paid.unflatten(0, (heads, -1)).sum(1)):
                held = visible[layer, head, stop, :stop].nonzero()[:, 0]
                visible[layer, head, stop:, :stop] = False
                visible[layer, head, stop:, held[choose(layer, head, own[:, held])]] = True
    held = [[row.nonzero()[:, 0].tolist() for row in layer] for layer in visible[:, :, -1, :-1]]
    return case(name, options, with_biases(model, list(bias_of(visible[..., :-1, :-1])))[0], held)


def best_and_last(scores: Tensor, budget: int, recent: int) -> Tensor:
    """`scores` are of the entries before the recent ones. Of equals, the earlier stays."""
    best = scores.argsort(descending=True, stable=True)[: budget - recent]
    return torch.cat([best, torch.arange(recent) + len(scores)])


def h2o(name: str, budget: int, recent: int, interval: int) -> Case:
    options = {"kv_policy": "h2o", "kv_budget": budget, "kv_recent": recent}
    return evicting(
        name,
        options | {"kv_interval": interval},
        range(budget + interval, PROMPT + ANSWER + 1, interval),
        lambda _, __, paid: best_and_last(paid.sum(0)[:-recent], budget, recent),
    )


def repeated_snapkv(name: str, budget: int, window: int, interval: int) -> Case:
    def choose(_: int, __: int, paid: Tensor) -> Tensor:
        if paid.shape[1] <= budget:
            return torch.arange(paid.shape[1])
        pooled = torch.max_pool1d(paid[-window:, :-window].sum(0)[None], 7, 1, 3)[0]
        return best_and_last(pooled, budget, window)

    options = {"kv_policy": "snapkv", "kv_budget": budget, "kv_recent": window}
    options |= {"kv_pooling": "max", "kv_interval": interval}
    return evicting(name, options, range(PROMPT % interval, PROMPT + ANSWER, interval), choose)


def pressed(name: str, options: dict[str, Any], press: Any) -> Case:
    """The press is handed values that hold their own positions."""
    model = load(name)
    inputs = []
    for module in attention_modules(model):
        module.register_forward_pre_hook(lambda _, __, more: inputs.append(more), with_kwargs=True)
    cache = model(token_ids(PROMPT), use_cache=True).past_key_values
    kept = []
    for module, more, (keys, _) in zip(attention_modules(model), inputs, cache, strict=True):
        places = torch.arange(PROMPT)[:, None].expand_as(keys)
        kept.append(press.compress(module, more["hidden_states"], keys, places, None, more)[1][0])
    stops = range(PROMPT, PROMPT + 1)
    return evicting(name, options, stops, lambda layer, head, _: kept[layer][head, :, 0])


def quantised_cache(name: str) -> Case:
    def rounded(values: Tensor) -> Tensor:
        size = values.shape[-1]
        padded = torch.nn.functional.pad(values, (0, -size % 32)).numpy()
        kind = gguf.GGMLQuantizationType.Q8_0
        return torch.from_numpy(gguf.dequantize(gguf.quantize(padded, kind), kind))[..., :size]

    def attend(_: Any, query: Tensor, key: Tensor, value: Tensor, *__: Any, **more: Any) -> Any:
        mixed = torch.nn.functional.scaled_dot_product_attention(
            query,
            rounded(key),
            rounded(value),
            is_causal=True,
            scale=more["scaling"],
            enable_gqa=True,
        )
        return mixed.transpose(1, 2), None

    AttentionInterface.register("q8_0", attend)
    logits = load(name, "q8_0")(token_ids(PROMPT + ANSWER)).logits[0]
    return case(name, {"kv_type": "q8_0"}, logits)


def main() -> None:
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    snapkv = kvpress.SnapKVPress(compression_ratio=0.75, window_size=32, kernel_size=5)
    pyramid = kvpress.PyramidKVPress(compression_ratio=0.75, window_size=8, kernel_size=5, beta=5)
    pyramid_options = {"kv_policy": "pyramidkv", "kv_recent": 8, "kv_min_budget": 15}
    cases = [
        streaming("llama", 4, 100),
        streaming("qwen3", 0, 70),
        streaming("qwen2", 40, 300),
        streaming("mistral", 6, 40),  # its window hides three of the sinks
        streaming("gpt2", 4, 64),
        streaming("bloom", 4, 64),
        h2o("llama", 100, 30, 90),
        h2o("qwen3", 300, 8, 3),
        h2o("gpt2", 48, 24, 1),
        pressed("llama", {"kv_policy": "snapkv", "kv_budget": 75}, snapkv),
        pressed("qwen3", {"kv_policy": "snapkv", "kv_budget": 75}, snapkv),
        pressed("qwen2", pyramid_options | {"kv_budget": 75}, pyramid),
        repeated_snapkv("llama", 50, 10, 35),
        self_extend("llama", 8, 100),
        self_extend("qwen3", 3, 31),
        self_extend("mistral", 4, 20),
        quantised_cache("llama"),
        quantised_cache("qwen3"),
    ]
    lines = ",\n".join(json.dumps(it, separators=(",", ":")) for it in cases)
    (FIXTURES / "long_context.json").write_text(f'{{"cases": [\n{lines}\n]}}\n')


if __name__ == "__main__":
    main()
