"""Times a GPU on a model with the shape of Llama 2 7B and random weights, which it writes first.

Decoding reads every weight once, so its rate is also given as a share of the card's memory
bandwidth. Where PyTorch and transformers find a CUDA device, they are timed on the same shape.
"""

import argparse
import importlib.util
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import gguf
import numpy as np

COMMAND = Path(__file__).resolve().parents[1] / "build" / "tokenloom"
WIDTH, MLP_WIDTH, HEADS, VOCABULARY, CONTEXT = 4096, 11008, 32, 32000, 4096
PROMPT_TOKENS, NEW_TOKENS, REPEATS = 512, 128, 5
# Where a block keeps its f16 scales, and the deviation of what they multiply.
SCALES = {"q4_0": ([0], 4.6), "q4_k": ([0, 2], 250.0), "q6_k": ([208], 1400.0), "q8_0": ([0], 74.0)}
ROW = "{:<42} {:>13} {:>13} {:>7} {:>13}"


def matrix_shapes(layers: int) -> Iterator[tuple[str, int, int]]:
    yield "token_embd", VOCABULARY, WIDTH
    for layer in range(layers):
        for name in ("attn_q", "attn_k", "attn_v", "attn_output"):
            yield f"blk.{layer}.{name}", WIDTH, WIDTH
        yield f"blk.{layer}.ffn_gate", MLP_WIDTH, WIDTH
        yield f"blk.{layer}.ffn_up", MLP_WIDTH, WIDTH
        yield f"blk.{layer}.ffn_down", WIDTH, MLP_WIDTH
    yield "output", VOCABULARY, WIDTH


def write_model(path: Path, weights: str, layers: int) -> None:
    """Codes are random bytes, and scales keep the activations near 1."""
    kind = gguf.GGMLQuantizationType[weights.upper()]
    values, size = gguf.GGML_QUANT_SIZES[kind]
    offsets, deviation = SCALES[weights]
    draw = np.random.default_rng(0)
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(layers)
    writer.add_context_length(CONTEXT)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(MLP_WIDTH)
    writer.add_head_count(HEADS)
    writer.add_layer_norm_rms_eps(1e-5)
    for name, rows, columns in matrix_shapes(layers):
        count = rows * columns // values
        words = draw.integers(0, 2**64, count * size // 8, dtype=np.uint64)
        blocks = words.view(np.uint8).reshape(count, size)
        scales = draw.choice(np.float16([-1, 1]) / (deviation * columns**0.5), (count, 1))
        for offset in offsets:
            blocks[:, offset : offset + 2] = scales.view(np.uint8)
        writer.add_tensor(f"{name}.weight", blocks.reshape(rows, -1), raw_dtype=kind)
    norms = [f"blk.{i}.{name}" for i in range(layers) for name in ("attn_norm", "ffn_norm")]
    for name in [*norms, "output_norm"]:
        writer.add_tensor(f"{name}.weight", np.ones(WIDTH, np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def time_ours(path: Path, device: str, depth: int) -> tuple[float, float, float]:
    flags = {"prompt-tokens": PROMPT_TOKENS, "new-tokens": NEW_TOKENS, "repeat": REPEATS}
    words = [f"--{name}={value}" for name, value in flags.items()]
    command = [COMMAND, "bench", path, "--json", f"--device={device}", f"--depth={depth}"]
    result = json.loads(subprocess.check_output([*map(str, command), *words]))
    return result["prompt_tps"], result["decode_tps"], result["decode_gbps"]


def median_seconds(work: Callable[[], object]) -> float:
    """On CUDA, after two untimed runs."""
    import torch

    times = []
    for _ in range(2 + REPEATS):
        start = time.perf_counter()
        work()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return statistics.median(times[2:])


def copy_bandwidth() -> float:
    """In GB/s, counting the bytes that are read and those that are written."""
    import torch

    source = torch.randint(0, 255, (2**30,), dtype=torch.uint8, device="cuda")
    target = torch.empty_like(source)
    return 20 * 2**30 / median_seconds(lambda: [target.copy_(source) for _ in range(10)]) / 1e9


def time_transformers(layers: int) -> Iterator[tuple[str, float, float, float]]:
    import torch
    import transformers

    config = transformers.LlamaConfig(
        vocab_size=VOCABULARY,
        hidden_size=WIDTH,
        intermediate_size=MLP_WIDTH,
        num_hidden_layers=layers,
        num_attention_heads=HEADS,
    )
    with torch.device("cuda"):
        model = transformers.AutoModelForCausalLM.from_config(config, torch_dtype=torch.bfloat16)
    gigabytes = 2 * (model.eval().num_parameters() - VOCABULARY * WIDTH) / 1e9
    ids = torch.randint(VOCABULARY, (1, PROMPT_TOKENS), device="cuda")
    with torch.no_grad():
        prompt = PROMPT_TOKENS / median_seconds(lambda: model(ids, logits_to_keep=1))

    def decode_rate(cache: str | None) -> float:
        lengths = {"min_new_tokens": NEW_TOKENS, "max_new_tokens": NEW_TOKENS}
        settings = transformers.GenerationConfig(cache_implementation=cache, **lengths)
        return NEW_TOKENS / median_seconds(lambda: model.generate(ids[:, :1], settings))

    # With a static cache, generate compiles the model into a CUDA graph.
    for name, cache in (("", None), (", compiled", "static")):
        decode = decode_rate(cache)
        label = f"transformers {transformers.__version__}, bf16{name}"
        yield label, prompt, decode, decode * gigabytes


def has_peer() -> bool:
    if not all(map(importlib.util.find_spec, ("torch", "transformers"))):
        return False
    import torch

    return bool(torch.cuda.is_available())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="vulkan")
    parser.add_argument("--weights", nargs="+", choices=SCALES, default=["q4_0"])
    parser.add_argument("--layers", type=int, default=32, help="fewer for a small card")
    parser.add_argument("--bandwidth", type=float, help="GB/s; default: a copy under CUDA")
    arguments = parser.parse_args()
    listing = json.loads(subprocess.check_output([COMMAND, "inspect", "--devices", "--json"]))
    cards = [it for it in listing["devices"][1:] if it["kind"] != "software" and not it["lacks"]]
    if not cards:
        sys.exit("there is no GPU to time; tokenloom inspect --devices says why")
    print(*(f"{it['device']}: {it['name']}" for it in cards), sep="\n")
    peer = has_peer()
    copied = copy_bandwidth() if peer else None
    bandwidth = arguments.bandwidth or copied
    if copied:
        print(f"a copy under CUDA moves {copied:.0f} GB/s")

    def show(name: str, prompt: float, decode: float, gigabytes: float) -> None:
        share = f"{gigabytes / bandwidth:.1%}" if bandwidth else "-"
        figures = (f"{prompt:.0f}", f"{decode:.1f}", f"{gigabytes:.0f}", share)
        print(ROW.format(name, *figures), flush=True)

    print(ROW.format("", "prompt tok/s", "decode tok/s", "GB/s", "of bandwidth"))
    for weights in arguments.weights:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "model.gguf"
            write_model(path, weights, arguments.layers)
            for depth in (0, 2048):
                rates = time_ours(path, arguments.device, depth)
                show(f"tokenloom, {weights}, after {depth} tokens", *rates)
    for row in time_transformers(arguments.layers) if peer else ():
        show(*row)
    return 0


if __name__ == "__main__":
    sys.exit(main())
