"""Marking with run and testing with detect, against what transformers generates and detects."""

import json
import math
import os
import pty
import re
import shutil
from pathlib import Path

import pytest

TEXTS = json.loads((Path(__file__).parents[1] / "fixtures" / "watermark.json").read_text())["texts"]
MARKED = TEXTS[-1]
PROSE = "The first line, in a café.\n\nAnd then the second one."


def settings(case):
    return [f"--watermark-{name}={case[name]}" for name in ("key", "gamma", "delta")]


def run(tokenloom, model, *flags):
    done = tokenloom("run", model, MARKED["prompt"], "--raw", "--report", *flags)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def detect(tokenloom, vocabulary, content, *flags):
    if isinstance(content, list):
        content, flags = json.dumps(content), ("--ids", *flags)
    done = tokenloom("detect", vocabulary, "--json", *flags, input=content)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def on_terminal(tokenloom, *arguments, no_color=None, **options):
    ours, theirs = pty.openpty()
    done = tokenloom("detect", *arguments, stdout=theirs, env={"NO_COLOR": no_color}, **options)
    assert done.returncode == 0, done.stderr
    os.write(theirs, b"\0")
    shown = b""
    while not shown.endswith(b"\0"):
        shown += os.read(ours, 4096)
    os.close(theirs)
    os.close(ours)
    return shown[:-1].decode().replace("\r\n", "\n")


@pytest.mark.parametrize("case", TEXTS)
def test_the_scores_are_those_of_transformers(tokenloom, models, case):
    found = detect(tokenloom, models / "qwen2", case["tokens"], *settings(case), "--count-repeats")
    assert found == {
        "watermarked": case["z"] > 4,
        "z": pytest.approx(case["z"], rel=1e-12),
        "p_value": pytest.approx(math.erfc(case["z"] / math.sqrt(2)) / 2, rel=1e-9, abs=0),
        "green": case["green"],
        "scored": case["scored"],
    }
    once = detect(tokenloom, models / "qwen2", case["tokens"], *settings(case))
    assert {"green": once["green"], "scored": once["scored"]} == case["distinct"]


@pytest.mark.parametrize("place", ["with_bias", "after_filters"])
@pytest.mark.parametrize("case", [case for case in TEXTS if not case["sampled"]])
def test_greedy_marking_gives_the_tokens_of_transformers(tokenloom, models, case, place):
    flags = ["--kv-type=f32", "--ignore-eos", "--max-tokens", len(case["tokens"])]
    result = run(tokenloom, models / "qwen2", *flags, *settings(case), "--watermark-place", place)
    assert result["tokens"] == case["tokens"]


@pytest.mark.parametrize("place", ["with_bias", "after_filters"])
@pytest.mark.parametrize("guide", ["--ignore-eos", "--regex=[a-z ]{150}"])
def test_samples_are_marked_under_a_guide_and_drafts_change_nothing(
    tokenloom, models, guide, place
):
    model = models / "qwen2"
    flags = [guide, "--temperature=2", "--seed=1", "--max-tokens=160"]
    plain = run(tokenloom, model, *flags)
    assert not detect(tokenloom, model, plain["tokens"], "--watermark-key=7")["watermarked"]
    flags += ["--watermark-key=7", "--watermark-delta=8", "--watermark-place", place]
    marked = run(tokenloom, model, *flags, "--draft=none")
    assert detect(tokenloom, model, marked["tokens"], "--watermark-key=7")["watermarked"]
    assert not detect(tokenloom, model, marked["tokens"], "--watermark-key=8")["watermarked"]
    assert "regex" not in guide or re.fullmatch("[a-z ]{150}", marked["text"])
    drafted = run(tokenloom, model, *flags, "--draft-model", model)
    assert drafted["tokens"] == marked["tokens"]
    assert drafted["drafts"]["accepted"] > 0


def test_the_padded_size_is_found_without_weights(tokenloom, models, tmp_path):
    def green(vocabulary, *flags):
        return detect(tokenloom, vocabulary, MARKED["tokens"], *settings(MARKED), *flags)["green"]

    shutil.copy(models / "qwen2" / "tokenizer.json", tmp_path)
    for config in ({"vocab_size": 339}, {"text_config": {"vocab_size": 339}}):
        (tmp_path / "config.json").write_text(json.dumps(config))
        assert green(tmp_path) == MARKED["distinct"]["green"]
    assert green(models / "qwen2.gguf") == MARKED["distinct"]["green"]
    assert green(tmp_path / "tokenizer.json", "--vocab-size=339") == MARKED["distinct"]["green"]


