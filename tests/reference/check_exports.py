"""Exports vocabularies, and checks that `tokenizers` and tiktoken give our ids from the exports.

An export that the command refuses is reported with its reason, and is no failure.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import tiktoken
from make_tokenizers import EDGES, LINES
from tiktoken.load import load_tiktoken_bpe
from tokenizers import Tokenizer

TOKENLOOM = os.environ.get(
    "TOKENLOOM", str(Path(__file__).resolve().parents[2] / "build/tokenloom")
)

Encode = Callable[[str], list[int] | None]


def seeded_texts(count: int, words: list[str]) -> list[str]:
    """Slices of sample lines, runs, and the vocabulary's own words, glued at random."""
    rng = random.Random(0)

    def part() -> str:
        line = rng.choice(LINES + EDGES)
        start = rng.randrange(len(line) + 1)
        run = rng.choice(" \n\t1a-=") * rng.randrange(1, 40)
        return rng.choice([line[start : start + rng.randrange(30)], run, *rng.choices(words, k=3)])

    return ["".join(part() for _ in range(rng.randrange(8))) for _ in range(count)]


def tokenize(vocabulary: str, *flags: str, lines: str = "") -> subprocess.CompletedProcess[str]:
    command = [TOKENLOOM, "tokenize", vocabulary, *flags]
    return subprocess.run(command, input=lines, capture_output=True, encoding="utf-8", check=False)


def our_ids(vocabulary: str, texts: list[str], *flags: str) -> list[list[int]]:
    lines = "".join(json.dumps({"text": text}) + "\n" for text in texts)
    done = tokenize(vocabulary, "--jsonl", *flags, lines=lines)
    done.check_returncode()
    return [json.loads(line)["ids"] for line in done.stdout.splitlines()]


def open_json(path: Path, _: str) -> tuple[Encode, list[str]]:
    peer = Tokenizer.from_file(str(path))
    ids = sorted(peer.get_vocab().values())
    words = peer.decode_batch([[token] for token in ids], skip_special_tokens=False)
    added = [token.content for token in peer.get_added_tokens_decoder().values()]
    return lambda text: list(peer.encode(text).ids), words + added * (
        len(ids) // 50 // max(len(added), 1)
    )


def open_ranks(path: Path, rest: str) -> tuple[Encode, list[str]]:
    ranks = load_tiktoken_bpe(str(path))
    peer = tiktoken.Encoding("export", mergeable_ranks=ranks, **json.loads(rest))

    def encode(text: str) -> list[int] | None:
        """None where tiktoken would panic."""
        spelt = all(bytes([byte]) in ranks for byte in text.encode())
        return list(peer.encode(text, allowed_special="all")) if spelt else None

    return encode, [piece.decode(errors="ignore") for piece in ranks] + sorted(
        peer.special_tokens_set
    )


FORMATS = {
    "json": (open_json, []),
    "tiktoken": (open_ranks, ["--no-add-special"]),
}


def check(vocabulary: str, path: Path, count: int) -> bool:
    label = f"{Path(vocabulary).name} -> {path.suffix}"
    done = tokenize(vocabulary, "--export", str(path))
    if done.returncode != 0:
        reason = done.stderr.partition(f"cannot write {path}: ")[2].strip()
        print(f"{label}: {'refused' if reason else 'FAILED'}: {reason or done.stderr}")
        return bool(reason)
    open_peer, flags = FORMATS[path.suffix[1:]]
    encode, words = open_peer(path, done.stdout)
    texts = seeded_texts(count, words)
    rows = zip(texts, our_ids(vocabulary, texts, *flags), map(encode, texts), strict=True)
    compared = [(text, ours == theirs) for text, ours, theirs in rows if theirs is not None]
    wrong = [text for text, same in compared if not same]
    example = f"; the shortest miss is {min(wrong, key=len)!a}" if wrong else ""
    print(f"{label}: {len(compared) - len(wrong)} of {len(compared)} equal{example}")
    return bool(compared) and not wrong


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vocabularies", nargs="+", metavar="VOCAB")
    parser.add_argument("--texts", type=int, default=5000)
    arguments = parser.parse_args()
    os.environ["TIKTOKEN_CACHE_DIR"] = ""  # it would remember a file by its path
    with tempfile.TemporaryDirectory() as folder:
        results = [
            check(vocabulary, Path(folder, f"export.{extension}"), arguments.texts)
            for vocabulary in arguments.vocabularies
            for extension in FORMATS
        ]
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
