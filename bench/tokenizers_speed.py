"""Compares the speed of encoding on one thread with tiktoken's and that of `tokenizers`.

The text is the first files below two folders, half prose and half code, with one call for each
file. Each round loads every tokenizer afresh, so none has seen the text. The figure is the best
round's CPU time. The peers read our exports, through their fastest calls, and must give our ids.
"""

import argparse
import contextlib
import ctypes
import gzip
import importlib
import json
import os
import random
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import tiktoken
from tiktoken.load import load_tiktoken_bpe
from tokenizers import Tokenizer

BUILD = Path(__file__).resolve().parent.parent / "build"
PARSE_SPECIAL = 2
RUN_BYTES = 10_000_000
RANDOM_DIGITS = "".join(random.Random(0).choices("0123456789", k=RUN_BYTES))
RUNS = {"letter": "a", "spaces": " ", "digit": "7", "digits": RANDOM_DIGITS}
ROW = "{:<28} {:>7} {:>16} {:>16} {:>27}"

# The seconds that a freshly loaded tokenizer takes for some texts, and its ids for each.
Timing = tuple[float, list[list[int]]]


class Library:
    """Tokenloom's C API. Any buffer that is large enough serves as its tl_error."""

    def __init__(self, path: Path) -> None:
        self.calls = ctypes.CDLL(str(path))
        self.error = ctypes.create_string_buffer(1 << 16)

    @contextlib.contextmanager
    def load(self, path: Path) -> Iterator[ctypes.c_void_p]:
        handle = ctypes.c_void_p()
        if self.calls.tl_tokenizer_load(ctypes.byref(handle), bytes(path), None, self.error):
            sys.exit(f"{path} does not load; `tokenloom tokenize` says why")
        yield handle
        self.calls.tl_tokenizer_free(handle)

    def export(self, source: Path, target: Path) -> dict[str, Any] | None:
        """None if the format cannot hold the vocabulary."""
        rest = ctypes.c_char_p()
        with self.load(source) as handle:
            status = self.calls.tl_tokenizer_export(
                ctypes.byref(rest), handle, bytes(target), self.error
            )
        return None if status else dict(json.loads(rest.value or "{}"))

    def encode(self, handle: ctypes.c_void_p, text: str) -> bytes:
        data = text.encode()
        ids, count = ctypes.c_void_p(), ctypes.c_size_t()
        results = ctypes.byref(ids), ctypes.byref(count)
        size = ctypes.c_size_t(len(data))
        if self.calls.tl_tokenizer_encode(*results, handle, data, size, PARSE_SPECIAL, self.error):
            sys.exit("encoding failed")
        copy = ctypes.string_at(ids, 4 * count.value)
        self.calls.tl_free(ids)
        return copy


def timed(encode: Callable[[str], Any], ids_of: Callable[[Any], Any], texts: list[str]) -> Timing:
    seconds, ids = 0.0, []
    for text in texts:
        start = time.process_time()
        result = encode(text)
        seconds += time.process_time() - start
        ids.append(list(ids_of(result)))
    return seconds, ids


def time_ours(library: Library, path: Path, texts: list[str]) -> Timing:
    with library.load(path) as handle:
        return timed(
            lambda text: library.encode(handle, text), lambda ids: memoryview(ids).cast("i"), texts
        )


def time_tokenizers(path: Path, texts: list[str]) -> Timing:
    encode = Tokenizer.from_file(str(path)).encode_batch_fast
    return timed(
        lambda text: encode([text], add_special_tokens=False), lambda batch: batch[0].ids, texts
    )


def tiktoken_pattern(name: str) -> str | None:
    """Its own spelling of a pattern that it knows, which runs faster there than ours."""
    known = importlib.import_module("tiktoken_ext.openai_public")
    build = known.ENCODING_CONSTRUCTORS.get(name)
    with mock.patch.multiple(
        known, load_tiktoken_bpe=mock.DEFAULT, data_gym_to_mergeable_bpe_ranks=mock.DEFAULT
    ):
        return str(build()["pat_str"]) if build else None


