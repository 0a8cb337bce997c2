"""Compares each step of the sampler with transformers or llama.cpp on seeded rows.

The rows are those of make_samplers.py, but more and longer. A row passes if the same tokens are
kept and each probability is within 1e-4 of itself.
"""

import argparse
import ctypes
import sys
from pathlib import Path
from typing import Any

import numpy as np
from library import BUILD, Library
from make_samplers import METHODS, TOKENIZER, Peers
from sampler_bindings import History, Sampling, texts

SIZES = [1, 2, 15, 16, 17, 100, 1000, 5003]
RAREST = 1e-36  # of the probabilities that 32 bits hold
ROW = "{:<22} {:>6} {:>7} {:>7} {:>14}"


def distribution(library: Library, sampler: object, tokenizer: object, case: Any) -> Any:
    settings = dict(case["settings"])
    breakers = settings.pop("dry_sequence_breakers", [])
    sampling = Sampling(
        size=ctypes.sizeof(Sampling),
        dry_sequence_breakers=texts(breakers),
        dry_sequence_breaker_count=len(breakers),
        dry_tokenizer=tokenizer,
        end_tokens=(ctypes.c_int32 * 1)(0),
        end_token_count=1,
        **settings,
    )
    if "mirostat_tau" in settings:
        sampling.mirostat_mu = ctypes.pointer(ctypes.c_double(2 * settings["mirostat_tau"]))
    seen = case["history"]
    history = History((ctypes.c_int32 * len(seen))(*seen), len(seen), case["prompt_count"])
    logits = np.full(case["size"], -np.inf, np.float32)
    logits[case["ids"]] = case["logits"]
    shares = np.empty_like(logits)
    arguments = sampler, logits.ctypes, ctypes.byref(sampling), ctypes.byref(history)
    library.call("tl_sample_distribution", shares.ctypes, *arguments)
    return shares


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("libllama", type=Path, help="llama.cpp's libllama.so")
    parser.add_argument("--build", type=Path, default=BUILD)
    parser.add_argument("--rows", type=int, default=1000)
    arguments = parser.parse_args()
    peers = Peers(arguments.libllama)
    failed = False
    print(ROW.format("step", "rows", "untied", "differ", "largest error"))
    with Library(arguments.build) as library:
        tokenizer = library.make("tokenizer", "load", bytes(TOKENIZER), None)
        samplers = {
            size: library.make("sampler", "new", ctypes.c_size_t(size))
            for size in [*SIZES, peers.size]
        }
        for method in METHODS:
            errors = []
            untied = 0
            for case in peers.cases(method, arguments.rows, SIZES):
                ours = distribution(library, samplers[case["size"]], tokenizer, case)
                theirs = np.zeros(case["size"])
                theirs[case["ids"]] = case["probabilities"]
                gaps = np.maximum(abs(ours - theirs) - RAREST, 0)
                errors.append((gaps / np.maximum(theirs, RAREST)).max())
                untied += case["untied"]
            differ = sum(not error <= 1e-4 for error in errors)
            print(ROW.format(method, len(errors), untied, differ, f"{max(errors):.1e}"))
            failed |= differ > 0
    sys.exit(failed)


if __name__ == "__main__":
    main()
