"""tokenloom perplexity, against transformers."""

import json
import shutil
from pathlib import Path

import pytest

FIXTURE = json.loads(
    (Path(__file__).resolve().parents[1] / "fixtures" / "perplexity.json").read_text()
)
ADDS_START = {
    "type": "TemplateProcessing",
    "single": [
        {"SpecialToken": {"id": "s", "type_id": 0}},
        {"Sequence": {"id": "A", "type_id": 0}},
    ],
    "pair": [],
    "special_tokens": {"s": {"id": "s", "ids": [0], "tokens": ["<|endoftext|>"]}},
}


def update(path, changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.fixture
def text(tmp_path):
    path = tmp_path / "text.txt"
    path.write_text(FIXTURE["text"], encoding="utf-8")
    return path


def measure(tokenloom, *arguments, **options):
    done = tokenloom("perplexity", *arguments, "--json", **options)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


@pytest.mark.parametrize("case", FIXTURE["cases"])
def test_every_figure_is_that_of_transformers(tokenloom, models, text, tmp_path, case):
    reference = shutil.copytree(models / "llama", tmp_path / "reference")
    if case["start"]:
        update(reference / "tokenizer.json", {"post_processor": ADDS_START})
    changed = shutil.copytree(reference, tmp_path / "changed")
    update(changed / "config.json", FIXTURE["changes"])
    flags = ["--window", case["expected"]["window"], "--skip", case["skip"], "--kv-type", "f32"]
    result = measure(tokenloom, changed, text, "--against", reference, *flags)
    assert result == pytest.approx(case["expected"], rel=1e-4)


def test_weights_apply_to_the_model_and_not_to_its_reference(tokenloom, models, text):
    model = models / "llama"
    same = measure(tokenloom, model, text, "--against", models / "llama.gguf")
    assert (same["kl_divergence"], same["top_token_agreement"], same["window"]) == (0, 1, 384)
    coarse = measure(tokenloom, model, text, "--against", model, "--weights", "q4_0")
    assert coarse["kl_divergence"] > 0.01
    assert coarse["against_perplexity"] == same["perplexity"]


def test_a_file_as_people_save_it_gives_the_same_figures(tokenloom, models, text):
    clean = measure(tokenloom, models / "llama", text)
    saved = "\ufeff" + FIXTURE["text"].replace("\n", "\r\n") + "\r\n\r\n"
    text.write_bytes(saved.encode())
    assert measure(tokenloom, models / "llama", text, "--threads", 3, "--batch-size", 7) == clean
    assert measure(tokenloom, models / "llama", "-", input=FIXTURE["text"]) == clean


def test_windows_limits_the_work(tokenloom, models, text):
    done = tokenloom("perplexity", models / "llama", text, "--window", 10, "--windows", 3)
    assert "27 tokens in 3 windows of up to 10" in done.stdout


@pytest.mark.parametrize(
    ("content", "flags", "status", "message"),
    [
        (b"\n", [], 1, "text.txt: it has 0 tokens, too few"),
        (b"a", [], 1, "it has 1 token, too few"),
        (b"fine\ncaf\xe9", [], 1, "line 2 is not valid UTF-8"),
        (b"some text", ["--window", 385], 1, "does not fit the context of 384"),
        (b"some text", ["--window", 8, "--skip", 8], 2, "leaves nothing"),
        (b"some text", ["--against", "qwen2"], 1, "different vocabularies"),
    ],
)
def test_refusals(tokenloom, models, text, content, flags, status, message):
    text.write_bytes(content)
    done = tokenloom("perplexity", "llama", text, *flags, cwd=models)
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr
