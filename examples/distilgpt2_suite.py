#!/usr/bin/env python3
"""What a guide does for a model that was never taught JSON: 48 greedy runs of DistilGPT-2.

Four tasks run compact, with free whitespace and with no guide, each plainly and finishing after 32
tokens, and each twice. The repeats must trace alike, and count once. A wrong answer is an outcome.
"""

import argparse
import hashlib
import json
import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

MODEL = "distilbert/distilgpt2"
REVISION = "2290a62682d06624634c1f46a6ad5be0f47f38aa"
MODES = {"compact": "compact", "whitespace": "free", "unmasked": None}
POLICIES = {"greedy": [], "finish at 32": ["--finish-after", "32"]}


class Task(NamedTuple):
    name: str
    prompt: str
    schema: dict[str, Any]
    expected: Any


def record(**properties: Any) -> dict[str, Any]:
    closed = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties, **closed}


TASKS = [
    Task(
        "sentiment",
        'Review: I hated it.\nJSON: {"sentiment":"negative"}\n'
        'Review: It was wonderful.\nJSON: {"sentiment":"positive"}\n'
        "Review: I loved it, a wonderful film.\nJSON:",
        record(sentiment={"enum": ["positive", "negative", "neutral"]}),
        {"sentiment": "positive"},
    ),
    Task(
        "nested call",
        "Call get_weather for the city of Paris, in celsius.\nJSON:",
        record(name={"const": "get_weather"}, arguments={"$ref": "#/$defs/place"})
        | {
            "$defs": {
                "place": record(
                    city={"enum": ["London", "Paris", "Tokyo"]},
                    unit={"enum": ["celsius", "fahrenheit"]},
                )
            }
        },
        {"name": "get_weather", "arguments": {"city": "Paris", "unit": "celsius"}},
    ),
    Task(
        "bounded array",
        "The flag is red and blue. Its colours as a list.\nJSON:",
        {
            "type": "array",
            "items": {"enum": ["red", "green", "blue"]},
            "minItems": 2,
            "maxItems": 3,
        },
        ["red", "blue"],
    ),
    Task(
        "empty array",
        "The check passed with no errors, so ok is true.\nJSON:",
        record(errors={"type": "array", "maxItems": 0}, ok={"type": "boolean"}),
        {"errors": [], "ok": True},
    ),
]


def output_of(*line: str) -> str:
    done = subprocess.run(line, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=False)
    if done.returncode != 0:
        sys.exit(f"tokenloom {line[1]} failed")
    return done.stdout.decode()


def check_model(command: str, folder: Path) -> None:
    for name in ("model.safetensors", "tokenizer.json"):
        print(f"sha256 {hashlib.sha256((folder / name).read_bytes()).hexdigest()}  {name}")
    facts = json.loads(output_of(command, "inspect", str(folder), "--json"))
    ids = output_of(command, "tokenize", str(folder), "Hello, world!<|endoftext|>").split()
    found = (ids, facts["vocabulary_size"], facts["generation"]["end_tokens"])
    if found != (["15496", "11", "995", "0", "50256"], 50257, [50256]):
        sys.exit(f"{folder}: its ids, vocabulary size and end tokens are not GPT-2's: {found}")


def is_valid(command: str, schema: dict[str, Any], text: str) -> bool:
    with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
        json.dump(schema, file)
        file.flush()
        line = [command, "validate", file.name]
        done = subprocess.run(line, input=text.encode(), capture_output=True, check=False)
    return done.returncode == 0


def run_twice(command: str, folder: Path, task: Task, flags: list[str]) -> dict[str, Any]:
    line = [command, "run", str(folder), task.prompt, "--max-tokens", "64", "--trace", "--report"]
    first, second = (json.loads(output_of(*line, *flags)) for _ in range(2))
    if first["trace"] != second["trace"]:
        sys.exit(f"{task.name}: two runs with {flags} gave different traces")
    return dict(first)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--command", default="build/tokenloom")
    parser.add_argument("--model", type=Path, help="a local folder, in place of the download")
    parser.add_argument("--budget", choices=["cut", "steer"], default="cut")
    parser.add_argument("--results", type=Path, help="write each result here, with its trace")
    given = parser.parse_args()
    command = given.command
    folder = given.model or Path(output_of(command, "pull", MODEL, "--revision", REVISION).strip())
    if not (folder / "model.safetensors").is_file() or not (folder / "tokenizer.json").is_file():
        sys.exit(f"{folder}: expected model.safetensors and tokenizer.json")
    check_model(command, folder)

    results = []
    print(f"\nOf {len(TASKS)} tasks:{'':14}valid  and ended  expected  and ended")
    for (mode, whitespace), (policy, finishing) in product(MODES.items(), POLICIES.items()):
        outcomes = []
        for task in TASKS:
            flags = ["--schema", json.dumps(task.schema), "--budget", given.budget, *finishing]
            flags = [*flags, "--whitespace", whitespace] if whitespace else []
            result = run_twice(command, folder, task, flags)
            valid = is_valid(command, task.schema, result["text"])
            expected = valid and json.loads(result["text"]) == task.expected
            ended = result["finish_reason"] == "stop"
            outcomes.append((valid, valid and ended, expected, expected and ended))
            results.append({"task": task.name, "mode": mode, "policy": policy, **result})
        counts = [sum(column) for column in zip(*outcomes, strict=True)]
        print("{:<11}{:<14}{:>5}{:>11}{:>10}{:>11}".format(mode, policy, *counts))
    if given.results:
        given.results.write_text("".join(json.dumps(result) + "\n" for result in results))


if __name__ == "__main__":
    main()
