#!/usr/bin/env python3
"""Compares beam search and the contrast methods with transformers, token by token.

With --write, records transformers' answers on the tiny models for the tests instead.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, GenerationConfig

ROOT = Path(__file__).resolve().parents[2]
FIXTURES = ROOT / "tests" / "fixtures"
NEGATIVE = "A short and dull note:"
PROMPTS = [
    "The loom stood in the corner of",
    "In 1969, engineers at the laboratory",
    "To make a good loaf of bread, first",
    "The committee met on Tuesday and",
    "Once upon a time there was a",
    "def mean(values):",
    "The best way to learn a language is",
    "Scientists have discovered that bees",
    "Dear customer, we regret to",
    "The river flooded the valley because",
    "Q: Why is the sky blue? A:",
    "After the match, the coach said",
    "Three reasons to visit the coast:",
    "She opened the letter and",
    "The stock market fell sharply when",
    "A compiler translates",
    "My favourite season is autumn,",
    "The museum's new exhibition shows",
    "If you mix red and blue paint,",
    "Thanks for reading. See you next",
]
BEAMS = {"num_beams": 4}
GROUPS = {"num_beams": 4, "num_beam_groups": 2, "diversity_penalty": 1.0}
THEIRS = {"rules": "transformers"}

# Each method's options here, and its settings there.
METHODS: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "beam": (BEAMS, BEAMS | {"early_stopping": True}),
    "beam, their rules": (BEAMS | THEIRS, BEAMS),
    "beam, penalised": 2 * (BEAMS | {"repetition_penalty": 1.3, "length_penalty": 0.5},),
    "diverse beam": (GROUPS | THEIRS, GROUPS),
    "contrastive search": 2 * ({"penalty_alpha": 0.6, "top_k": 4},),
    "dola low": ({"dola_layers": "low"} | THEIRS, {"dola_layers": "low"}),
    "dola high": (
        {"dola_layers": "high", "repetition_penalty": 1.2} | THEIRS,
        {"dola_layers": "high", "repetition_penalty": 1.2},
    ),
    "guidance": 2 * ({"guidance_scale": 1.5},),
    "guidance, negative": (
        {"guidance_scale": 2.0, "negative_prompt": NEGATIVE},
        {"guidance_scale": 2.0},
    ),
}


class Peer:
    def __init__(self, name: str) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(name)
        self.model = AutoModelForCausalLM.from_pretrained(name, torch_dtype=torch.float32)
        self.end = self.model.generation_config.eos_token_id
        self.model.generation_config = GenerationConfig(eos_token_id=self.end, pad_token_id=0)

    def ids(self, text: str) -> torch.Tensor:
        return torch.tensor([self.tokenizer.encode(text)])

    def answer(self, method: str, prompt: str, count: int) -> list[int]:
        ours, settings = METHODS[method]
        if "negative_prompt" in ours:
            settings = settings | {"negative_prompt_ids": self.ids(ours["negative_prompt"])}
        ids = self.ids(prompt)
        output = self.model.generate(
            ids,
            attention_mask=torch.ones_like(ids),
            max_new_tokens=count,
            **settings,
        )
        tokens: list[int] = output[0, ids.shape[1] :].tolist()
        ends = self.end if isinstance(self.end, list) else [self.end]
        return tokens[: next((i for i, token in enumerate(tokens) if token in ends), None)]


def our_answer(given: argparse.Namespace, method: str, prompt: str) -> list[int]:
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in METHODS[method][0].items()]
    line = [given.command, "run", given.model, "--raw", prompt, "--report", "--kv-type", "f32"]
    line += ["--max-tokens", str(given.tokens), "--threads", str(given.threads), *flags]
    done = subprocess.run(line, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    tokens: list[int] = json.loads(done.stdout)["tokens"]
    return tokens


def write_fixture() -> None:
    cases = []
    for name in ("gpt2", "llama", "qwen3"):
        peer = Peer(str(FIXTURES / "models" / name))
        for method, (options, _) in METHODS.items():
            for prompt in PROMPTS[:2]:
                tokens = peer.answer(method, prompt, 12)
                cases.append({"model": name, "prompt": prompt, "options": options, "ids": tokens})
    (FIXTURES / "search.json").write_text(json.dumps(cases, separators=(",", ":")) + "\n")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="*", default=list(METHODS), metavar="METHOD")
    parser.add_argument("--model", default="openai-community/gpt2")
    parser.add_argument("--command", default=str(ROOT / "build" / "tokenloom"))
    parser.add_argument("--prompts", type=int, default=len(PROMPTS))
    parser.add_argument("--tokens", type=int, default=40)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--write", action="store_true")
    given = parser.parse_args()
    torch.set_num_threads(given.threads)
    if given.write:
        write_fixture()
        return 0
    peer = Peer(given.model)
    missed = 0
    for method in given.methods:
        equal = 0
        for prompt in PROMPTS[: given.prompts]:
            theirs = peer.answer(method, prompt, given.tokens)
            ours = our_answer(given, method, prompt)
            equal += ours == theirs
            if ours != theirs:
                print(f"{method}, {prompt!r}:\n  ours   {ours}\n  theirs {theirs}")
        print(f"{method}: {equal} of {given.prompts} equal", flush=True)
        missed += given.prompts - equal
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
