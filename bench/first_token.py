"""Times tokenloom and llama.cpp from process start to the first token, and takes their peak memory.

The two alternate, so that a drift in the machine's speed touches both alike.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

TOKENLOOM = Path(__file__).resolve().parent.parent / "build" / "tokenloom"
PROMPT_TOKENS = 16
NEW_TOKENS = "4"
ROW = "{:<10} {:>10} {:>17} {:>13}"


@dataclass(frozen=True)
class Run:
    milliseconds: float
    peak_megabytes: float
    log: str


def our_command(arguments: argparse.Namespace, prompt: str) -> list[str]:
    flags = ["--raw", "--temperature", "0", "--max-tokens", NEW_TOKENS]
    return [
        str(TOKENLOOM),
        "run",
        arguments.model,
        prompt,
        *flags,
        f"--threads={arguments.threads}",
    ]


def peer_command(arguments: argparse.Namespace, prompt: str) -> list[str]:
    lean_start = ["-c", "4096", "-fit", "off", "--no-warmup"]
    tokens_only = ["-no-cnv", "--no-display-prompt"]
    flags = [*lean_start, *tokens_only, "--temp", "0", "-n", NEW_TOKENS]
    return [arguments.peer, "-m", arguments.model, "-p", prompt, *flags, "-t", arguments.threads]


def measure(command: list[str]) -> Run:
    """Both programs write nothing to stdout before their first token."""
    with tempfile.TemporaryFile() as log_file:
        start = time.perf_counter()
        with subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=log_file
        ) as process:
            assert process.stdout
            first = process.stdout.read(1)
            elapsed = time.perf_counter() - start
            text = first + process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
        log_file.seek(0)
        log = log_file.read().decode(errors="replace")
    if process.returncode != 0 or not text.strip():
        sys.exit(f"{log}{command[0]} failed or gave no text")
    return Run(elapsed * 1000, usage.ru_maxrss * 1024 / 1e6, log)


def find_prompt(arguments: argparse.Namespace) -> str:
    """A word that is one token, as often as it takes beside what the tokenizer adds."""
    words = PROMPT_TOKENS
    for _ in range(3):
        prompt = " ".join(["a"] * words)
        command = [*our_command(arguments, prompt), "--report"]
        finished = subprocess.run(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=False
        )
        if finished.returncode != 0:
            sys.exit(1)
        count = json.loads(finished.stdout)["usage"]["prompt_tokens"]
        if count == PROMPT_TOKENS:
            return prompt
        words = words * PROMPT_TOKENS // count
    sys.exit(f"found no prompt of {PROMPT_TOKENS} tokens for this vocabulary")


def check_peer_prompt(run: Run) -> None:
    count = re.search(r"prompt eval time =[^/]*/ *(\d+) tokens", run.log)
    if not count or int(count[1]) != PROMPT_TOKENS:
        sys.exit(f"{run.log}llama.cpp did not report a prompt of {PROMPT_TOKENS} tokens")


def report(name: str, runs: list[Run]) -> float:
    times = [run.milliseconds for run in runs]
    median = statistics.median(times)
    peak = max(run.peak_megabytes for run in runs)
    print(ROW.format(name, f"{median:.0f}", f"{min(times):.0f} to {max(times):.0f}", f"{peak:.0f}"))
    return median


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a GGUF file")
    parser.add_argument("peer", help="the path of llama.cpp's llama-completion")
    parser.add_argument("--threads", default="2")
    parser.add_argument("--runs", type=int, default=9)
    arguments = parser.parse_args()
    if arguments.runs < 1:
        parser.error("--runs must be at least 1")
    for program in (TOKENLOOM, arguments.peer):
        if not os.access(program, os.X_OK):
            parser.error(f"{program} is not a program")

    # These first runs also warm the file cache.
    prompt = find_prompt(arguments)
    check_peer_prompt(measure(peer_command(arguments, prompt)))
    ours, theirs = [], []
    for _ in range(arguments.runs):
        ours.append(measure(our_command(arguments, prompt)))
        theirs.append(measure(peer_command(arguments, prompt)))

    size = Path(arguments.model).stat().st_size / 1e6
    print(f"{arguments.model}: {size:.0f} MB, {PROMPT_TOKENS} prompt tokens")
    print(ROW.format("", "median ms", "range ms", "peak RSS MB"))
    ratio = report("tokenloom", ours) / report("llama.cpp", theirs)
    print(f"tokenloom takes {ratio:.2f} of llama.cpp's time")


if __name__ == "__main__":
    main()
