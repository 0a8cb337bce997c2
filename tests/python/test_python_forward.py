"""Embeddings, masks and hidden states lead to the logits that transformers computed."""

import json
import shutil

import numpy as np
import pytest

import tokenloom


def expected(fixtures, name):
    """The prompt, and a check of the logits of all its positions."""
    case = json.loads((fixtures / f"models/{name}.json").read_text())
    rows = np.fromfile(fixtures / f"models/{name}.logits", np.float32)
    rows = rows.reshape(len(case["positions"]), -1)
    return case["prompt_tokens"], lambda logits: np.abs(logits[case["positions"]] - rows).max()


def with_config(fixtures, tmp_path, name, change):
    folder = shutil.copytree(fixtures / "models" / name, tmp_path / name)
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(change(config)))
    return folder


def f16_tensor(path, name):
    data = path.read_bytes()
    size = int.from_bytes(data[:8], "little")
    entry = json.loads(data[8 : 8 + size])[name]
    start, end = entry["data_offsets"]
    return np.frombuffer(data[8 + size :][start:end], np.float16).reshape(entry["shape"])


def test_embeddings_stand_for_tokens_and_states_exit_to_the_same_logits(fixtures):
    prompt, distance = expected(fixtures, "gpt2")
    path = fixtures / "models/gpt2/model.safetensors"
    words, places = (f16_tensor(path, f"transformer.{name}.weight") for name in ("wte", "wpe"))
    model = tokenloom.Model(path.parent, kv_type="f32", batch_size=50)
    sequence = model.sequence()
    layers = [0, 1, model.layer_count]
    logits, states = sequence.forward(embeddings=words[prompt], layers=layers, rows=len(prompt))
    assert distance(logits) < 1e-3
    assert states.shape == (len(prompt), 3, model.width)
    assert (states[:, 0] == np.float32(words[prompt]) + places[: len(prompt)]).all()
    assert (sequence.exit(states[:, 2], normalize=False) == logits).all()
    assert distance(sequence.exit(states[:, 1])) > 0.1


@pytest.mark.parametrize("isa", ["auto", "scalar"])
@pytest.mark.parametrize("hidden", [-np.inf, -100])
def test_a_mask_can_be_the_sliding_window_of_mistral(fixtures, tmp_path, isa, hidden):
    prompt, distance = expected(fixtures, "mistral")
    folder = with_config(fixtures, tmp_path, "mistral", lambda it: it | {"sliding_window": None})
    model = tokenloom.Model(folder, kv_type="f32", isa=isa, batch_size=64)
    index = np.arange(len(prompt))
    mask = np.where(index[:, None] - index < 37, index[:, None] % 3, hidden)
    sequence = model.sequence()
    first, _ = sequence.forward(prompt[:100], mask=mask[:100, :100], rows=100)
    rest, _ = sequence.forward(prompt[100:], mask=mask[100:], rows=len(prompt) - 100)
    assert distance(np.concatenate([first, rest])) < 1e-3
    assert distance(model.logits(prompt)) > 0.1


def test_gpt2_needs_only_its_head_count_beside_its_tensors(fixtures, tmp_path):
    prompt, distance = expected(fixtures, "gpt2")
    folder = with_config(fixtures, tmp_path, "gpt2", lambda _: {"model_type": "gpt2", "n_head": 2})
    model = tokenloom.Model(folder, kv_type="f32")
    assert model.context == 384 and distance(model.logits(prompt)) < 1e-3


@pytest.mark.parametrize(
    ("options", "arguments", "words"),
    [
        ({}, {"layers": [1, 1]}, "layers: expected ascending ones from 0 to 2; got 1"),
        ({}, {"layers": [3]}, "got 3"),
        ({}, {"mask": [[np.nan]]}, "mask: row 0 holds NaN"),
        ({}, {"mask": [[0, 0]]}, "mask: expected the shape"),
        ({}, {"embeddings": [[0]]}, "either tokens or embeddings"),
        ({"kv_policy": "h2o"}, {"mask": [[0]]}, "a mask does not go with kv_policy"),
    ],
)
def test_a_wrong_pass_is_refused_by_name(model, options, arguments, words):
    sequence = model.sequence(**options)
    with pytest.raises(tokenloom.ArgumentError, match=words):
        sequence.forward([1], **arguments)
    assert len(sequence) == 0
