"""Times decoding from Python against the command, in alternating runs on the same prompt.

Run it with the Python that has the package. Both rates are taken from outside, as the tokens
between the first text and the last over the time between them, so they include all that each side
does between passes.
"""

import argparse
import os
import statistics
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import tokenloom

PROMPT = "The history of weaving begins"


def command_seconds(given: argparse.Namespace) -> tuple[float, str]:
    flags = [f"--threads={given.threads}", f"--max-tokens={given.tokens}", "--ignore-eos"]
    line = [given.command, "run", given.model, PROMPT, "--raw", "--draft=none", *flags]
    with subprocess.Popen(line, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as process:
        assert process.stdout
        text, times = b"", []
        while more := os.read(process.stdout.fileno(), 4096):
            text += more
            times.append(time.perf_counter())
    return times[-1] - times[0], text.decode()


def python_seconds(given: argparse.Namespace) -> tuple[float, str]:
    text, times = "", []
    with tokenloom.Model(given.model, threads=given.threads) as model:
        stream = model.stream(
            PROMPT, raw=True, draft="none", max_tokens=given.tokens, ignore_eos=True
        )
        for more in stream:
            text += more
            times.append(time.perf_counter())
    return times[-1] - times[0], text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--command", default=Path(sysconfig.get_path("scripts"), "tokenloom"))
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--tokens", type=int, default=96)
    parser.add_argument("--repeat", type=int, default=15)
    given = parser.parse_args()
    pairs = []
    for _ in range(given.repeat):
        (theirs, expected), (ours, text) = command_seconds(given), python_seconds(given)
        if text.strip() != expected.strip():
            sys.exit("the package and the command wrote different texts")
        pairs.append(((given.tokens - 1) / theirs, (given.tokens - 1) / ours))
    command, python = map(statistics.median, zip(*pairs, strict=True))
    low, middle, high = statistics.quantiles(ours / theirs for theirs, ours in pairs)
    print(f"command {command:.1f} tokens/s, Python {python:.1f} tokens/s")
    print(f"Python's rate is {middle:.3f} of the command's (quartiles {low:.3f} to {high:.3f})")


if __name__ == "__main__":
    main()
