"""The Arm build, on three emulated CPUs, gives this machine's bits. `make test-arm` runs this."""

import json
import random
import re
import struct

import pytest
from conftest import ROOT, Command

BUILD = ROOT / "build-arm"
# What each CPU chooses. The first has no dot product, and the second no i8mm.
CPUS = {"scalar": "cortex-a72", "neon": "neoverse-n1", "i8mm": "max"}
CONVERTED = ["f32", "f16", "bf16", "q8_0", "q5_1", "q5_0", "q4_1", "q4_0", "q4_k_m"]
# The other types: GGUF's number, a block's values and bytes, and where its f16 fields lie.
RANDOM = {
    "q2_k": (10, 256, 84, [80, 82]),
    "q3_k": (11, 256, 110, [108]),
    "q4_k": (12, 256, 144, [0, 2]),
    "q5_k": (13, 256, 176, [0, 2]),
    "q6_k": (14, 256, 210, [208]),
    "iq4_nl": (20, 32, 18, [0]),
    "iq4_xs": (23, 256, 136, [0]),
}
# A tensor's entry up to its type: the name's end, 256 columns, the rows, and the number of Q8_0.
Q8_0_MATRIX = re.compile(rb"\.weight\x02\0\0\0\0\x01\0{6}(.{8})\x08\0\0\0", re.DOTALL)
BENCH = "--json --prompt-tokens 41 --new-tokens 3 --repeat 1 --threads 2"
SAMPLE = "--seed 7 --temperature 0.9 --top-p 0.95 --max-tokens 24 --logprobs 3 --report --threads 2"


def with_random_blocks(source, kind, path):
    """Writes a copy of a GGUF file whose Q8_0 matrices of 256 columns are seeded `kind` blocks."""
    number, values, size, scales = RANDOM[kind]
    noise = random.Random(0)
    data = bytearray(source.read_bytes())
    entries = list(Q8_0_MATRIX.finditer(bytes(data)))
    assert entries
    for entry in entries:
        (rows,) = struct.unpack("<Q", entry[1])
        data += bytes(-len(data) % 32)
        struct.pack_into("<IQ", data, entry.end() - 4, number, len(data) - data_start(source))
        for _ in range(256 * rows // values):
            block = bytearray(noise.randbytes(size))
            for at in scales:
                struct.pack_into("<e", block, at, noise.uniform(-0.001, 0.001))
            data += block
    path.write_bytes(data)
    return path


def data_start(path):
    """The first aligned byte after the last tensor's entry."""
    data = path.read_bytes()
    rank_at = list(re.finditer(rb"\.weight[\x01\x02]\0\0\0", data))[-1].end() - 4
    end = rank_at + 4 + 8 * data[rank_at] + 12
    return end + -end % 32


@pytest.fixture
def emulate(tmp_path):
    """Runs a program of the Arm build on the CPU that chooses `isa`."""
    qemu = Command("qemu-aarch64", tmp_path)

    def run(isa, program, *arguments):
        return qemu("-cpu", CPUS[isa], BUILD / program, *arguments, timeout=600)

    return run


def parsed(done):
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("isa", CPUS)
def test_the_kernels_give_the_bits_of_the_reference(emulate, isa):
    done = emulate(isa, "tests/kernels_kernels")
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"not compared: isa {isa}" not in done.stdout


@pytest.mark.parametrize("kind", [*CONVERTED, *RANDOM])
def test_each_weight_type_gives_the_same_logits(tokenloom, emulate, models, tmp_path, kind):
    source = models / "llama-q8_0.gguf"
    if kind in RANDOM:
        model = [with_random_blocks(source, kind, tmp_path / "model.gguf")]
    else:
        model = [source, "--weights", kind]
    words = ["bench", *model, *BENCH.split()]
    expected = parsed(tokenloom(*words))["logits_hash"]
    for isa in CPUS:
        got = parsed(emulate(isa, "tokenloom", *words))
        assert (got["isa"], got["logits_hash"]) == (isa, expected)


@pytest.mark.parametrize(
    ("model", "flags"),
    [
        *((name, []) for name in ["gpt2", "bloom", "gemma2", "qwen3.gguf", "llama-q4_0.gguf"]),
        ("qwen3", ["--kv-type=q8_0", "--kv-policy=h2o", "--kv-budget=16"]),
        ("llama", ["--lora", ROOT / "tests" / "fixtures" / "adapters" / "llama"]),
    ],
)
def test_a_seed_gives_the_same_tokens_and_scores(tokenloom, emulate, models, model, flags):
    words = ["run", models / model, "--raw", "Grüße from the 日本 café", *SAMPLE.split(), *flags]
    expected = parsed(tokenloom(*words))
    assert len(set(expected["tokens"])) > 5
    for isa in CPUS:
        got = parsed(emulate(isa, "tokenloom", *words))
        for field in ("text", "tokens", "logprobs"):
            assert got[field] == expected[field], isa


@pytest.mark.parametrize("model", ["gpt2", "llama-q4_0.gguf"])
def test_training_gives_the_same_adapter(tokenloom, emulate, models, tmp_path, model):
    data = tmp_path / "data.jsonl"
    data.write_text('{"text": "A plain weave goes over one and under one."}\n' * 4)
    words = ["train", "lora", models / model, data, "--max-steps=2", "--target-modules=all-linear"]
    assert tokenloom(*words, "-o", tmp_path / "here").returncode == 0
    expected = (tmp_path / "here" / "adapter_model.safetensors").read_bytes()
    for isa in CPUS:
        assert emulate(isa, "tokenloom", *words, "-o", tmp_path / isa).returncode == 0
        assert (tmp_path / isa / "adapter_model.safetensors").read_bytes() == expected, isa


@pytest.mark.parametrize(("isa", "lacked"), [("scalar", "neon"), ("neon", "i8mm")])
def test_kernels_that_the_cpu_lacks_are_refused(emulate, models, isa, lacked):
    done = emulate(isa, "tokenloom", "bench", models / "llama", "--isa", lacked, *BENCH.split())
    assert done.returncode == 1
    assert f"isa {lacked}: this CPU lacks" in done.stderr
