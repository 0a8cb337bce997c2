"""Makes tests/fixtures/perplexity.json with transformers, from the tiny llama.

The model that is held against it has RoPE's base changed. The start token is put in by hand, as a
tokenizer that adds one would.
"""

import json
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

FIXTURES = Path(__file__).resolve().parent.parent / "fixtures"
FOLDER = FIXTURES / "models" / "llama"
TEXT = "\n".join(f"Line {n}: the loom weaves {n * n} threads, café.\n" for n in range(14)).strip()
OTHER = {"rope_theta": 20000.0}
CASES = [(384, 1, False), (100, 1, False), (100, 40, False), (64, 1, True)]


def measure(models: list[Any], tokens: list[int], case: tuple[int, int, bool]) -> dict[str, Any]:
    window, skip, start = case
    stride = window - start
    windows = [[0] * start + tokens[i : i + stride] for i in range(0, len(tokens), stride)]
    windows = [ids for ids in windows if len(ids) > skip]
    targets = torch.tensor([token for ids in windows for token in ids[skip:]])
    ours, reference = (
        torch.cat([model(torch.tensor([ids])).logits[0, skip - 1 : -1] for ids in windows])
        .double()
        .log_softmax(-1)
        for model in models
    )
    functional = torch.nn.functional
    divergence = functional.kl_div(ours, reference, log_target=True, reduction="batchmean")
    expected = {
        "perplexity": functional.nll_loss(ours, targets).exp().item(),
        "tokens": len(targets),
        "windows": len(windows),
        "window": window,
        "against_perplexity": functional.nll_loss(reference, targets).exp().item(),
        "kl_divergence": divergence.item(),
        "top_token_agreement": (ours.argmax(-1) == reference.argmax(-1)).double().mean().item(),
    }
    return {"skip": skip, "start": start, "expected": expected}


def main() -> None:
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    models = [
        AutoModelForCausalLM.from_pretrained(FOLDER, torch_dtype=torch.float32, **changes)
        for changes in (OTHER, {})
    ]
    tokens = AutoTokenizer.from_pretrained(FOLDER).encode(TEXT)
    cases = [measure(models, tokens, case) for case in CASES]
    fixture = {"text": TEXT, "changes": OTHER, "cases": cases}
    (FIXTURES / "perplexity.json").write_text(json.dumps(fixture, indent=1) + "\n")


if __name__ == "__main__":
    main()
