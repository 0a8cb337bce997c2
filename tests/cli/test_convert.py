"""tokenloom convert, against the fixtures that transformers and the gguf package wrote."""

import json
import os
import pty
import random
import resource
import shutil
import signal
import struct
import termios
import time
from collections import Counter
from pathlib import Path

import pytest

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"
NAMES = sorted(p.stem for p in FIXTURES.glob("models/*.gguf") if p.with_suffix("").is_dir())
FLOATS = ["f32", "f16", "bf16"]
BLOCKS = ["q8_0", "q5_1", "q5_0", "q4_1", "q4_0", "q6_k", "q4_k", "q4_k_m"]


def succeed(tokenloom, *arguments):
    done = tokenloom(*arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


def convert(tokenloom, source, out, *flags):
    assert succeed(tokenloom, "convert", source, out, *flags) == ""
    return out


def logits_hash(tokenloom, model, *flags):
    sizes = ["--prompt-tokens", 70, "--new-tokens", 2, "--repeat", 1, "--threads", 1]
    return json.loads(succeed(tokenloom, "bench", model, "--json", *sizes, *flags))["logits_hash"]


def describe(tokenloom, model):
    return json.loads(succeed(tokenloom, "inspect", model, "--json", "--tensors"))


def update(path, changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def read_tensors(folder):
    data = (folder / "model.safetensors").read_bytes()
    start = 8 + struct.unpack_from("<Q", data)[0]
    return {
        name: (item["dtype"], item["shape"], data[start:][slice(*item["data_offsets"])])
        for name, item in json.loads(data[8:start]).items()
        if name != "__metadata__"
    }


@pytest.fixture
def llama(models, tmp_path):
    return shutil.copytree(models / "llama", tmp_path / "llama")


@pytest.fixture
def wide(tokenloom, tmp_path):
    """One layer of width 256, untied, in floats."""
    folder = write_model(tmp_path / "wide", 1, 256, 256, tied=False)
    return convert(tokenloom, folder, tmp_path / "wide.gguf")


@pytest.mark.parametrize("name", NAMES)
def test_a_model_keeps_its_bits_through_both_formats(tokenloom, models, tmp_path, name):
    expected = logits_hash(tokenloom, models / name)
    file = convert(tokenloom, models / name, tmp_path / "first.gguf")
    assert logits_hash(tokenloom, file) == expected
    assert logits_hash(tokenloom, convert(tokenloom, file, tmp_path / "folder")) == expected
    again = convert(tokenloom, file, tmp_path / "copy.gguf")
    assert (logits_hash(tokenloom, again), again.stat().st_size) == (expected, file.stat().st_size)
    copy = convert(tokenloom, models / name, tmp_path / "copy")
    assert read_tensors(copy) == read_tensors(models / name)
    assert logits_hash(tokenloom, copy) == expected


@pytest.mark.parametrize("name", NAMES)
def test_tensors_have_the_names_and_shapes_of_the_references(tokenloom, models, tmp_path, name):
    def shapes(model):
        return {item["name"]: item["shape"] for item in describe(tokenloom, model)["tensors"]}

    file = models / f"{name}.gguf"
    assert shapes(convert(tokenloom, models / name, tmp_path / "out.gguf")) == shapes(file)
    assert shapes(convert(tokenloom, file, tmp_path / "out")) == shapes(models / name)


@pytest.mark.parametrize("kind", FLOATS + BLOCKS)
def test_weights_gives_the_bits_of_the_converted_file(tokenloom, wide, tmp_path, kind):
    one = convert(tokenloom, wide, tmp_path / "one.gguf", "--type", kind, "--threads", 1)
    many = convert(tokenloom, wide, tmp_path / "many.GGUF", "--type", kind.upper(), "--threads", 3)
    assert one.read_bytes() == many.read_bytes()
    assert logits_hash(tokenloom, one) == logits_hash(tokenloom, wide, "--weights", kind)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("kind", "out"), [("q4_k_m", "out.gguf"), ("bf16", "out/")])
def test_so_it_does_in_every_architecture(tokenloom, models, tmp_path, name, kind, out):
    saved = convert(tokenloom, models / name, f"{tmp_path}/{out}", "--type", kind)
    assert logits_hash(tokenloom, saved) == logits_hash(tokenloom, models / name, "--weights", kind)


def types_of(tokenloom, model):
    return {item["name"]: item["type"].upper() for item in describe(tokenloom, model)["tensors"]}


def test_q4_k_m_quantises_nine_tensors_of_one_layer_and_three_to_q6_k(tokenloom, wide, tmp_path):
    types = types_of(tokenloom, convert(tokenloom, wide, tmp_path / "m.gguf", "--type", "q4_k_m"))
    assert Counter(types.values()) == {"Q4_K": 6, "Q6_K": 3, "F32": 3}
    finer = {name for name, kind in types.items() if kind == "Q6_K"}
    assert finer == {"output.weight", "blk.0.attn_v.weight", "blk.0.ffn_down.weight"}


def write_model(folder, layers, width, mlp_width, tied=True):
    """A llama of seeded small halves, without a tokenizer."""
    shapes = {"embed_tokens": [2000, width], "norm": [width]}
    shapes |= {} if tied else {"lm_head": shapes["embed_tokens"]}
    for i in range(layers):
        parts = {f"self_attn.{part}_proj": [width, width] for part in "qkvo"}
        parts |= {f"mlp.{part}_proj": [mlp_width, width] for part in ("gate", "up")}
        parts |= {"mlp.down_proj": [width, mlp_width]}
        parts |= {f"{part}_layernorm": [width] for part in ("input", "post_attention")}
        shapes |= {f"layers.{i}.{part}": shape for part, shape in parts.items()}
    header, size = {}, 0
    for name, shape in shapes.items():
        span = [size, size := size + 2 * shape[0] * [*shape, 1][1]]
        header[f"model.{name}.weight"] = {"dtype": "F16", "shape": shape, "data_offsets": span}
    text = json.dumps(header).encode()
    folder.mkdir()
    data = random.Random(0).randbytes(size).translate(bytes(byte & 0xAF for byte in range(256)))
    (folder / "model.safetensors").write_bytes(struct.pack("<Q", len(text)) + text + data)
    config = {"model_type": "llama", "vocab_size": 2000, "num_attention_heads": 2}
    config |= {"hidden_size": width, "intermediate_size": mlp_width, "num_hidden_layers": layers}
    (folder / "config.json").write_text(json.dumps(config | {"tie_word_embeddings": tied}))
    return folder


def test_q4_k_m_picks_its_layers_and_falls_back(tokenloom, tmp_path):
    source = write_model(tmp_path / "deep", 16, 32, 48)
    types = types_of(tokenloom, convert(tokenloom, source, tmp_path / "m.gguf", "--type", "q4_k_m"))
    finer = {f"blk.{i}.attn_v.weight" for i in (0, 1, 4, 7, 10, 13, 14, 15)} | {"token_embd.weight"}
    assert {name for name, kind in types.items() if kind == "Q8_0"} == finer
    assert (types["blk.2.attn_v.weight"], types["blk.0.ffn_down.weight"]) == ("Q5_0", "F16")


def test_the_template_and_the_generation_settings_go_along(tokenloom, instruct, tmp_path):
    settings = {"do_sample": True, "temperature": 0.6, "top_p": 0.95, "min_p": 0.05}
    settings |= {"repetition_penalty": 1.1, "eos_token_id": [0, 7, 9], "max_new_tokens": 5}
    update(instruct / "generation_config.json", settings)
    done = tokenloom("convert", instruct, tmp_path / "out.gguf")
    assert "max_new_tokens" in done.stderr
    back = convert(tokenloom, tmp_path / "out.gguf", tmp_path / "back")
    template = "chat_template.jinja"
    assert (back / template).read_bytes() == (instruct / template).read_bytes()
    flags = ["Hello 12 cafés", "--seed", 3, "--max-tokens", 30]
    for model in (tmp_path / "out.gguf", back, convert(tokenloom, instruct, tmp_path / "copy")):
        assert (
            describe(tokenloom, model)["generation"] == describe(tokenloom, instruct)["generation"]
        )
        assert succeed(tokenloom, "run", model, *flags) == succeed(
            tokenloom, "run", instruct, *flags
        )


def with_tokenizer(tmp_path, name):
    folder = tmp_path / name
    write_model(folder, 1, 32, 32)
    shutil.copy(FIXTURES / "tokenizers" / f"{name}.json", folder / "tokenizer.json")
    return folder


@pytest.mark.parametrize(
    ("name", "pre"),
    [
        ("gpt2", b"gpt-2"),
        ("smollm", b"smollm"),
        ("llama3", b"llama-bpe"),
        ("qwen2_nfc", b"qwen2"),
        ("bloom", b"bloom"),
        ("llama2", b"default"),
    ],
)
def test_the_tokenizer_gives_the_same_ids(tokenloom, tmp_path, name, pre):
    source = with_tokenizer(tmp_path, name)
    added = json.loads((source / "tokenizer.json").read_text())["added_tokens"]
    plain = dict.fromkeys(["lstrip", "rstrip", "single_word"], False)
    update(source / "tokenizer.json", {"added_tokens": [token | plain for token in added]})
    file = convert(tokenloom, source, tmp_path / "out.gguf")
    assert b"tokenizer.ggml.pre" + struct.pack("<IQ", 8, len(pre)) + pre in file.read_bytes()
    text = (FIXTURES.parents[1] / "README.md").read_text() + " It's 1234 cafe\u0301  日本🙂\n\n"
    expected = succeed(tokenloom, "tokenize", source, "--", text)
    back = convert(tokenloom, file, tmp_path / "back")
    for model in (file, back, convert(tokenloom, back, tmp_path / "again.gguf")):
        assert succeed(tokenloom, "tokenize", model, "--", text) == expected


def assert_refused(tokenloom, tmp_path, arguments, message, status=1, **options):
    def snapshot():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    before = snapshot()
    done = tokenloom("convert", *arguments, cwd=tmp_path, **options)
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr
    assert snapshot() == before


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("t5", "a Unigram tokenizer"),
        ("splits", "a post-processor that adds several tokens"),
        ("metaspace", 'the pattern "▁"'),
        ("roberta", 'lstrip of the added token "<mask>"'),
    ],
)
def test_a_tokenizer_that_gguf_cannot_hold_is_refused(tokenloom, tmp_path, name, message):
    assert_refused(tokenloom, tmp_path, [with_tokenizer(tmp_path, name), "out.gguf"], message)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["out.gguf", "--type", "q2_k"], 2, "expected one of f32"),
        (["out", "--type", "q8_0"], 2, "safetensors cannot hold q8_0"),
        (["out.safetensors"], 2, "name a folder"),
        (["llama"], 1, "llama: it exists"),
        (["out.gguf", "--type", "q4_k"], 1, "96 values are not whole blocks of 256; use q4_k_m"),
    ],
)
def test_a_wrong_output_is_refused(tokenloom, llama, tmp_path, arguments, status, message):
    assert_refused(tokenloom, tmp_path, [llama, *arguments], message, status)


