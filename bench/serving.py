"""Times tokenloom's server and llama.cpp's on one GGUF file: the tokens per second of several
clients together, and the time to the first token with and without a cached prefix.

The two alternate, and only one runs at a time.
"""

import argparse
import contextlib
import http.client
import json
import os
import random
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

TOKENLOOM = os.environ.get("TOKENLOOM", Path(__file__).resolve().parents[1] / "build" / "tokenloom")
PROMPT_TOKENS = 32
PREFIX_TOKENS = 1000
QUESTION_TOKENS = 16
ROW = "{:<10} {:>9} {:>13} {:>9} {:>10} {:>6}"


@dataclass(frozen=True)
class Run:
    tokens_per_second: float
    cold_ms: float
    cached_ms: float


def our_command(arguments: argparse.Namespace) -> list[str]:
    # Drafts are off, since a model that repeats itself would flatter them.
    flags = ["--draft=none", f"--parallel={arguments.clients}", f"--threads={arguments.threads}"]
    return [str(TOKENLOOM), "serve", arguments.model, *flags]


def peer_command(arguments: argparse.Namespace) -> list[str]:
    each = max(PREFIX_TOKENS + QUESTION_TOKENS, PROMPT_TOKENS + arguments.new_tokens) + 8
    sizes = ["-np", str(arguments.clients), "-c", str(each * arguments.clients)]
    return [arguments.peer, "-m", arguments.model, *sizes, "-t", arguments.threads]


def is_healthy(port: int) -> bool:
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        try:
            connection.request("GET", "/health")
            return connection.getresponse().status == 200
        except ConnectionError:
            return False


@contextlib.contextmanager
def serving(command: list[str]) -> Iterator[int]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    line = [*command, "--host", "127.0.0.1", "--port", str(port)]
    with tempfile.TemporaryFile() as log, subprocess.Popen(line, stdout=log, stderr=log) as process:
        try:
            while not is_healthy(port):
                if process.poll() is not None:
                    log.seek(0)
                    sys.exit(f"{log.read().decode(errors='replace')}{command[0]} did not start")
                time.sleep(0.05)
            yield port
        finally:
            process.terminate()


def complete(port: int, prompt: list[int], count: int, stream: bool) -> float:
    """The seconds to the whole answer, which must have `count` tokens."""
    body = {"prompt": prompt, "max_tokens": count, "temperature": 0, "ignore_eos": True}
    body |= {"stream": True, "stream_options": {"include_usage": True}} if stream else {}
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        start = time.perf_counter()
        headers = {"Content-Type": "application/json"}
        connection.request("POST", "/v1/completions", json.dumps(body), headers)
        text = connection.getresponse().read().decode()
        seconds = time.perf_counter() - start
    last = [line for line in text.split("\n") if "{" in line][-1].removeprefix("data: ")
    usage = json.loads(last).get("usage") or {}
    if (usage.get("prompt_tokens"), usage.get("completion_tokens")) != (len(prompt), count):
        sys.exit(f"expected {len(prompt)} and {count} tokens; got {last}")
    return seconds


def measure(command: list[str], arguments: argparse.Namespace, seed: int) -> Run:
    draw = random.Random(seed)

    def ids(count: int) -> list[int]:
        return [draw.randrange(100, 300) for _ in range(count)]

    with serving(command) as port, ThreadPoolExecutor(arguments.clients) as pool:

        def together(count: int) -> float:
            prompts = [ids(PROMPT_TOKENS) for _ in range(arguments.clients)]
            start = time.perf_counter()
            list(pool.map(lambda prompt: complete(port, prompt, count, True), prompts))
            return len(prompts) * count / (time.perf_counter() - start)

        together(2)
        rate = together(arguments.new_tokens)
        prefix = ids(PREFIX_TOKENS)
        cold, cached = (complete(port, prefix + ids(QUESTION_TOKENS), 1, False) for _ in range(2))
    return Run(rate, cold * 1000, cached * 1000)


def report(name: str, runs: list[Run]) -> float:
    rates = [run.tokens_per_second for run in runs]
    rate = statistics.median(rates)
    cold = statistics.median(run.cold_ms for run in runs)
    cached = statistics.median(run.cached_ms for run in runs)
    spread = f"{min(rates):.0f} to {max(rates):.0f}"
    times = [f"{cold:.0f}", f"{cached:.1f}", f"{cold / cached:.1f}"]
    print(ROW.format(name, f"{rate:.1f}", spread, *times))
    return rate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a GGUF file")
    parser.add_argument("peer", help="the path of llama.cpp's llama-server")
    parser.add_argument("--threads", default="2")
    parser.add_argument("--clients", type=int, default=8)
    parser.add_argument("--new-tokens", type=int, default=128)
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    if min(arguments.runs, arguments.clients, arguments.new_tokens) < 1:
        parser.error("--runs, --clients and --new-tokens must be at least 1")
    for program in (TOKENLOOM, arguments.peer):
        if not os.access(program, os.X_OK):
            parser.error(f"{program} is not a program")

    ours, theirs = [], []
    for seed in range(arguments.runs):
        ours.append(measure(our_command(arguments), arguments, seed))
        theirs.append(measure(peer_command(arguments), arguments, seed))

    print(
        f"{arguments.model}: {arguments.clients} streams of {arguments.new_tokens} tokens after "
        f"{PROMPT_TOKENS}; the first token after {PREFIX_TOKENS} + {QUESTION_TOKENS}"
    )
    print(ROW.format("", "tokens/s", "range", "cold ms", "cached ms", "gain"))
    ratio = report("tokenloom", ours) / report("llama.cpp", theirs)
    print(f"tokenloom serves {ratio:.2f} times llama.cpp's tokens per second")


if __name__ == "__main__":
    main()
