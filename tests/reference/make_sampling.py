"""Makes tests/fixtures/sampling.json: what transformers' processors make of seeded rows of logits.

Each case has `logits` (null is minus infinity), a `history`, the `settings`, the final
`probabilities` and the raw `logprobs` of its `best` tokens. No two finite logits of a row are
equal, since transformers keeps other tokens of a tie than the lowest ids.
"""

import itertools
import json
import math
import random
from pathlib import Path
from typing import Any

import torch
from transformers import (
    MinPLogitsWarper,
    RepetitionPenaltyLogitsProcessor,
    SequenceBiasLogitsProcessor,
    TemperatureLogitsWarper,
    TopKLogitsWarper,
    TopPLogitsWarper,
)

PATH = Path(__file__).resolve().parent.parent / "fixtures" / "sampling.json"
SIZES = [1, 2, 15, 16, 17, 40, 90]


def bias_processor(pairs: list[tuple[int, float]]) -> Any:
    return SequenceBiasLogitsProcessor({(token,): bias for token, bias in pairs})


# In the order in which tokenloom applies them.
PROCESSORS = {
    "repetition_penalty": RepetitionPenaltyLogitsProcessor,
    "logit_bias": bias_processor,
    "temperature": TemperatureLogitsWarper,
    "top_k": TopKLogitsWarper,
    "top_p": TopPLogitsWarper,
    "min_p": MinPLogitsWarper,
}


def make_logits(generator: random.Random, size: int) -> list[float]:
    centre = generator.choice([-90, 0, 0, 15])
    spread = generator.choice([0.3, 2, 6])
    logits: list[float] = []
    while len(logits) < size:
        logit = round(generator.gauss(centre, spread), 3)
        if logit not in logits:
            logits.append(logit)
    for token in generator.sample(range(size), generator.choice([0, 0, size // 2])):
        logits[token] = -math.inf
    return logits


def make_settings(generator: random.Random, size: int, used: tuple[bool, ...]) -> dict[str, Any]:
    settings = {
        "repetition_penalty": generator.choice([0.9, 1.1, 1.3]),
        "logit_bias": [(generator.randrange(size), round(generator.uniform(-4, 4), 4))],
        "temperature": generator.choice([0.6, 0.8, 1.7]),
        "top_k": generator.choice([1, 2, 5, 20, 50]),
        "top_p": generator.choice([0.1, 0.5, 0.9, 0.95]),
        "min_p": generator.choice([0.01, 0.05, 0.3]),
    }
    return {"temperature": 1.0} | dict(itertools.compress(settings.items(), used))


def make_case(generator: random.Random, size: int, used: tuple[bool, ...]) -> dict[str, Any]:
    logits = make_logits(generator, size)
    history = [generator.randrange(size) for _ in range(6)]
    settings = make_settings(generator, size, used)
    raw = torch.tensor([logits]).double()
    scores = raw
    for name, processor in PROCESSORS.items():
        if name in settings:
            scores = processor(settings[name])(torch.tensor([history]), scores)
    best = raw[0].log_softmax(0).topk(min(3, sum(map(math.isfinite, logits))))
    return {
        "logits": [logit if math.isfinite(logit) else None for logit in logits],
        "history": history,
        "settings": settings,
        "probabilities": [float(f"{share:.6g}") for share in scores[0].softmax(0).tolist()],
        "best": best.indices.tolist(),
        "logprobs": [round(logprob, 7) for logprob in best.values.tolist()],
    }


def main() -> None:
    generator = random.Random(2)
    combinations = list(itertools.product([False, True], repeat=len(PROCESSORS))) * 2
    cases = [
        make_case(generator, size, used)
        for used, size in zip(combinations, itertools.cycle(SIZES), strict=False)
    ]
    lines = ",\n".join(json.dumps(case, separators=(",", ":")) for case in cases)
    PATH.write_text(f'{{"cases":[\n{lines}\n]}}\n', encoding="utf-8")


if __name__ == "__main__":
    main()
