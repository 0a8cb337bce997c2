#!/usr/bin/env python3
"""Checks guided extraction on a real model, and compares it with transformers and llguidance.

TASKS is a JSON list of {"instruction", "schema", "cases": [{"text", "expected": {field: value}}]}.
Fails if a document is invalid by jsonschema, if steering changes a token that had room, if the
guide takes 2% of the time, or if the peer gets over two more fields right.
"""

import argparse
import json
import subprocess
import sys
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import jsonschema
import llguidance
import llguidance.hf
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

ROOM = 200
TIGHT = (16, 32, 64)
SPACED = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
PEER_WHITESPACE = {"spaced": SPACED, "free": None}


class Case(NamedTuple):
    prompt: str
    schema: Any
    expected: dict[str, Any]

    def is_valid(self, text: str) -> bool:
        try:
            jsonschema.validate(json.loads(text), self.schema)
        except (ValueError, jsonschema.ValidationError):
            return False
        return True

    def fields_right(self, text: str) -> int:
        document = json.loads(text) if self.is_valid(text) else {}
        return sum(document.get(name) == value for name, value in self.expected.items())


class Ours(NamedTuple):
    command: str
    model: str
    threads: int | None

    def run(self, case: Case, limit: int, *flags: str) -> Any:
        """The result, or None if the shortest document does not fit."""
        line = [self.command, "run", self.model, case.prompt, "--report", "--seed", "1"]
        line += ["--schema", json.dumps(case.schema), "--max-tokens", str(limit), *flags]
        line += ["--threads", str(self.threads)] if self.threads else []
        done = subprocess.run(line, stdin=subprocess.DEVNULL, capture_output=True, check=False)
        if done.returncode != 0 and b"the shortest valid output needs" not in done.stderr:
            sys.exit(done.stderr.decode())
        return json.loads(done.stdout) if done.returncode == 0 else None


def check_with_room(ours: Ours, cases: list[Case]) -> dict[str, Any]:
    invalid = right = changed = unsteered = 0
    guide_ms = total_ms = 0.0
    for case, temperature in product(cases, ("0", "1.5")):
        result = ours.run(case, ROOM, "--temperature", temperature)
        invalid += not case.is_valid(result["text"])
        if result["finish_reason"] == "stop":
            cut = ours.run(case, ROOM, "--temperature", temperature, "--budget", "cut")
            unsteered += 1
            changed += cut["tokens"] != result["tokens"]
        if temperature == "0":
            right += case.fields_right(result["text"])
            guide_ms += result["timings"]["guide_ms"]
            total_ms += result["timings"]["prompt_ms"] + result["timings"]["generate_ms"]
    return {
        "invalid": invalid,
        "fields_right": right,
        "guide_share": round(guide_ms / total_ms, 4),
        "with_room": unsteered,
        "changed_by_steering": changed,
    }


def check_tight(ours: Ours, cases: list[Case], limit: int, temperature: str) -> dict[str, int]:
    results = [(case, ours.run(case, limit, "--temperature", temperature)) for case in cases]
    made = [(case, result) for case, result in results if result]
    return {
        "refused": len(cases) - len(made),
        "steered": sum(result["budget_steered"] for _, result in made),
        "invalid": sum(not c.is_valid(r["text"]) or len(r["tokens"]) > limit for c, r in made),
    }


def check_peer(name: str, cases: list[Case], whitespace: str) -> dict[str, int]:
    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModelForCausalLM.from_pretrained(name, torch_dtype=torch.float32)
    vocabulary = llguidance.hf.from_tokenizer(tokenizer, n_vocab=model.config.vocab_size)
    invalid = right = 0
    for case in cases:
        settings = PEER_WHITESPACE[whitespace]
        grammar = llguidance.LLMatcher.grammar_from_json_schema(case.schema, defaults=settings)
        matcher = llguidance.LLMatcher(vocabulary, grammar)
        messages = [{"role": "user", "content": case.prompt}]
        ids = tokenizer.apply_chat_template(messages, add_generation_prompt=True)
        cache = None
        tokens: list[int] = []
        while len(tokens) < ROOM and not matcher.is_stopped():
            with torch.no_grad():
                output = model(torch.tensor([ids]), past_key_values=cache, use_cache=True)
            allowed = torch.frombuffer(bytearray(matcher.compute_logit_bias()), dtype=torch.uint8)
            ids = [int(output.logits[0, -1].masked_fill(allowed == 0, -torch.inf).argmax())]
            cache = output.past_key_values
            matcher.consume_token(ids[0])
            tokens += ids
        text = tokenizer.decode(tokens, skip_special_tokens=True)
        invalid += not case.is_valid(text)
        right += case.fields_right(text)
    return {"invalid": invalid, "fields_right": right}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", type=Path, metavar="TASKS")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--command", default="build/tokenloom")
    parser.add_argument("--threads", type=int, help="for both engines")
    given = parser.parse_args()
    torch.set_num_threads(given.threads or torch.get_num_threads())
    cases = [
        Case(f"{task['instruction']}\n\n{case['text']}", task["schema"], case["expected"])
        for task in json.loads(given.tasks.read_text(encoding="utf-8"))
        for case in task["cases"]
    ]
    print(f"{len(cases)} cases, {sum(len(case.expected) for case in cases)} fields", flush=True)
    ours = Ours(given.command, given.model, given.threads)
    roomy = check_with_room(ours, cases)
    print(f"max_tokens {ROOM}: {roomy}", flush=True)
    failed = bool(roomy["invalid"] or roomy["changed_by_steering"] or roomy["guide_share"] >= 0.02)
    for limit, temperature in product(TIGHT, ("0", "1.5")):
        tight = check_tight(ours, cases, limit, temperature)
        print(f"max_tokens {limit}, temperature {temperature}: {tight}", flush=True)
        failed |= tight["invalid"] > 0
    for whitespace in PEER_WHITESPACE:
        peer = check_peer(given.model, cases, whitespace)
        print(f"transformers with llguidance, {whitespace}: {peer}", flush=True)
        failed |= peer["fields_right"] > roomy["fields_right"] + 2
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
