"""Makes tests/fixtures/blocks with the gguf package, and RoPE frequencies with transformers.

values.f32 holds the inputs, TYPE.blocks their encoding, and TYPE.f32 what that decodes to. The
package cannot encode the K and IQ types, so those blocks are random.
"""

from pathlib import Path

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Type
from numpy.typing import NDArray
from transformers import AutoConfig
from transformers.models.llama.modeling_llama import LlamaRotaryEmbedding

FIXTURES = Path(__file__).resolve().parent.parent / "fixtures"
FOLDER = FIXTURES / "blocks"
BLOCK = 32
# Where the f16 fields of a random block lie.
HALF_OFFSETS = {
    Type.Q6_K: (208,),
    Type.Q2_K: (80, 82),
    Type.Q3_K: (108,),
    Type.Q4_K: (0, 2),
    Type.Q5_K: (0, 2),
    Type.IQ4_NL: (0,),
    Type.IQ4_XS: (0,),
}


def make_values(random: np.random.Generator) -> NDArray[np.float32]:
    """Blocks of every magnitude that an f16 scale holds, then cases that rounding decides."""
    magnitudes = np.logspace(-9, 4, 56)[:, None]
    halves = np.arange(BLOCK - 1) - 15.5
    small = np.linspace(-1, 1, BLOCK - 2)
    below_half = np.nextafter(np.float32(0.5), np.float32(0))
    special = [
        np.zeros(BLOCK),
        np.r_[127, halves],  # Q8_0 ties
        np.r_[127, np.resize([below_half, -below_half], BLOCK - 1)],
        np.r_[-8, halves / 2 + 0.25],  # Q4_0 ties
        np.r_[3, small, -3],  # the first of two extremes sets the sign
        np.r_[small, -3, 3],
        1 + np.arange(BLOCK) * 2.0**-11,  # F16 ties
        1 + np.arange(BLOCK) * 2.0**-8,  # BF16 ties
    ]
    return np.vstack([random.standard_normal((56, BLOCK)) * magnitudes, *special]).astype("<f4")


def write_blocks() -> None:
    random = np.random.default_rng(0)
    values = make_values(random)
    values.tofile(FOLDER / "values.f32")
    kinds = (Type.F32, Type.F16, Type.BF16, Type.Q8_0, Type.Q4_0, Type.Q4_1, Type.Q5_0, Type.Q5_1)
    encoded = {kind: gguf.quantize(values, kind).view(np.uint8) for kind in kinds}
    for kind, offsets in HALF_OFFSETS.items():
        block_values, block_bytes = gguf.GGML_QUANT_SIZES[kind]
        blocks = random.integers(0, 256, (values.size // block_values, block_bytes), dtype=np.uint8)
        for offset in offsets:
            halves = random.uniform(-1, 1, (len(blocks), 1)).astype("<f2")
            blocks[:, offset : offset + 2] = halves.view(np.uint8)
        encoded[kind] = blocks
    for kind, data in encoded.items():
        data.tofile(FOLDER / f"{kind.name.lower()}.blocks")
        gguf.dequantize(data, kind).astype("<f4").tofile(FOLDER / f"{kind.name.lower()}.f32")


def write_frequencies() -> None:
    for name in ("llama", "qwen2", "qwen3"):
        config = AutoConfig.from_pretrained(FIXTURES / "models" / name)
        LlamaRotaryEmbedding(config).inv_freq.numpy().tofile(FIXTURES / "rope" / f"{name}.f32")


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    (FIXTURES / "rope").mkdir(exist_ok=True)
    write_blocks()
    write_frequencies()
