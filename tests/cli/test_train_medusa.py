"""tokenloom train medusa, and drafting from what it writes."""

import json
import shutil
import signal
import struct

import pytest
from conftest import find_command

# These make the model count 0123401234..., in tokens that the text gives back.
DIGITS = ["--raw", "--max-tokens", 30, "--repetition-penalty", 50, "--penalty-window", 4]
DIGITS += [f"--logit-bias={16 + digit}={100 - 15 * digit}" for digit in range(5)]
FLAGS = ["--block-size", 96, "--epochs", 6, "--heads", 3]


@pytest.fixture(scope="module")
def trained(models, tmp_path_factory):
    """A folder with the tiny llama's own answers in `data.jsonl`, and its `heads` for them."""
    folder = tmp_path_factory.mktemp("medusa")
    tokenloom = find_command(folder)
    prompts = [f"line {i}:" for i in range(12)]
    lines = "".join(json.dumps({"prompt": prompt}) + "\n" for prompt in prompts)
    answers = tokenloom("batch", models / "llama", *DIGITS, input=lines).stdout.splitlines()
    data = folder / "data.jsonl"
    with data.open("w") as file:
        for prompt, answer in zip(prompts, answers, strict=True):
            print(
                json.dumps({"prompt": prompt, "completion": json.loads(answer)["text"]}), file=file
            )
    for name, more in {"heads": [], "untrained": ["--learning-rate", 0]}.items():
        line = ["train", "medusa", models / "llama", data, "-o", folder / name, *FLAGS, *more]
        assert tokenloom(*line).returncode == 0
    return folder


def heads_bytes(folder):
    return (folder / "medusa.safetensors").read_bytes()


def answer(tokenloom, model, *flags):
    """The tokens for some new prompts, and how many passes they took."""
    lines = "".join(json.dumps({"prompt": f"line {i}:"}) + "\n" for i in range(50, 56))
    done = tokenloom("batch", model, *DIGITS, *flags, input=lines)
    assert done.returncode == 0, done.stderr
    results = [json.loads(line) for line in done.stdout.splitlines()]
    return [it["tokens"] for it in results], sum(it["timings"]["forward_passes"] for it in results)


@pytest.mark.parametrize("name", ["llama", "llama.gguf"])
@pytest.mark.parametrize("weights", [[], ["--weights", "q4_0"]])
def test_training_saves_passes_in_any_format(tokenloom, models, trained, name, weights):
    tokens, passes = answer(tokenloom, models / name, *weights, "--draft", "none")
    chain = [models / name, *weights, "--medusa-top-k", 1, "--medusa-heads"]
    before = answer(tokenloom, *chain, trained / "untrained")
    after = answer(tokenloom, *chain, trained / "heads")
    assert before[0] == after[0] == tokens
    assert 1.5 * after[1] < min(before[1], passes)


def test_a_quantised_base_learns(tokenloom, models, trained, tmp_path):
    flags = ["-o", tmp_path / "h", "--weights", "q4_0", *FLAGS]
    done = tokenloom("train", "medusa", models / "llama", trained / "data.jsonl", *flags)
    losses = [float(line.split()[-1]) for line in done.stderr.splitlines() if "held-out" in line]
    assert losses[-1] < 0.7 * losses[0]
    assert heads_bytes(tmp_path / "h") != heads_bytes(trained / "heads")


def test_threads_and_instruction_set_change_no_byte(tokenloom, models, trained, tmp_path):
    flags = [*FLAGS, "--threads", 1, "--isa", "scalar"]
    tokenloom(
        "train", "medusa", models / "llama", trained / "data.jsonl", "-o", tmp_path / "h", *flags
    )
    assert heads_bytes(tmp_path / "h") == heads_bytes(trained / "heads")


def test_a_stopped_run_resumes_to_the_same_bytes(tokenloom, models, trained, tmp_path):
    line = ["train", "medusa", models / "llama", trained / "data.jsonl", *FLAGS, "--epochs", 30]
    line += ["--threads", 1]
    assert tokenloom(*line, "-o", tmp_path / "whole").returncode == 0
    line += ["-o", tmp_path / "broken"]
    with tokenloom.start(*line, "--isa", "scalar") as process:
        scored = (text for text in process.stderr if "held-out loss" in text)
        next(scored), next(scored)
        process.send_signal(signal.SIGINT)
        assert "--resume" in process.stderr.read()
    assert "heads" in tokenloom(*line, "--resume", "--heads", 2).stderr
    assert "in epochs, which was 30" in tokenloom(*line, "--resume", "--epochs", 9).stderr
    assert "resuming after step" in tokenloom(*line, "--resume").stderr
    assert heads_bytes(tmp_path / "broken") == heads_bytes(tmp_path / "whole")


def changed(source, target, name, change):
    """Copies a safetensors file, with `change` applied to the bytes of one tensor."""
    content = bytearray(source.read_bytes())
    (size,) = struct.unpack_from("<Q", content)
    start, end = (8 + size + at for at in json.loads(content[8 : 8 + size])[name]["data_offsets"])
    content[start:end] = change(bytes(content[start:end]))
    target.write_bytes(content)
    return target


def refusal(tokenloom, model, heads):
    done = tokenloom("run", model, "a", "--raw", "--medusa-heads", heads)
    assert (done.returncode, done.stdout) == (1, "")
    assert "medusa_heads" in done.stderr and str(heads) in done.stderr
    return done.stderr


def test_beams_say_that_they_leave_the_heads_out(tokenloom, models, trained):
    flags = ["--medusa-heads", trained / "heads", "--num-beams=2", "--max-tokens=2"]
    done = tokenloom("run", models / "llama", "a", *flags)
    assert done.returncode == 0
    assert "medusa_heads is not used with num_beams" in done.stderr


def test_a_draft_model_does_not_silently_replace_the_heads(tokenloom, models, trained):
    model = models / "llama"
    line = ["run", model, "a", *DIGITS, "--medusa-heads", trained / "heads", "--draft-model", model]
    done = tokenloom(*line)
    assert done.returncode != 0
    assert "draft_model and medusa_heads" in done.stderr
    assert tokenloom(*line, "--draft", "medusa").returncode == 0


def test_an_adapter_keeps_its_tokens_under_heads_and_eviction(tokenloom, models, trained):
    adapter = models.parent / "adapters" / "llama"
    flags = [models / "llama", "--lora", adapter, "--kv-policy", "h2o", "--kv-budget", 16]
    tokens, passes = answer(tokenloom, *flags, "--draft", "none")
    drafted = answer(tokenloom, *flags, "--medusa-heads", trained / "heads", "--medusa-top-k", 2)
    assert drafted[0] == tokens
    assert drafted[1] < passes


def test_heads_for_another_shape_are_refused(tokenloom, models, trained):
    assert "another model, with 2 layers" in refusal(tokenloom, models / "qwen2", trained / "heads")


@pytest.mark.parametrize("name", ["model.norm.weight", "lm_head.weight"])
def test_heads_for_other_weights_are_refused(tokenloom, models, trained, tmp_path, name):
    other = shutil.copytree(models / "llama", tmp_path / "other")
    weights = other / "model.safetensors"
    changed(weights, weights, name, lambda data: data[2:] + data[:2])
    assert "with other weights" in refusal(tokenloom, other, trained / "heads")


@pytest.mark.parametrize(
    ("name", "first", "message"),
    [("tokens", -1, "ascending"), ("tokens", 1e9, "ascending"), ("bias", float("nan"), "NaN")],
)
def test_damaged_heads_are_refused(tokenloom, models, trained, tmp_path, name, first, message):
    source = trained / "heads" / "medusa.safetensors"
    damaged = changed(source, tmp_path / "x", name, lambda old: struct.pack("<f", first) + old[4:])
    assert message in refusal(tokenloom, models / "llama", damaged)


def test_other_files_are_no_heads(tokenloom, models):
    model = models / "llama"
    assert "medusa.safetensors" in refusal(tokenloom, model, model)
    assert "train medusa" in refusal(tokenloom, model, model / "model.safetensors")


def test_answers_of_one_token_are_refused(tokenloom, models, tmp_path):
    data = tmp_path / "data.jsonl"
    data.write_text('{"text": "a"}\n')
    done = tokenloom("train", "medusa", models / "gpt2", data, "-o", tmp_path / "h")
    assert done.returncode == 1
    assert "two tokens" in done.stderr
