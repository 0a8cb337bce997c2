"""Writes tests/fixtures/training.json: PyTorch's gradients and losses for the tiny models.

A gradient is kept as its length and a count sketch: each element is added, with a sign, to one of a
few sums. The sketch of a difference is about as long as the difference.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM, AutoTokenizer, get_scheduler

FIXTURES = Path(__file__).resolve().parent.parent / "fixtures"
LENGTHS = [21, 1, 101, 4]
BUCKETS = 8
STEPS = 20
RANK = 5
ALPHA = 7.5
RULE = {"learning_rate": 2e-3, "weight_decay": 0.3, "max_grad_norm": 2.0}
FAMILIES = ["gpt2", "llama", "qwen2", "qwen3"]
OTHERS = ["qwen3-yarn", "mistral", "gemma2", "gemma3", "phi3-longrope", "bloom"]
CASES: list[tuple[str, str | None]] = [
    *((name, None) for name in FAMILIES + OTHERS),
    *((name, "all-linear") for name in ["gpt2", "qwen3", "phi3", "bloom"]),
    *(("llama", part) for part in ["k_proj", "o_proj", "up_proj", "down_proj", "lm_head"]),
]
STEPPED = [*((name, None) for name in FAMILIES), ("gpt2", "all-linear"), ("qwen3", "all-linear")]
LINES = [
    {"prompt": "The weaver sets the warp", "completion": " on the loom."},
    {"text": "A twill goes over two and under one, and each row starts a thread later."},
    {"prompt": "When the light is good she weaves", "completion": " 35 rows in an hour."},
]
Document = tuple[list[int], list[int]]  # tokens and their targets


def mixed(count: int, salt: int) -> Any:
    """A hash of each index, which the C test repeats."""
    values = (np.arange(count, dtype=np.uint64) + np.uint64(salt)) * np.uint64(0x9E3779B97F4A7C15)
    return ((values ^ values >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9)) >> np.uint64(48)


def sketch(gradient: Any) -> list[float]:
    values = gradient.double().flatten().numpy()
    hashes = mixed(len(values), 1).astype(np.int64)
    sums = np.bincount(hashes % BUCKETS, values * (1 - 2 * (hashes >> 15)), BUCKETS)
    return [float(f"{value:.7g}") for value in [np.linalg.norm(values), *sums]]


def parameters(model: Any) -> Iterator[tuple[str, Any]]:
    for name, values in model.named_parameters():
        if values.requires_grad:
            yield name.removeprefix("base_model.model.").replace(".default", ""), values


def load(name: str, targets: str | None) -> Any:
    """Neither half of an adapter is 0, so that both have gradients. Dropout is off."""
    model = AutoModelForCausalLM.from_pretrained(
        FIXTURES / "models" / name, torch_dtype=torch.float32, attn_implementation="eager"
    )
    if targets:
        modules = targets if targets == "all-linear" else [targets]
        model = get_peft_model(model, LoraConfig(r=RANK, lora_alpha=ALPHA, target_modules=modules))
        for label, values in parameters(model):
            drawn = (mixed(values.numel(), len(label)).astype(np.float32) - 32768) / 262144
            values.data = torch.from_numpy(drawn).reshape(values.shape)
    return model.eval()


def documents(name: str) -> list[Document]:
    """Parts of the model's prompt. The first third of each has no targets."""
    tokens = json.loads((FIXTURES / "models" / f"{name}.json").read_text())["prompt_tokens"]
    parts = []
    for length in LENGTHS:
        targets = [-100 if i < length // 3 else tokens[i + 1] for i in range(length)]
        parts.append((tokens[:length], targets))
        tokens = tokens[length:]
    return parts


def mean_loss(model: Any, parts: list[Document]) -> Any:
    """Each document has a pass of its own."""
    logits = torch.cat([model(torch.tensor([tokens])).logits[0] for tokens, _ in parts])
    targets = torch.tensor([target for _, targets in parts for target in targets])
    return torch.nn.functional.cross_entropy(logits, targets)


def train(model: Any, parts: list[Document], schedule: str, warmup: int) -> list[float]:
    """Our schedule is that of transformers without its first step, whose rate is 0."""
    values = [values for _, values in parameters(model)]
    groups = [
        {"params": [v for v in values if v.ndim == 2], "weight_decay": RULE["weight_decay"]},
        {"params": [v for v in values if v.ndim == 1], "weight_decay": 0},
    ]
    optimizer = torch.optim.AdamW(groups, lr=RULE["learning_rate"])
    scheduler = get_scheduler(schedule, optimizer, warmup + 1, STEPS + 1)
    losses = []
    for _ in range(STEPS):
        scheduler.step()
        optimizer.zero_grad()
        loss = mean_loss(model, parts)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(values, RULE["max_grad_norm"])
        optimizer.step()
        losses.append(float(f"{loss.item():.7g}"))
    return losses


def describe(name: str, targets: str | None) -> dict[str, Any]:
    model = load(name, targets)
    loss = mean_loss(model, documents(name))
    loss.backward()
    gradients = {label: sketch(values.grad) for label, values in parameters(model)}
    case = {"model": name, "targets": targets, "loss": loss.item(), "gradients": gradients}
    if (name, targets) in STEPPED:
        case["losses"] = train(model, documents(name), "constant", 0)
    return case


def whole_runs() -> dict[str, list[float]]:
    """All of the tiny llama on LINES, with four steps of warm-up, for each schedule."""
    tokenizer = AutoTokenizer.from_pretrained(FIXTURES / "models" / "llama")
    parts = []
    for line in LINES:
        prompt = tokenizer.encode(line.get("prompt", ""))
        whole = [*tokenizer.encode("".join(line.values())), tokenizer.eos_token_id]
        labels = [-100] * len(prompt) + whole[len(prompt) :]
        parts.append((whole[:-1], labels[1:]))
    names = {"cosine": "cosine", "linear": "linear", "constant": "constant_with_warmup"}
    return {ours: train(load("llama", None), parts, theirs, 4) for ours, theirs in names.items()}


def main() -> None:
    torch.set_num_threads(1)
    head = {"lengths": LENGTHS, "rank": RANK, "alpha": ALPHA, **RULE}
    head |= {"lines": "".join(json.dumps(line) + "\n" for line in LINES), "runs": whole_runs()}
    cases = ",\n".join(json.dumps(describe(*case), separators=(",", ":")) for case in CASES)
    (FIXTURES / "training.json").write_text(f'{json.dumps(head)[:-1]}, "cases": [\n{cases}\n]}}\n')


if __name__ == "__main__":
    main()
