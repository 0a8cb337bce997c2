"""Compares our quantisers and arithmetic with llama.cpp's, by the KL divergence from f32.

Each side quantises the same f32 GGUF file and is measured against its own f32 logits, on the same
tokens: the second half of 8 windows of 512. The text is the language reference in Python's help.
llama.cpp's results stay in FOLDER and are used again. Fails if a ratio is above 1.05.
"""

import argparse
import json
import re
import struct
import subprocess
import sys
from pathlib import Path
from pydoc_data.topics import topics

WINDOW = 512
WINDOWS = 8
LIMIT = 1.05
TOPICS = ("objects", "execmodel", "exceptions", "naming", "types")


def run(*words: object) -> str:
    done = subprocess.run([str(word) for word in words], capture_output=True, text=True, check=True)
    return done.stdout + done.stderr


def run_peer(options: argparse.Namespace, model: Path, *flags: str) -> str:
    folder = options.folder
    return run(
        options.llama / "llama-perplexity",
        *("-m", model, "-f", folder / "text.txt", "--no-escape", "-t", options.threads),
        *("-c", WINDOW, "-b", WINDOW, "--chunks", WINDOWS),
        *("--kl-divergence-base", folder / "f32.logits", *flags),
    )


def check_tokens(options: argparse.Namespace) -> None:
    """llama.cpp's file of logits starts with a name, three sizes and the tokens."""
    count = WINDOW * WINDOWS
    with (options.folder / "f32.logits").open("rb") as logits:
        theirs = list(struct.unpack(f"<20x{count}i", logits.read(20 + 4 * count)))
    text = (options.folder / "text.txt").read_text(encoding="utf-8")
    ours = [int(word) for word in run(options.tokenloom, "tokenize", options.model, text).split()]
    if ours[:count] != theirs:
        sys.exit("the two sides tokenize the text differently")


def their_divergence(options: argparse.Namespace, kind: str) -> float:
    log = options.folder / f"{kind}.log"
    if not log.exists():
        model = options.folder / f"{kind}.gguf"
        run(options.llama / "llama-quantize", options.model, model, kind, options.threads)
        log.write_text(run_peer(options, model, "--kl-divergence"), encoding="utf-8")
    return float(re.findall(r"Mean +KLD: +([0-9.]+)", log.read_text(encoding="utf-8"))[0])


def our_divergence(options: argparse.Namespace, kind: str) -> float:
    output = run(
        *(options.tokenloom, "perplexity", options.model, options.folder / "text.txt", "--json"),
        *("--weights", kind, "--against", options.model, "--threads", options.threads),
        *("--window", WINDOW, "--windows", WINDOWS, "--skip", WINDOW // 2 + 1),
    )
    return float(json.loads(output)["kl_divergence"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="an f32 GGUF file")
    parser.add_argument("llama", type=Path, help="the folder of llama.cpp's programs")
    parser.add_argument("folder", type=Path, help="for working files")
    parser.add_argument("--types", nargs="+", default=["q8_0", "q4_0", "q4_k_m"])
    parser.add_argument("--tokenloom", default="build/tokenloom")
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    if not (options.folder / "f32.log").exists():
        text = " ".join(" ".join(topics[name] for name in TOPICS).split())
        (options.folder / "text.txt").write_text(text, encoding="utf-8")
        (options.folder / "f32.log").write_text(run_peer(options, options.model), encoding="utf-8")
    theirs = {kind: their_divergence(options, kind) for kind in options.types}
    check_tokens(options)
    worst = 0.0
    print(f"{'type':8} {'tokenloom':>10} {'llama.cpp':>10} {'ratio':>6}")
    for kind, their in theirs.items():
        our = our_divergence(options, kind)
        worst = max(worst, our / their)
        print(f"{kind:8} {our:10.6f} {their:10.6f} {our / their:6.3f}", flush=True)
    sys.exit(worst > LIMIT)


if __name__ == "__main__":
    main()
