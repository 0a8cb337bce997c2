"""Writes to FOLDER a tiny model for each weight type that no fixture or `weights` gives."""

import sys
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
sys.path.append(str(TESTS / "cli"))

from compare_arm import RANDOM, with_random_blocks  # noqa: E402

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
for kind in RANDOM:
    with_random_blocks(TESTS / "fixtures/models/llama-q8_0.gguf", kind, folder / f"{kind}.gguf")
