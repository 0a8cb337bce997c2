"""Makes tests/fixtures/watermark.json from transformers' watermark. Keys are strings of digits.

`lists` holds green lists, as their `count` and the sum of their ids' squares. `rows` holds the
probabilities after temperature, top-k and the watermark in each of its places. `texts` holds what
the tiny qwen2, whose vocabulary is padded, generates after `prompt`, with the detector's verdict on
the new tokens: on all of them, and on their `distinct` pairs.
"""

import itertools
import json
import random
from pathlib import Path
from typing import Any

import torch
from transformers import (
    AutoModelForCausalLM,
    AutoTokenizer,
    GenerationConfig,
    TemperatureLogitsWarper,
    TopKLogitsWarper,
    WatermarkDetector,
    WatermarkingConfig,
    WatermarkLogitsProcessor,
)

FIXTURES = Path(__file__).resolve().parent.parent / "fixtures"
DEFAULT_KEY = 15485863
# Times 3, the last is exactly the modulus of the seed, 2^64 - 1.
KEYS = [DEFAULT_KEY, 0, 2**32 + 1, 2**63, 0xDEADBEEFCAFEF00D, 2**64 - 2, 2**64 - 1, 2**64 // 3]
VOCABULARIES = [(4, 0.2), (5, 0.99), (339, 0.5), (2500, 0.25), (50257, 0.25), (151936, 0.1)]
PROMPT = "one two three, one"


def green_lists() -> list[dict[str, Any]]:
    cases = []
    for (size, gamma), key in itertools.product(VOCABULARIES, KEYS):
        processor = WatermarkLogitsProcessor(size, "cpu", gamma, hashing_key=key)
        for previous in (3, size - 1) if key != DEFAULT_KEY else (0, 1, size - 1):
            marked = processor(torch.tensor([[previous]]), torch.zeros(1, size))
            green = marked[0].nonzero().flatten().tolist()
            case = {"size": size, "gamma": gamma, "key": str(key), "previous": previous}
            cases.append(case | {"count": len(green), "squares": sum(id * id for id in green)})
    return cases


def rows() -> list[dict[str, Any]]:
    numbers = random.Random(1)
    cases = []
    for size, temperature, top_k in [(7, 1.0, 7), (16, 0.5, 5), (37, 2.0, 9), (70, 0.8, 2)]:
        logits = [value / 64 for value in numbers.sample(range(-256, 256), size)]
        previous = numbers.randrange(size)
        mark = WatermarkLogitsProcessor(size, "cpu", 0.5, 1.5)
        filters = [TemperatureLogitsWarper(temperature), TopKLogitsWarper(top_k)]
        case: dict[str, Any] = {"temperature": temperature, "top_k": top_k}
        case |= {"previous": previous, "logits": logits}
        for place, steps in {
            "with_bias": [mark, *filters],
            "after_filters": [*filters, mark],
        }.items():
            scores = torch.tensor([logits])
            for step in steps:
                scores = step(torch.tensor([[previous]]), scores)
            case[place] = [float(f"{value:.7g}") for value in scores[0].softmax(0).tolist()]
        cases.append(case)
    return cases


def verdicts(detector: Any, tokens: list[int]) -> dict[str, Any]:
    """The detector's own ignore_repeated_ngrams drops nothing, so it gets each pair by itself."""
    found = detector(torch.tensor([tokens]), return_dict=True)
    pairs = set(itertools.pairwise(tokens))
    each = detector(torch.tensor(sorted(pairs)), return_dict=True)
    return {
        "green": int(found.num_green_tokens[0]),
        "scored": int(found.num_tokens_scored[0]),
        "z": float(found.z_score[0]),
        "distinct": {"green": int(each.num_green_tokens.sum()), "scored": len(pairs)},
    }


def texts() -> list[dict[str, Any]]:
    folder = FIXTURES / "models" / "qwen2"
    model = AutoModelForCausalLM.from_pretrained(folder, torch_dtype=torch.float32)
    model.generation_config = GenerationConfig()
    model.config.bos_token_id = None  # or the detector would drop it from the start of a pair
    prompt = AutoTokenizer.from_pretrained(folder).encode(PROMPT, return_tensors="pt")
    settings = [(DEFAULT_KEY, 0.25, 2.0), (0xDEADBEEFCAFEF00D, 0.5, 6.0)]
    cases = []
    for (key, gamma, delta), sampled in itertools.product(settings, (False, True)):
        watermark = WatermarkingConfig(greenlist_ratio=gamma, bias=delta, hashing_key=key)
        torch.manual_seed(1)
        output = model.generate(
            prompt, max_new_tokens=80, do_sample=sampled, watermarking_config=watermark
        )
        tokens = output[0, prompt.shape[1] :].tolist()
        case = {"key": str(key), "gamma": gamma, "delta": delta, "sampled": sampled}
        case |= {"prompt": PROMPT, "tokens": tokens}
        cases.append(case | verdicts(WatermarkDetector(model.config, "cpu", watermark), tokens))
    return cases


def main() -> None:
    parts = [
        f'"{name}": [\n'
        + ",\n".join(json.dumps(case, separators=(",", ":")) for case in cases)
        + "]"
        for name, cases in {"lists": green_lists(), "rows": rows(), "texts": texts()}.items()
    ]
    (FIXTURES / "watermark.json").write_text("{" + ",\n".join(parts) + "}\n")


if __name__ == "__main__":
    main()
