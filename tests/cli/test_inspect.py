"""tokenloom inspect."""

import json
import re
import shutil

import pytest


@pytest.mark.parametrize("name", ["qwen3", "qwen3.gguf"])
def test_json_agrees_with_the_models_config(tokenloom, models, name):
    config = json.loads((models / "qwen3" / "config.json").read_text())
    got = json.loads(tokenloom("inspect", models / name, "--json").stdout)
    assert got["architecture"] == config["model_type"]
    assert got["layers"] == config["num_hidden_layers"]
    assert got["vocabulary_size"] == config["vocab_size"]
    assert got["context"] == config["max_position_embeddings"]
    assert "tensors" not in got


def test_people_get_a_line_for_each_fact(tokenloom, models):
    done = tokenloom("inspect", models / "llama-q4_0.gguf")
    assert (done.returncode, done.stderr) == (0, "")
    for line in ("architecture +llama", "kv heads +1", "tied output +no", "end tokens +0"):
        assert re.search(f"^{line}$", done.stdout, re.MULTILINE)
    assert "q6_k: " in done.stdout
    assert "token_embd" not in done.stdout


def test_tensors_are_listed_on_request(tokenloom, models):
    text = tokenloom("inspect", models / "llama", "--tensors").stdout
    assert re.search(r"^lm_head\.weight +bf16 +331 x 96$", text, re.MULTILINE)
    got = json.loads(tokenloom("inspect", models / "llama", "--tensors", "--json").stdout)
    assert {"name": "lm_head.weight", "type": "bf16", "shape": [331, 96]} in got["tensors"]


def test_a_cut_off_file_is_named(tokenloom, models, tmp_path):
    whole = (models / "llama.gguf").read_bytes()
    (tmp_path / "half.gguf").write_bytes(whole[: len(whole) // 2])
    done = tokenloom("inspect", tmp_path / "half.gguf")
    assert (done.returncode, done.stdout) == (1, "")
    assert "half.gguf" in done.stderr
    assert "incomplete" in done.stderr


def test_a_name_in_a_file_cannot_command_the_terminal(tokenloom, models, tmp_path):
    folder = shutil.copytree(models / "gemma3-vision", tmp_path / "hostile")
    content = (folder / "model.safetensors").read_bytes()
    name = re.search(rb'vision_tower\.([^"]+)', content)[1]
    hostile = "\x9b2J\\n".encode().ljust(len(name), b"_")
    (folder / "model.safetensors").write_bytes(content.replace(name, hostile, 1))
    done = tokenloom("inspect", folder, "--tensors")
    assert "vision_tower.\ufffd2J\ufffd_" in done.stdout


def test_a_name_in_a_message_cannot_command_the_terminal(tokenloom):
    assert "a??2J??b" in tokenloom("inspect", "./a\x9b2J\x1b\x7fb").stderr
