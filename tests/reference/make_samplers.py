"""Makes tests/fixtures/samplers.json: what transformers and llama.cpp make of seeded rows.

Each case has `logits` for its `ids` (all others are minus infinity), a `history` of which
`prompt_count` tokens are the prompt, `settings` named as in tl_sampling, and the `probabilities`
of its ids. Where the peer's answer depends on how it orders equal logits, the lowest ids get the
places, and the case is marked `untied`.
"""

import argparse
import json
import math
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from sampler_bindings import Llama, texts
from tokenizers import Tokenizer

FIXTURES = Path(__file__).resolve().parent.parent / "fixtures"
TOKENIZER = FIXTURES / "models" / "llama" / "tokenizer.json"
PROMPT_COUNT = 3

# In the order in which tokenloom applies them.
PROCESSORS = {
    "repetition_penalty": transformers.RepetitionPenaltyLogitsProcessor,
    "min_tokens": lambda count: transformers.MinNewTokensLengthLogitsProcessor(
        PROMPT_COUNT, count, [0]
    ),
    "no_repeat_ngram_size": transformers.NoRepeatNGramLogitsProcessor,
    "temperature": transformers.TemperatureLogitsWarper,
    "top_k": transformers.TopKLogitsWarper,
    "top_p": transformers.TopPLogitsWarper,
    "min_p": transformers.MinPLogitsWarper,
    "typical_p": transformers.TypicalLogitsWarper,
    "epsilon_cutoff": transformers.EpsilonLogitsWarper,
    "eta_cutoff": transformers.EtaLogitsWarper,
}
METHODS = [*PROCESSORS, "together", "top_n_sigma", "xtc", "mirostat", "dry"]
BREAKERS = [[], ["\n", ":", '"', "*"], ["<>"], ["h", "<>"]]


def softmax(logits: Any) -> Any:
    weights = np.exp(logits - logits.max())
    return weights / weights.sum()