def time_tiktoken(path: Path, settings: dict[str, Any], texts: list[str]) -> Timing:
    peer = tiktoken.Encoding("peer", mergeable_ranks=load_tiktoken_bpe(str(path)), **settings)
    return timed(
        lambda text: peer.encode_to_numpy(text, allowed_special="all"),
        lambda ids: ids.tolist(),
        texts,
    )


def read_texts(folder: Path, patterns: list[str], size: int) -> list[str]:
    """Distinct files in UTF-8, at most 200 kB of each, until they make `size` bytes."""
    texts: dict[str, None] = {}
    for path in sorted(path for pattern in patterns for path in folder.rglob(pattern)):
        with contextlib.suppress(OSError, UnicodeDecodeError):
            data = path.read_bytes()
            text = (gzip.decompress(data) if path.suffix == ".gz" else data).decode()[:200_000]
            size -= 0 if text in texts else len(text.encode())
            texts[text] = None
        if size <= 0:
            return list(texts)
    sys.exit(f"{folder} has too little text")


def compare(library: Library, path: Path, texts: list[str], rounds: int, folder: Path) -> list[str]:
    """Our MB/s, then each peer's with our ratio to it."""
    ranks, document = folder / "peer.tiktoken", folder / "peer.json"
    rivals: dict[str, Callable[[], Timing]] = {"ours": lambda: time_ours(library, path, texts)}
    if settings := library.export(path, ranks):
        settings["pat_str"] = tiktoken_pattern(path.stem) or settings["pat_str"]
        rivals["tiktoken"] = lambda: time_tiktoken(ranks, settings, texts)
    if library.export(path, document) is not None:
        rivals["tokenizers"] = lambda: time_tokenizers(document, texts)
    best = dict.fromkeys(rivals, float("inf"))
    for _ in range(rounds):
        results = {name: run() for name, run in rivals.items()}
        for name, (seconds, ids) in results.items():
            if ids != results["ours"][1]:
                sys.exit(f"{path}: {name} gives other ids")
            best[name] = min(best[name], seconds)
    megabytes = sum(len(text.encode()) for text in texts) / 1e6
    peers = [
        f"{megabytes / best[name]:.1f} ({best[name] / best['ours']:.1f}x)" if name in best else "-"
        for name in ("tiktoken", "tokenizers")
    ]
    return [f"{megabytes / best['ours']:.1f}", *peers]


def compare_runs(library: Library, path: Path, prose: str, rounds: int) -> str:
    """The time for each run, as a multiple of that for as much prose."""

    def seconds(text: str) -> float:
        return min(time_ours(library, path, [text])[0] for _ in range(rounds))

    usual = seconds(prose) * RUN_BYTES / len(prose.encode())
    ratios = (seconds(run * (RUN_BYTES // len(run))) / usual for run in RUNS.values())
    return " ".join(f"{ratio:.1f}" for ratio in ratios)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vocabularies", nargs="+", type=Path, metavar="VOCAB_FILE")
    parser.add_argument("--library", type=Path, default=BUILD / "libtokenloom.so")
    parser.add_argument("--prose", type=Path, default=Path("/usr/share/doc"))
    parser.add_argument("--code", type=Path, default=Path(os.__file__).parent)
    parser.add_argument("--megabytes", type=float, default=4)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    os.environ.update(TOKENIZERS_PARALLELISM="false", TIKTOKEN_CACHE_DIR="")
    library = Library(arguments.library)
    half = int(arguments.megabytes * 500_000)
    prose = read_texts(
        arguments.prose, ["README*", "NEWS*", "*.md", "*.txt", "*.rst", "copyright"], half
    )
    texts = prose + read_texts(arguments.code, ["*.py"], half)
    print(ROW.format("", "MB/s", "tiktoken", "tokenizers", " ".join(RUNS)))
    for path in arguments.vocabularies:
        with tempfile.TemporaryDirectory() as folder:
            speeds = compare(library, path, texts, arguments.rounds, Path(folder))
        runs = compare_runs(library, path, "".join(prose), arguments.rounds)
        print(ROW.format(path.name, *speeds, runs), flush=True)


if __name__ == "__main__":
    main()
