"""Trains Medusa heads on the model's own answers in one domain, and times them on other prompts.

The domain is replies to a shop's customers. No product of a timed prompt occurs in the training.
"""

import argparse
import itertools
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

TOKENLOOM = Path(__file__).resolve().parent.parent / "build" / "tokenloom"
PRODUCTS = [
    "kettle",
    "lamp",
    "backpack",
    "blender",
    "jacket",
    "keyboard",
    "tent",
    "printer",
    "mattress",
    "bicycle",
    "camera",
    "toaster",
    "desk",
    "watch",
    "speaker",
    "suitcase",
    "drill",
    "heater",
    "monitor",
    "rug",
    "guitar",
    "microwave",
    "umbrella",
    "router",
    "sofa",
    "helmet",
    "scooter",
    "tablet",
    "vacuum cleaner",
    "bookshelf",
]
UNSEEN_PRODUCTS = ["fan", "telescope", "stroller", "coffee grinder", "wardrobe", "projector"]
PROBLEMS = [
    "arrived damaged",
    "has not arrived yet",
    "stopped working after a week",
    "is the wrong color",
    "came with parts missing",
    "was charged twice",
    "is smaller than described",
    "was sent to the wrong address",
    "makes a strange noise",
    "needs to be returned",
]
NAMES = ["Ana", "Ben", "Chen", "Dara", "Eli", "Femi", "Gus", "Hana", "Ivan", "Jo", "Kim", "Lena"]
ANSWER = ["--temperature", "0", "--max-tokens", "128"]
DRAFTS = {
    "medusa": ["--draft", "medusa"],
    "medusa, a chain": ["--draft", "medusa", "--medusa-top-k", "1"],
    "lookup": ["--draft", "lookup"],
}


def make_prompts(products: list[str], count: int) -> list[str]:
    cases = list(itertools.product(NAMES, products, PROBLEMS))
    return [
        f"Write a short support email to {name}, a customer whose {product} {problem}."
        for name, product, problem in random.Random(1).sample(cases, count)
    ]


def call(given: argparse.Namespace, command: list[str], *flags: str, lines: str = "") -> str:
    line = [given.command, *command, given.model, "--threads", given.threads, *flags]
    line += [] if given.model.endswith(".gguf") else ["--weights", given.weights]
    done = subprocess.run(line, input=lines, capture_output=True, encoding="utf-8", check=False)
    if done.returncode != 0:
        sys.exit(done.stderr)
    return done.stdout


def answer(given: argparse.Namespace, prompts: list[str], *flags: str) -> list[Any]:
    lines = "".join(json.dumps({"prompt": prompt}) + "\n" for prompt in prompts)
    output = call(given, ["batch"], *ANSWER, *flags, lines=lines)
    return [json.loads(line) for line in output.splitlines()]


def train(given: argparse.Namespace, heads: Path) -> None:
    start = time.perf_counter()
    prompts = make_prompts(PRODUCTS, given.examples)
    data = heads.with_suffix(".jsonl")
    with data.open("w", encoding="utf-8") as file:
        for prompt, result in zip(prompts, answer(given, prompts, "--parallel", "32"), strict=True):
            turns = {"user": prompt, "assistant": result["text"]}
            messages = [{"role": role, "content": text} for role, text in turns.items()]
            print(json.dumps({"messages": messages}), file=file)
    answered = time.perf_counter()
    print(f"{len(prompts)} answers in {answered - start:.0f} s", flush=True)
    call(given, ["train", "medusa"], str(data), "-o", str(heads))
    print(f"trained in {time.perf_counter() - answered:.0f} s", flush=True)


def total(results: list[Any], timing: str) -> float:
    return float(sum(result["timings"][timing] for result in results))


def compare(given: argparse.Namespace, heads: Path) -> None:
    prompts = make_prompts(UNSEEN_PRODUCTS, given.prompts)
    alone = ["--parallel", "1", "--medusa-heads", str(heads)]
    figures: dict[str, list[tuple[float, float]]] = {name: [] for name in DRAFTS}
    for _ in range(given.repeat):
        plain = answer(given, prompts, *alone, "--draft", "none")
        for name, flags in DRAFTS.items():
            drafted = answer(given, prompts, *alone, *flags)
            if [it["tokens"] for it in drafted] != [it["tokens"] for it in plain]:
                sys.exit(f"{name} changed an answer")
            per_pass = total(plain, "forward_passes") / total(drafted, "forward_passes")
            speed = total(plain, "generate_ms") / total(drafted, "generate_ms")
            figures[name].append((per_pass, speed))
    for name, rounds in figures.items():
        per_pass, speed = (statistics.median(column) for column in zip(*rounds, strict=True))
        print(f"{name}: {per_pass:.2f} tokens per pass, {speed:.2f}x the speed of draft none")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--weights", default="q8_0")
    parser.add_argument("--command", default=str(TOKENLOOM))
    parser.add_argument("--threads", default="2")
    parser.add_argument("--examples", type=int, default=200)
    parser.add_argument("--prompts", type=int, default=8)
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--heads", type=Path, help="keeps them there, and reuses any that are")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        heads = given.heads or Path(scratch) / "heads"
        if not (heads / "medusa.safetensors").exists():
            train(given, heads)
        compare(given, heads)


if __name__ == "__main__":
    main()