def test_a_size_that_the_config_leaves_out_is_the_architectures(tokenloom, models, tmp_path):
    shutil.copy(models / "qwen2" / "tokenizer.json", tmp_path)
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "gemma3", "text_config": {}}))
    given = detect(tokenloom, tmp_path, MARKED["tokens"], "--vocab-size=262208")
    assert detect(tokenloom, tmp_path, MARKED["tokens"]) == given


def test_a_size_taken_from_a_tokenizer_is_mentioned(tokenloom, models):
    done = tokenloom("detect", models / "qwen2" / "tokenizer.json", input=PROSE)
    assert done.stdout.startswith("no watermark found: z = ")
    assert "if the model's is padded, pass --vocab-size" in done.stderr
    assert tokenloom("detect", models / "qwen2", input=PROSE).stderr == ""


@pytest.mark.parametrize(
    "saved",
    [
        PROSE,
        f"\ufeff{PROSE}\n",
        f"{PROSE}\n".replace("\n", "\r\n"),
        PROSE.replace("\n", "\r"),
        f"\n \n{PROSE} \n\n",
    ],
)
def test_a_saved_text_scores_as_its_ids_do(tokenloom, models, tmp_path, saved):
    ids = tokenloom("tokenize", models / "llama", PROSE, "--no-add-special").stdout
    (tmp_path / "saved.txt").write_bytes(saved.encode())
    found = detect(tokenloom, models / "llama", None, tmp_path / "saved.txt")
    assert found == detect(tokenloom, models / "llama", ids, "--ids")
    assert found["scored"] > 10


def test_an_empty_text_scores_zero(tokenloom, models):
    nothing = {"watermarked": False, "z": 0, "p_value": 0.5, "green": 0, "scored": 0}
    assert detect(tokenloom, models / "llama", "\n") == nothing


def test_the_threshold_decides_the_verdict(tokenloom, models):
    flags = [*settings(MARKED), "--count-repeats", "--z-threshold"]
    for threshold, verdict in ((MARKED["z"] - 0.01, True), (MARKED["z"] + 0.01, False)):
        found = detect(tokenloom, models / "qwen2", MARKED["tokens"], *flags, threshold)
        assert found["watermarked"] is verdict


def test_a_terminal_shows_green_tokens_and_obeys_no_control_character(tokenloom, models):
    text = f"{PROSE} \x1b[2J \x9b1m \x07 %s 日本語"
    shown = on_terminal(tokenloom, models / "llama", input=text)
    summary = tokenloom("detect", models / "llama", input=text).stdout
    assert "\x1b[32m" in shown
    harmless = re.sub("[\x1b\x9b\x07]", "\ufffd", text)
    assert (
        re.sub("\x1b\\[32m(.+?)\x1b\\[0m", r"\1", shown, flags=re.S) == f"{harmless}\n\n{summary}"
    )
    assert on_terminal(tokenloom, models / "llama", input=text, no_color="1") == summary


def test_a_terminal_shows_green_ids(tokenloom, models):
    ids = json.dumps(TEXTS[1]["tokens"])
    shown = on_terminal(tokenloom, models / "qwen2", "--ids", input=ids)
    assert shown.count("\x1b[32m") == TEXTS[1]["green"]


@pytest.mark.parametrize(
    ("flag", "content", "status", "message"),
    [
        ("--ids", b"1 2 339", 1, "stdin: token 3 has the id 339, which is outside a vocabulary"),
        ("--ids", b"1 two", 1, '"two" is not a token id'),
        ("--json", b"caf\xe9", 1, "line 1 is not valid UTF-8"),
        ("missing.txt", b"", 1, "missing.txt: No such file"),
        ("--watermark-gamma=1", b"", 2, "a number above 0 and below 1"),
        ("--watermark-key=-1", b"", 2, "an integer from 0 to 2^64 - 1"),
        ("--z-threshold=nan", b"", 2, "--z-threshold: expected a number"),
        ("--vocab-size=0", b"", 2, "from 1 to 4194304"),
        ("--top-p=0.5", b"", 2, "does not apply to detect"),
    ],
)
def test_bad_input_is_refused(tokenloom, models, flag, content, status, message):
    done = tokenloom("detect", models / "qwen2", flag, input=content, text=False)
    assert (done.returncode, done.stdout) == (status, b"")
    assert message in done.stderr.decode()
