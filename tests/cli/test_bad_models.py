"""A model that cannot be run gets one line that names the file and the cause, and exit status 1."""

import json
import shutil
import struct

import pytest

ARCHITECTURES = ["gpt2", "llama", "qwen2", "qwen3"]
UP = "model.layers.1.mlp.up_proj.weight"
GGUF_UP = b"blk.1.ffn_up.weight"
FOREIGN = {
    "empty": b"",
    "Git LFS": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n",
    "web page": b"<!DOCTYPE html>\n<html><body>Sign in</body></html>\n",
    "zip": b"PK\x03\x04" + bytes(100),
}


@pytest.fixture(params=["run", "inspect"])
def refused(request, tokenloom):
    def check(model, *words):
        prompt = ["hello", "--max-tokens", "1"] if request.param == "run" else []
        result = tokenloom(request.param, model, *prompt)
        assert (result.returncode, result.stdout) == (1, "")
        [line] = result.stderr.splitlines()
        assert str(model) in line
        for word in words:
            assert word in line.replace(str(model), "")

    return check


@pytest.fixture
def folder(models, tmp_path):
    return shutil.copytree(models / "llama", tmp_path / "model")


@pytest.fixture
def gguf(models, tmp_path):
    return shutil.copy(models / "llama.gguf", tmp_path / "model.gguf")


def change_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def read_tensors(folder):
    """Each tensor's header entry, with its bytes under `data`."""
    content = (folder / "model.safetensors").read_bytes()
    start = 8 + int.from_bytes(content[:8], "little")
    tensors = json.loads(content[8:start])
    del tensors["__metadata__"]
    for tensor in tensors.values():
        first, end = tensor.pop("data_offsets")
        tensor["data"] = content[start + first : start + end]
    return tensors


def write_tensors(folder, tensors):
    header, data = {}, b""
    for name, tensor in tensors.items():
        offsets = [len(data), len(data) + len(tensor["data"])]
        header[name] = {"dtype": tensor["dtype"], "shape": tensor["shape"], "data_offsets": offsets}
        data += tensor["data"]
    text = json.dumps(header).encode()
    (folder / "model.safetensors").write_bytes(struct.pack("<Q", len(text)) + text + data)


def replace_bytes(path, old, new):
    content = path.read_bytes()
    assert old in content
    path.write_bytes(content.replace(old, new))


def test_a_rewritten_but_sound_folder_runs(tokenloom, models, folder):
    write_tensors(folder, read_tensors(folder))
    change_config(folder)
    rewritten, original = (
        tokenloom("run", model, "hello", "--max-tokens", "8")
        for model in (folder, models / "llama")
    )
    assert (rewritten.returncode, rewritten.stdout) == (0, original.stdout)


@pytest.mark.parametrize("kept", [6, 20, 300, 5000, 100_000, -1])
def test_a_cut_off_gguf_is_called_incomplete(refused, gguf, kept):
    gguf.write_bytes(gguf.read_bytes().rstrip(b"\0")[:kept])
    refused(gguf, "incomplete")


@pytest.mark.parametrize("kept", [6, 300, 100_000, -1])
def test_cut_off_safetensors_are_called_incomplete(refused, folder, kept):
    path = folder / "model.safetensors"
    path.write_bytes(path.read_bytes()[:kept])
    refused(folder, "model.safetensors", "incomplete")


@pytest.mark.parametrize("kind", FOREIGN)
def test_a_foreign_file_is_named_for_what_it_is(refused, gguf, kind):
    gguf.write_bytes(FOREIGN[kind])
    refused(gguf, kind)


@pytest.mark.parametrize("name", ["model.safetensors", "config.json"])
@pytest.mark.parametrize("kind", FOREIGN)
def test_a_foreign_file_in_a_folder_is_named_for_what_it_is(refused, folder, name, kind):
    (folder / name).write_bytes(FOREIGN[kind])
    refused(folder, name, kind)


def test_unknown_bytes_are_not_taken_for_a_model(refused, gguf):
    gguf.write_bytes(bytes(range(256)) * 10)
    refused(gguf, "GGUF")


@pytest.mark.parametrize("name", ["model.safetensors", "config.json"])
def test_a_missing_file_is_named(refused, folder, name):
    (folder / name).unlink()
    refused(folder, name)


def test_an_unknown_architecture_is_named_beside_the_known_ones(refused, folder, gguf):
    change_config(folder, model_type="mamba", architectures=["MambaForCausalLM"])
    refused(folder, "mamba", *ARCHITECTURES)
    replace_bytes(gguf, b"llama", b"mamba")
    refused(gguf, "mamba", *ARCHITECTURES)


def test_a_missing_tensor_is_named(refused, folder, gguf):
    tensors = read_tensors(folder)
    del tensors[UP]
    write_tensors(folder, tensors)
    refused(folder, UP)
    replace_bytes(gguf, GGUF_UP, GGUF_UP.replace(b"up", b"xx"))
    refused(gguf, GGUF_UP.decode())


def test_a_misshapen_tensor_is_named_with_its_sizes(refused, folder, gguf):
    tensors = read_tensors(folder)
    tensors[UP]["shape"] = [48, 128]
    write_tensors(folder, tensors)
    refused(folder, UP, "48", "128", "64", "96")
    shapes = (GGUF_UP + struct.pack("<IQQ", 2, *sizes) for sizes in [(96, 64), (128, 48)])
    replace_bytes(gguf, *shapes)
    refused(gguf, GGUF_UP.decode(), "48", "128", "64", "96")


def test_a_tensor_that_would_go_unused_is_named(refused, folder):
    tensors = read_tensors(folder)
    write_tensors(folder, tensors | {"model.layers.1.mlp.side_proj.weight": tensors[UP]})
    refused(folder, "side_proj")


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("hidden_size", 0),
        ("hidden_size", "wide"),
        ("num_hidden_layers", -1),
        ("num_hidden_layers", 2**40),
        ("num_key_value_heads", 3),
        ("hidden_act", "mish"),
        ("rope_scaling", {"rope_type": "dynamic", "factor": 4.0}),
    ],
)
def test_a_setting_that_cannot_be_honoured_is_named(refused, folder, setting, value):
    change_config(folder, **{setting: value})
    refused(folder, setting)
