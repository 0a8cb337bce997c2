"""Measures the watermark on a real model, and checks it against transformers in both directions.

Fails unless 95% of marked samples are detected from their text, no unmarked passage is, and the
two detectors agree on the token ids that either side has marked. The unmarked passages are prose
and code from this Python's library, and repetitions of their lines and phrases.
"""

import argparse
import json
import pydoc_data.topics
import random
import statistics
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import Any

import torch
from library import BUILD
from transformers import AutoModelForCausalLM, AutoTokenizer, WatermarkDetector, WatermarkingConfig

PROMPTS = [
    "The city council met on Tuesday to",
    "Once upon a time, in a village by the sea,",
    "Scientists have long wondered why",
    "To make a good loaf of bread, first",
    "The home team won the match after",
    "In the history of the railway,",
    "My grandmother always told me that",
    "The new phone is",
    "Prices rose again last month as",
    "The best way to learn a language is",
]
TOKENS = 200
SAMPLES_PER_PROMPT = 10
PASSAGES = 1000
PASSAGE_CHARACTERS = 1000
KEYS = [15485863, 0xDEADBEEFCAFEF00D]


class Command:
    def __init__(self, path: Path, model: str) -> None:
        self.path = path
        self.model = model

    def __call__(self, name: str, text: str, *flags: object) -> Any:
        line = [str(word) for word in (self.path, name, self.model, *flags)]
        return json.loads(subprocess.check_output(line, input=text.encode()))

    def detect(self, text: str, *flags: object) -> Any:
        return self("detect", text, "--json", *flags)

    def sample(self, seed: int, count: int, *flags: object) -> list[Any]:
        flags += ("--raw", "--report", "--weights", "q8_0", "--ignore-eos", "--n", count)
        flags += ("--max-tokens", TOKENS, "--temperature", 1, "--seed", seed, "--threads", 1)
        result = self("run", PROMPTS[seed], *flags)
        return list(result.get("sequences", [result]))


def summary(name: str, results: list[Any]) -> int:
    found = sum(result["watermarked"] for result in results)
    scores = [result["z"] for result in results]
    print(
        f"{name}: {found} of {len(results)} detected; z from {min(scores):.2f} to "
        f"{max(scores):.2f}, mean {statistics.mean(scores):.2f}"
    )
    return int(found)


def check_detection(command: Command) -> bool:
    samples = [
        sample
        for seed in range(len(PROMPTS))
        for sample in command.sample(seed, SAMPLES_PER_PROMPT, "--watermark-delta", 2)
    ]
    found = summary("marked text", [command.detect(sample["text"]) for sample in samples])
    return found >= 0.95 * len(samples)


def excerpts(text: str, count: int) -> list[str]:
    """Evenly spread, and without overlap."""
    starts = range(0, len(text) - PASSAGE_CHARACTERS, max(len(text) // count, PASSAGE_CHARACTERS))
    return [text[start : start + PASSAGE_CHARACTERS] for start in starts[:count]]


def repetitive(passage: str, numbers: random.Random) -> str:
    words = passage.split()
    phrase = " ".join(words[: numbers.randint(1, 12)])
    forms = [
        f"{phrase} " * 60,
        "".join(f"{number}. {phrase}\n" for number in range(1, 40)),
        " ".join(numbers.choices(words[:8], k=200)),
        f"{passage[:200]}\n" * 10,
    ]
    return numbers.choice(forms)


def check_false_alarms(command: Command) -> bool:
    modules = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    source = "".join(path.read_text(encoding="utf-8") for path in modules)
    prose = excerpts("".join(pydoc_data.topics.topics.values()), PASSAGES * 4 // 10)
    code = excerpts(source, PASSAGES * 7 // 10 - len(prose))
    numbers = random.Random(1)
    chosen = numbers.sample(prose + code, PASSAGES - len(prose) - len(code))
    repeated = [repetitive(passage, numbers) for passage in chosen]
    alarms = sum(
        summary(f"unmarked {name}", [command.detect(passage) for passage in passages])
        for name, passages in {"prose": prose, "code": code, "repetitions": repeated}.items()
    )
    counted = [command.detect(passage, "--count-repeats") for passage in repeated]
    summary("the same repetitions with --count-repeats", counted)
    return alarms == 0


def check_transformers(command: Command, key: int) -> bool:
    model = AutoModelForCausalLM.from_pretrained(command.model, torch_dtype=torch.float32)
    prompt = AutoTokenizer.from_pretrained(command.model).encode(PROMPTS[0], return_tensors="pt")
    watermark = WatermarkingConfig(hashing_key=key)
    torch.manual_seed(1)
    theirs = model.generate(
        prompt,
        do_sample=True,
        min_new_tokens=TOKENS,
        max_new_tokens=TOKENS,
        num_return_sequences=4,
        pad_token_id=0,
        watermarking_config=watermark,
    )
    marked = {"transformers": theirs[:, -TOKENS:].tolist()}
    for place in ("with_bias", "after_filters"):
        marking = ("--watermark-key", key, "--watermark-place", place)
        samples = command.sample(0, 4, *marking, "--top-k", 50)
        marked[f"tokenloom {place}"] = [sample["tokens"] for sample in samples]
    detector = WatermarkDetector(model.config, "cpu", watermark)
    passed = True
    for name, rows in marked.items():
        expected = detector(torch.tensor(rows), z_threshold=4, return_dict=True)
        flags = ("--ids", "--count-repeats", "--watermark-key", key)
        results = [command.detect(json.dumps(row), *flags) for row in rows]
        same = all(
            (result["green"], result["scored"])
            == (expected.num_green_tokens[i], expected.num_tokens_scored[i])
            and abs(result["z"] - expected.z_score[i]) < 1e-9
            for i, result in enumerate(results)
        )
        found = summary(f"key {key}, ids of {name}, detectors agree: {same}", results)
        passed &= same and found == len(rows)
    return passed


def check_both_keys(command: Command) -> bool:
    passed = [check_transformers(command, key) for key in KEYS]
    return all(passed)


CHECKS = {
    "detection": check_detection,
    "false-alarms": check_false_alarms,
    "transformers": check_both_keys,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--command", type=Path, default=BUILD / "tokenloom")
    parser.add_argument("--only", choices=CHECKS)
    arguments = parser.parse_args()
    command = Command(arguments.command, arguments.model)
    passed = [check(command) for name, check in CHECKS.items() if arguments.only in (None, name)]
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    main()
