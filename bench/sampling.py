"""Times one top-p draw from a long row of logits against llama.cpp's sampler chain.

Each side makes one native call for a draw, in turn and on the same rows. llama.cpp's chain is only
top-p and the draw, and the array of candidates that it needs is filled outside the time. The
figure is the median CPU time.
"""

import argparse
import ctypes
import statistics
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests" / "reference"))
from library import BUILD, Library
from sampler_bindings import Llama, Sampling, TokenArray, token_data

ROWS = 8
ROW = "{:<8} {:>12} {:>14} {:>14} {:>7}"


def make_row(generator: Any, size: int, shape: str) -> Any:
    """A bell of logits, over which a peaked row has 20 likely tokens."""
    logits = generator.normal(0, 1 if shape == "flat" else 2, size)
    if shape == "peaked":
        logits[generator.choice(size, 20, replace=False)] = 22 - 1.5 * np.log(np.arange(1, 21))
    return logits.astype(np.float32)


def time_ours(library: Library, sampler: object, row: Any, top_p: float, random: float) -> int:
    sampling = Sampling(size=ctypes.sizeof(Sampling), temperature=1, top_p=top_p)
    token = ctypes.c_int32()
    logits = row.copy()
    arguments = ctypes.byref(token), sampler, logits.ctypes, ctypes.byref(sampling), None
    sample = library.functions.tl_sample
    number = ctypes.c_double(random)
    start = time.thread_time_ns()
    status = sample(*arguments, number, None)
    taken = time.thread_time_ns() - start
    if status != 0:
        sys.exit("tl_sample failed")
    return taken


def time_theirs(llama: Llama, chain: object, row: Any) -> tuple[int, int]:
    """Also gives the number of tokens that were kept."""
    data = token_data(row)
    array = TokenArray(data.ctypes.data, len(data), -1, False)
    apply = llama.functions.llama_sampler_apply
    start = time.thread_time_ns()
    apply(chain, ctypes.byref(array))
    return time.thread_time_ns() - start, array.size


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("libllama", type=Path, help="llama.cpp's libllama.so")
    parser.add_argument("--build", type=Path, default=BUILD)
    parser.add_argument("--size", type=int, default=152_000)
    parser.add_argument("--top-p", type=float, default=0.95)
    parser.add_argument("--draws", type=int, default=400)
    arguments = parser.parse_args()
    llama = Llama(arguments.libllama)
    chain = llama.make("sampler_chain_init", ctypes.c_bool(True))  # without its own timers
    for step in ("top_p", arguments.top_p, ctypes.c_size_t(1)), ("dist", 0):
        added = llama.make(f"sampler_init_{step[0]}", *step[1:])
        llama.functions.llama_sampler_chain_add(chain, added)
    generator = np.random.default_rng(0)
    print(ROW.format("row", "tokens kept", "tokenloom, us", "llama.cpp, us", "ratio"))
    with Library(arguments.build) as library:
        sampler = library.make("sampler", "new", ctypes.c_size_t(arguments.size))
        for shape in "peaked", "flat":
            rows = [make_row(generator, arguments.size, shape) for _ in range(ROWS)]
            draws = []
            for index in range(arguments.draws):
                row = rows[index % ROWS]
                taken = time_ours(library, sampler, row, arguments.top_p, generator.random())
                draws.append((taken, *time_theirs(llama, chain, row)))
            ours, theirs, kept = map(statistics.median, zip(*draws, strict=True))
            times = f"{ours / 1000:.0f}", f"{theirs / 1000:.0f}"
            print(ROW.format(shape, round(kept), *times, f"{theirs / ours:.1f}x"))


if __name__ == "__main__":
    main()
