"""Makes tests/fixtures/quantizing with the quantisers of llama.cpp: give its libggml-base.so.

values.f32 holds runs of 2,048 values, each of another shape. errors.json has, for each type, the
squared error that llama.cpp leaves in each run.
"""

import ctypes
import json
import sys
from pathlib import Path

import gguf
import numpy as np

FOLDER = Path(__file__).resolve().parent.parent / "fixtures" / "quantizing"
RUN = 2048
TYPES = ("q8_0", "q5_1", "q5_0", "q4_1", "q4_0", "q6_K", "q4_K")


def main() -> None:
    random = np.random.default_rng(0)
    runs = [
        random.normal(0, 0.02, RUN),
        random.standard_t(3, RUN) * 0.1,
        random.uniform(-3, 3, RUN),
        random.normal(5, 1, RUN),
        random.normal(-5, 1, RUN),
        random.normal(0, 1, RUN) * (random.random(RUN) < 0.1),
        random.normal(0, 1, RUN) * np.repeat(10 ** random.uniform(-3, 0, RUN // 32), 32),
    ]
    values = np.array(runs, dtype="<f4")
    library = ctypes.CDLL(sys.argv[1])
    errors = {}
    for name in TYPES:
        kind = gguf.GGMLQuantizationType[name.upper()]
        blocks = np.zeros(gguf.quant_shape_to_byte_shape(values.shape, kind), np.uint8)
        quantize = library[f"quantize_row_{name}_ref"]
        quantize(values.ctypes, blocks.ctypes, ctypes.c_int64(values.size))
        misses = gguf.dequantize(blocks, kind).astype(np.float64) - values
        errors[name.lower()] = [float(f"{error:.6g}") for error in (misses**2).sum(axis=1)]
    FOLDER.mkdir(exist_ok=True)
    values.tofile(FOLDER / "values.f32")
    (FOLDER / "errors.json").write_text(json.dumps(errors) + "\n")


if __name__ == "__main__":
    main()