def test_more_end_tokens_than_gguf_holds_are_refused(tokenloom, llama, tmp_path):
    update(llama / "generation_config.json", {"eos_token_id": [0, 5, 6, 7]})
    assert_refused(tokenloom, tmp_path, [llama, "out.gguf"], "no room for eos_token_id 7")


def test_the_input_is_never_replaced(tokenloom, wide, tmp_path):
    (tmp_path / "link.gguf").symlink_to(wide)
    for out in ("wide.gguf", "link.gguf"):
        assert_refused(tokenloom, tmp_path, [wide, out, "--type", "q8_0"], "replace the input")


def test_a_value_beyond_the_type_is_refused(tokenloom, llama, tmp_path):
    weights = llama / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-2000] + b"\x00\x70" + weights.read_bytes()[-1998:])
    for out, kind in (("out.gguf", "q8_0"), ("out", "f16")):
        assert_refused(tokenloom, tmp_path, [llama, out, "--type", kind], f"not finite in {kind}")


@pytest.mark.parametrize("out", ["old.gguf", "folder"])
def test_a_failed_write_leaves_all_as_it_was(tokenloom, llama, tmp_path, out):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    (tmp_path / "old.gguf").write_text("an earlier file")
    assert_refused(tokenloom, tmp_path, [llama, out], "File too large", preexec_fn=limit_files)