def make_logits(generator: random.Random, size: int, ties: bool) -> Any:
    centre = generator.choice([-90, 0, 0, 15])
    spread = generator.choice([0.3, 2, 5])
    logits = np.array([generator.gauss(centre, spread) for _ in range(size)])
    step = 0.5 if ties else 1 / 256
    logits = np.round(logits / step) * step  # exact in 32 bits, and short in decimal
    logits[generator.sample(range(size), generator.choice([0, 0, size // 2, size - 1]))] = -math.inf
    return logits


def make_history(generator: random.Random, alphabet: list[int]) -> list[int]:
    history = generator.choices(alphabet, k=PROMPT_COUNT + 1)
    for _ in range(generator.randrange(6)):
        start = generator.randrange(len(history))
        history += [generator.choice(alphabet), *history[start : start + generator.randrange(7)]]
    return history


def make_settings(generator: random.Random, method: str) -> dict[str, Any]:
    def between(low: float, high: float) -> float:
        return round(math.exp(generator.uniform(math.log(low), math.log(high))), 7)

    plain = {
        "repetition_penalty": between(0.8, 1.5),
        "min_tokens": generator.randint(1, 20),
        "no_repeat_ngram_size": generator.randint(1, 4),
        "temperature": between(0.6, 2),
        "top_k": generator.choice([1, 2, 5, 20, 50]),
        "top_p": 1 - between(0.02, 0.9),
        "min_p": between(0.005, 0.5),
        "typical_p": 1 - between(0.02, 0.9),
        "epsilon_cutoff": between(3e-4, 0.3),
        "eta_cutoff": between(3e-4, 0.3),
    }
    others: dict[str, dict[str, Any]] = {
        "together": {name: value for name, value in plain.items() if generator.random() < 0.5},
        "top_n_sigma": {"top_n_sigma": between(0.3, 4)},
        "xtc": {
            "xtc_probability": generator.choice([1, 1, 0.5, 0.1]),
            "xtc_threshold": between(0.005, 0.6),
        },
        "mirostat": {"mirostat_tau": between(0.2, 6), "mirostat_eta": 0.1},
        "dry": {
            "dry_multiplier": between(0.2, 1),
            "dry_base": between(1, 1.75),
            "dry_allowed_length": generator.choice([0, 1, 2, 2, 3]),
            "dry_window": generator.choice([0, 0, 5, 12]),
            "dry_sequence_breakers": generator.choice(BREAKERS),
        },
    }
    return {"temperature": 1.0} | (others[method] if method in others else {method: plain[method]})


def untie(shares: Any, logits: Any) -> Any:
    """Among equal logits, gives the largest shares to the lowest ids."""
    result = np.empty_like(shares)
    result[np.argsort(-logits, kind="stable")] = shares[np.lexsort((-shares, -logits))]
    return result


def by_transformers(logits: Any, history: list[int], settings: dict[str, Any]) -> tuple[Any, bool]:
    untied = False
    for name in filter(settings.__contains__, PROCESSORS):
        scores = torch.tensor(logits[None])
        theirs = PROCESSORS[name](settings[name])(torch.tensor([history]), scores)[0].numpy()
        after = untie(theirs, logits) if name == "top_p" else theirs.copy()
        if name == "top_k":
            after[np.argsort(-logits, kind="stable")[settings[name] :]] = -math.inf
        untied |= not np.array_equal(after, theirs)
        logits = after if np.isfinite(after).any() else logits  # a ban yields
    return softmax(logits), untied


class Peers:
    def __init__(self, libllama: Path) -> None:
        self.llama = Llama(libllama)
        self.vocabulary = self.llama.vocabulary(FIXTURES / "models" / "llama.gguf")
        tokenizer = Tokenizer.from_file(str(TOKENIZER))
        self.size = tokenizer.get_vocab_size()
        self.alphabet = sorted(set(tokenizer.encode("a:<>\n the in", add_special_tokens=False).ids))

    def sampler(self, method: str, settings: dict[str, Any]) -> Any:
        arguments: list[Any]
        if method == "top_n_sigma":
            arguments = [settings[method]]
        elif method == "xtc":
            arguments = [1.0, settings["xtc_threshold"], 0, 0]
        elif method == "mirostat":
            method = "mirostat_v2"
            arguments = [0, settings["mirostat_tau"], settings["mirostat_eta"]]
        else:
            breakers = settings["dry_sequence_breakers"]
            arguments = [self.vocabulary, settings["dry_multiplier"], settings["dry_base"]]
            arguments += [settings["dry_allowed_length"], settings["dry_window"] or 1000]
            arguments += [texts(breakers), len(breakers)]
        return self.llama.make(f"sampler_init_{method}", *arguments)

    def expect(
        self, method: str, logits: Any, history: list[int], settings: dict[str, Any]
    ) -> tuple[Any, bool]:
        if method in PROCESSORS or method == "together":
            return by_transformers(logits, history, settings)
        theirs = softmax(self.llama.apply(self.sampler(method, settings), logits, history))
        shares = untie(theirs, logits) if method in ("xtc", "mirostat") else theirs
        chance = settings.get("xtc_probability", 1)
        return chance * shares + (1 - chance) * softmax(logits), not np.array_equal(shares, theirs)

    def cases(self, method: str, count: int, sizes: list[int]) -> Iterator[dict[str, Any]]:
        generator = random.Random(method)
        for index in range(count):
            size = self.size if method == "dry" else sizes[index % len(sizes)]
            ids = self.alphabet if method == "dry" else list(range(size))
            logits = np.full(size, -math.inf)
            logits[ids] = make_logits(generator, len(ids), ties=generator.random() < 0.4)
            history = make_history(generator, generator.sample(ids, min(len(ids), 5)))
            settings = make_settings(generator, method)
            shares, untied = self.expect(method, logits, history, settings)
            ids = [token for token in ids if math.isfinite(logits[token])]
            yield {
                "size": size,
                "ids": ids,
                "logits": logits[ids].tolist(),
                "history": history,
                "prompt_count": PROMPT_COUNT,
                "settings": settings,
                "probabilities": [float(f"{share:.6g}") for share in shares[ids]],
                "untied": untied,
            }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("libllama", type=Path, help="llama.cpp's libllama.so")
    peers = Peers(parser.parse_args().libllama)
    cases = (
        case
        for method in METHODS
        for case in peers.cases(method, 48 if method == "dry" else 12, [1, 3, 7, 17, 17, 35])
    )
    lines = ",\n".join(json.dumps(case, separators=(",", ":")) for case in cases)
    (FIXTURES / "samplers.json").write_text(f'{{"cases":[\n{lines}\n]}}\n', encoding="utf-8")


if __name__ == "__main__":
    main()
