"""Measures what each way to a long context saves and costs, on a text of 35,000 tokens or more.

Each part prints rows for docs/long-context.md. Only `cost`, `flat` and `depth` are timed.
"""

import argparse
import json
import os
import random
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

TOKENLOOM = Path(__file__).resolve().parent.parent / "build" / "tokenloom"
PROMPT = 2048
SCORED = 256
SHARES = [100, 50, 25]
POLICIES = ["streaming", "h2o", "snapkv", "pyramidkv"]
STREAM = 20000
CACHE = 512
STRIDE = 64
Options = dict[str, Any]


def flags_of(options: Options) -> list[str]:
    return [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]


class Bench:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments = arguments
        self.model: str = arguments.model

    def run(self, name: str, options: Options, *words: str) -> tuple[list[Any], float]:
        """The JSON lines of a command, and its peak memory in MB."""
        engine = {"weights": "q8_0", "threads": self.arguments.threads}
        line = [self.arguments.command, name, self.model, *words, *flags_of(engine | options)]
        with subprocess.Popen(line, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as process:
            assert process.stdout
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        if status != 0:
            raise SystemExit(f"{name} failed")
        return [json.loads(each) for each in output.splitlines()], usage.ru_maxrss * 1024 / 1e6

    def perplexity(self, options: Options) -> float:
        (result,), _ = self.run("perplexity", options, self.arguments.text, "--json")
        return float(result["perplexity"])

    def decode(self, options: Options, depth: int) -> float:
        """Tokens per second."""
        plan = {"depth": depth, "prompt_tokens": 0, "new_tokens": 128, "repeat": 3}
        (result,), _ = self.run("bench", options | plan, "--json")
        return float(result["decode_tps"])

    def rates(self, rows: list[Options], depth: int) -> list[float]:
        """For each, the median of three alternating runs."""
        rounds = [[self.decode(own, depth) for own in rows] for _ in range(3)]
        return [statistics.median(own) for own in zip(*rounds, strict=True)]

    def describe(self, options: Options) -> Any:
        line = [self.arguments.command, "inspect", self.model, "--json", *flags_of(options)]
        return json.loads(subprocess.check_output(line))


def settings() -> list[tuple[str, Options]]:
    """All of the cache is room for the prompt and what follows it."""
    return [("full | 100%", {})] + [
        (f"{name} | {share}%", {"kv_policy": name, "kv_budget": (PROMPT + SCORED) * share // 100})
        for name in POLICIES
        for share in SHARES
    ]


def passkey_prompts(bench: Bench) -> list[tuple[list[int], str]]:
    """Five digits at evenly spread depths of the text, and a sentence that asks for them."""

    def ids(text: str) -> list[int]:
        line = [bench.arguments.command, "tokenize", bench.model, "--jsonl", "--no-add-special"]
        output = subprocess.check_output(line, input=json.dumps({"text": text}), text=True)
        return list(json.loads(output)["ids"])

    text = ids(Path(bench.arguments.text).read_text(encoding="utf-8"))
    question = ids("\n\nWhat is the pass key? The pass key is")
    draw = random.Random(1)
    prompts = []
    for trial in range(bench.arguments.trials):
        key = str(draw.randrange(10000, 100000))
        needle = ids(f"\n\nThe pass key is {key}. Remember it. {key} is the pass key.\n\n")
        filler = text[trial * 1000 :][: PROMPT - len(needle) - len(question)]
        depth = int(len(filler) * (trial + 0.5) / bench.arguments.trials)
        prompts.append((filler[:depth] + needle + filler[depth:] + question, key))
    return prompts


def ask(bench: Bench, rows: list[tuple[str, Options]]) -> None:
    """Prompt by prompt, so that policies that may take the full cache's entries find them."""
    prompts = passkey_prompts(bench)
    with tempfile.NamedTemporaryFile("w", suffix=".jsonl") as file:
        for prompt, _ in prompts:
            file.writelines(json.dumps({"prompt": prompt} | own) + "\n" for _, own in rows)
        file.flush()
        results, _ = bench.run("batch", {"max_tokens": 8, "temperature": 0}, file.name, "--raw")
    for place, (name, _) in enumerate(rows):
        answers = results[place :: len(rows)]
        found = sum(key in it["text"] for it, (_, key) in zip(answers, prompts, strict=True))
        print(f"| {name} | {found}/{len(prompts)} |")


def passkey(bench: Bench) -> None:
    ask(bench, settings())


def wide(bench: Bench) -> None:
    """Pooling that covers all the digits of a key."""
    pooling = {"kv_pooling": "max", "kv_kernel": 15}
    rows = [(name, own | pooling) for name, own in settings() if name.startswith("snapkv")]
    ask(bench, rows)


def loss(bench: Bench) -> None:
    plan = {"window": PROMPT + SCORED, "skip": PROMPT + 1, "windows": 4}
    for name, own in settings():
        print(f"| {name} | {bench.perplexity(plan | own):.2f} |", flush=True)


def cost(bench: Bench) -> None:
    """Memory is that of one request, since `bench` holds a copy of the cache too."""
    prompt, _ = passkey_prompts(bench)[0]
    rates = bench.rates([own for _, own in settings()], PROMPT)
    for (name, own), rate in zip(settings(), rates, strict=True):
        with tempfile.NamedTemporaryFile("w", suffix=".jsonl") as file:
            print(json.dumps({"prompt": prompt, "ignore_eos": True}), file=file, flush=True)
            _, peak = bench.run("batch", own | {"max_tokens": 128}, file.name, "--raw")
        cache = bench.describe(own | {"context": PROMPT})["kv_cache"]["bytes"] / 1e6
        print(f"| {name} | {cache:.1f} | {peak:.0f} | {rate:.0f} |", flush=True)


def sinks(bench: Bench) -> None:
    """All three score the same tokens. A recomputed window moves by STRIDE."""
    skip = CACHE - STRIDE
    windows = -(-(STREAM - skip) // STRIDE)
    stream = {"window": skip + windows * STRIDE, "skip": skip, "windows": 1}
    stream_options: Options = stream | {"kv_policy": "streaming", "kv_budget": CACHE}
    recomputed = {"window": CACHE, "skip": skip, "stride": STRIDE, "windows": windows}
    for name, own in [
        ("4 sinks", stream_options),
        ("no sinks", stream_options | {"kv_sinks": 0}),
        ("recomputed", recomputed),
    ]:
        print(f"| {name} | {bench.perplexity(own):.2f} |", flush=True)


def flat(bench: Bench) -> None:
    policy = {"kv_policy": "streaming", "kv_budget": CACHE, "windows": 1}
    for length in [STREAM // 10, STREAM]:
        start = time.perf_counter()
        _, peak = bench.run(
            "perplexity", policy | {"window": length}, bench.arguments.text, "--json"
        )
        reading = length / (time.perf_counter() - start)
        rate = bench.decode({"kv_policy": "streaming", "kv_budget": CACHE}, length)
        print(f"| {length} | {peak:.1f} | {reading:.0f} | {rate:.0f} |", flush=True)


def types(bench: Bench) -> None:
    for name in ["f16", "q8_0"]:
        size = bench.describe({"kv_type": name, "context": 4096})["kv_cache"]["bytes"] / 1e6
        perplexity = bench.perplexity({"kv_type": name, "window": PROMPT, "windows": 4})
        print(f"| {name} | {size:.1f} | {perplexity:.3f} |", flush=True)


def depth(bench: Bench) -> None:
    names = ["f16", "q8_0"]
    rates = bench.rates([{"kv_type": name} for name in names], 4096)
    for name, rate in zip(names, rates, strict=True):
        print(f"| {name} | {rate:.1f} |")


def extend(bench: Bench) -> None:
    """Self-Extend, on the tokens just before four times the trained length."""
    end = 4 * bench.describe({})["context"]
    plan = {"window": end, "skip": end - PROMPT, "windows": 1, "self_extend_group": 8}
    print(f"| Self-Extend | {end} | {bench.perplexity(plan):.2f} |")


def plain(bench: Bench) -> None:
    """The same tokens at the end of shorter windows. MODEL must be a folder, since plain decoding
    gets past the trained length only on a copy that claims more."""
    trained = bench.describe({})["context"]
    tokenize = [bench.arguments.command, "tokenize", bench.model]
    tokens = subprocess.check_output(tokenize, input=Path(bench.arguments.text).read_bytes())
    with tempfile.TemporaryDirectory() as scratch:
        bench.model = shutil.copytree(bench.model, f"{scratch}/model")
        config = Path(bench.model) / "config.json"
        claim = {"max_position_embeddings": 4 * trained}
        config.write_text(json.dumps(json.loads(config.read_text()) | claim))
        for window in [trained, trained * 3 // 2]:
            last = b" ".join(tokens.split()[4 * trained - window : 4 * trained])
            text = Path(scratch) / "text"
            text.write_bytes(subprocess.check_output([*tokenize, "--decode"], input=last))
            plan = {"window": window, "skip": window - PROMPT, "windows": 1}
            (result,), _ = bench.run("perplexity", plan, str(text), "--json")
            print(f"| plain | {window} | {result['perplexity']:.2f} |", flush=True)


def main() -> None:
    functions = [passkey, wide, loss, cost, sinks, flat, types, depth, extend, plain]
    parts = {it.__name__: it for it in functions}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("model")
    parser.add_argument("text")
    parser.add_argument("--command", default=str(TOKENLOOM))
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--trials", type=int, default=16)
    arguments = parser.parse_args()
    parts[arguments.part](Bench(arguments))


if __name__ == "__main__":
    main()
