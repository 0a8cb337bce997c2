"""Checks what `convert` makes of each tiny model with llama.cpp, gguf and transformers.

llama.cpp must give the same logits from our GGUF file as from the reference one, the gguf package
must find the reference's tensors in it, and transformers must give the saved logits from the folder
that we make of the reference file.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

MODELS = Path(__file__).resolve().parent.parent / "fixtures" / "models"


def run(*words: object) -> None:
    subprocess.run([str(word) for word in words], capture_output=True, check=True)


def peer_logits(program: Path, model: Path, text: str, scratch: Path) -> bytes:
    """The tokens of 128 positions and the log-probabilities of the last 63, in 16 bits."""
    saved = scratch / "logits"
    run(
        *(program, "-m", model, "-p", text * 4, "-c", 128, "-b", 128, "--chunks", 1, "-t", 1),
        *("--no-escape", "--no-warmup", "--kl-divergence-base", saved),
        *("--override-kv", "general.name=str:tiny"),  # by Phi-3's name it expects certain tokens
    )
    logits = saved.read_bytes()
    saved.unlink()
    return logits


def read_tensors(path: Path) -> dict[str, Any]:
    return {t.name: gguf.dequantize(t.data, t.tensor_type) for t in gguf.GGUFReader(path).tensors}


def same_tensors(ours: Path, reference: Path) -> bool:
    """RoPE's divisors may differ in the last place."""
    first, second = read_tensors(ours), read_tensors(reference)
    return first.keys() == second.keys() and all(
        np.allclose(first[name], second[name], 1e-6 if "rope" in name else 0, 0) for name in first
    )


def same_logits(folder: Path, name: str, expected: dict[str, Any]) -> bool:
    model = AutoModelForCausalLM.from_pretrained(
        folder, torch_dtype=torch.float32, attn_implementation="eager"
    )
    inputs = AutoTokenizer.from_pretrained(folder)(expected["prompt"], return_tensors="pt")
    logits = model(**inputs).logits[0, expected["positions"]].numpy().ravel()
    return bool(np.allclose(logits, np.fromfile(MODELS / f"{name}.logits", "<f4"), 0, 1e-4))


def check(options: argparse.Namespace, name: str, scratch: Path) -> dict[str, bool]:
    reference = MODELS / f"{name}.gguf"
    expected = json.loads((MODELS / f"{name}.json").read_text(encoding="utf-8"))
    file, folder = scratch / f"{name}.gguf", scratch / name
    run(options.tokenloom, "convert", MODELS / name, file)
    run(options.tokenloom, "convert", reference, folder)
    ours, theirs = (
        peer_logits(options.program, model, expected["prompt"], scratch)
        for model in (file, reference)
    )
    return {
        "gguf": same_tensors(file, reference),
        "llama.cpp": ours == theirs and len(ours) > 63 * 256,
        "transformers": same_logits(folder, name, expected),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="llama.cpp's llama-perplexity")
    parser.add_argument("--tokenloom", default="build/tokenloom")
    options = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    passed = True
    with tempfile.TemporaryDirectory() as scratch:
        for name in sorted(p.stem for p in MODELS.glob("*.gguf") if p.with_suffix("").is_dir()):
            results = check(options, name, Path(scratch))
            print(name, results, flush=True)
            passed &= all(results.values())
    sys.exit(not passed)


if __name__ == "__main__":
    main()