@pytest.mark.parametrize("out", ["old.gguf", "folder"])
def test_ctrl_c_leaves_all_as_it_was(tokenloom, llama, tmp_path, out):
    old = tmp_path / "out" / "old.gguf"
    old.parent.mkdir()
    old.write_text("an earlier file")
    screen, terminal = pty.openpty()
    termios.tcflow(terminal, termios.TCOOFF)  # so the command waits at its first progress bar
    with tokenloom.start("convert", llama, old.with_name(out), stderr=terminal) as running:
        while len(list(old.parent.iterdir())) == 1 and running.poll() is None:
            time.sleep(0.01)
        running.send_signal(signal.SIGINT)
        termios.tcflow(terminal, termios.TCOON)
    os.close(screen)
    os.close(terminal)
    assert running.returncode == -signal.SIGINT
    assert list(old.parent.iterdir()) == [old]
    assert old.read_text() == "an earlier file"


def test_only_the_language_model_of_a_vision_model_is_written(tokenloom, models, tmp_path):
    source = models / "gemma3-vision"
    assert "only the language model" in tokenloom("convert", source, tmp_path / "text").stderr
    assert logits_hash(tokenloom, tmp_path / "text") == logits_hash(tokenloom, source)
    assert_refused(tokenloom, tmp_path, [source, "out.gguf"], "query_pre_attn_scalar = 9")


def test_split_files_become_one(tokenloom, models, tmp_path):
    first = models / "split-00001-of-00003.gguf"
    joined = convert(tokenloom, first, tmp_path / "joined.gguf")
    assert logits_hash(tokenloom, joined) == logits_hash(tokenloom, first)
