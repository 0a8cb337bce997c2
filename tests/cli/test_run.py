"""tokenloom run, on the tiny models."""

import array
import json
import math
import os
import pty
import shutil
import signal
import subprocess

import pytest

PROMPT = "A plain weave goes over one and under one."
SAMPLED = "--max-tokens 24 --ignore-eos --logprobs 3 --temperature 0.8 --top-p 0.95"


@pytest.fixture
def report(tokenloom, models):
    def run(flags, *words, model="llama", **options):
        done = tokenloom("run", models / model, "--report", *flags.split(), *words, **options)
        assert done.returncode == 0, done.stderr
        result = json.loads(done.stdout)
        assert list(result.pop("timings")) == [
            "load_ms",
            "prompt_ms",
            "generate_ms",
            "guide_ms",
            "forward_passes",
        ]
        assert list(result.pop("drafts")) == ["proposed", "accepted"]  # they follow the timings
        return result

    return run


@pytest.fixture
def llama_with(models, tmp_path):
    """A copy of the llama folder with some fields of one file changed."""

    def make(name, **fields):
        folder = shutil.copytree(models / "llama", tmp_path / "llama")
        (folder / name).write_text(json.dumps(json.loads((folder / name).read_text()) | fields))
        return folder

    return make


def reference(models, name="llama"):
    return json.loads((models / f"{name}.json").read_text())


@pytest.mark.parametrize("suffix", ["", ".gguf"])
@pytest.mark.parametrize("name", ["gpt2", "llama", "qwen2", "qwen3"])
def test_greedy_text_is_that_of_transformers(tokenloom, models, report, name, suffix):
    expected = reference(models, name)
    flags = "--raw --kv-type f32 --max-tokens 64"
    got = report(flags, expected["prompt"], model=name + suffix)
    assert got["tokens"] == expected["greedy_tokens"]
    assert got["text"] == expected["greedy_text"]
    assert got["finish_reason"] == "length"
    assert got["usage"] == {"prompt_tokens": 301, "completion_tokens": 64, "cached_tokens": 0}
    done = tokenloom(
        "run", models / (name + suffix), expected["prompt"], *flags.split(), text=False
    )
    assert done.stdout.decode() == expected["greedy_text"] + "\n"
    assert b"max_tokens is reached" in done.stderr


def test_logprobs_are_those_of_the_raw_logits(models, report):
    logits = array.array("f", (models / "llama.logits").read_bytes())[-331:]
    total = math.log(sum(map(math.exp, logits)))
    flags = "--kv-type f32 --max-tokens 1 --logprobs 1000 --temperature 3 --logit-bias 9=100"
    (got,) = report(flags, reference(models)["prompt"])["logprobs"]
    assert got["id"] == 9
    assert len(got["top"]) == 331
    for entry in [got, *got["top"]]:
        assert entry["logprob"] == pytest.approx(logits[entry["id"]] - total, abs=1e-3)


@pytest.mark.parametrize("weights", ["", "--weights Q8_0", "--weights q4_0"])
def test_a_seed_replays_however_the_work_is_run(report, weights):
    flags = f"{SAMPLED} {weights} --seed 7"
    first = report(flags, PROMPT)
    assert len(first["tokens"]) == len(first["logprobs"]) == 24
    for variant in ["threads 1", "threads 3", "batch-size 1", "batch-size 7", "isa scalar"]:
        assert report(f"{flags} --{variant}", PROMPT) == first
    assert report(f"{flags} --seed 8", PROMPT)["tokens"] != first["tokens"]


def test_fresh_processes_draw_different_seeds_and_report_them(tokenloom, models, report):
    first, second = report(SAMPLED, PROMPT), report(SAMPLED, PROMPT)
    assert first["tokens"] != second["tokens"]
    assert 0 <= first["seed"] < 2**53
    assert report(f"{SAMPLED} --seed {first['seed']}", PROMPT) == first
    streamed = tokenloom("run", models / "llama", PROMPT, "--temperature", 1, text=False)
    again = report("--temperature 1 --seed", streamed.stderr.split()[-1], PROMPT)
    assert streamed.stdout.decode() == again["text"] + "\n"


@pytest.mark.parametrize("flags", ["--temperature 1e-6", "--top-p 1e-6", "--top-k 1", "--seed 5"])
def test_the_narrowest_sampling_takes_the_best_token(models, report, flags):
    expected = reference(models)
    got = report(f"--kv-type f32 --max-tokens 64 {flags}", expected["prompt"])
    assert got["tokens"] == expected["greedy_tokens"]


def test_stop_strings_repeat_and_span_tokens(report):
    flags = "--max-tokens 6 --logit-bias 65=100 --stop zzz --stop"
    stopped = report(flags, "aaa", PROMPT)
    assert (stopped["text"], stopped["tokens"], stopped["finish_reason"]) == ("", [65] * 3, "stop")
    flushed = report(flags, "aa!", PROMPT)
    assert (flushed["text"], flushed["finish_reason"]) == ("aaaaaa", "length")


def test_an_end_token_of_generation_config_alone_stops_unprinted(report, llama_with):
    model = llama_with("generation_config.json", eos_token_id=[0, 65])
    got = report("--logit-bias 65=100", PROMPT, model=model)
    assert (got["text"], got["tokens"], got["finish_reason"]) == ("", [], "stop")


def test_the_models_own_sampling_is_the_default(report, llama_with):
    model = llama_with("generation_config.json", do_sample=True, temperature=0.8, top_k=30)
    flags = "--seed 1 --max-tokens 24"
    assert report(flags, PROMPT, model=model) == report(
        f"{flags} --temperature .8 --top-k 30", PROMPT
    )


def test_model_notes_go_to_stderr(tokenloom, llama_with):
    model = llama_with("generation_config.json", num_beams=4)
    done = tokenloom("run", model, PROMPT, "--report", "--max-tokens", 1)
    assert "num_beams" in done.stderr
    assert len(json.loads(done.stdout)["tokens"]) == 1


def test_tokenizer_notes_go_to_stderr(tokenloom, models, tmp_path):
    whole = (models / "llama.gguf").read_bytes()
    (tmp_path / "old.gguf").write_bytes(whole.replace(b"ggml.pre", b"ggml.xyz"))
    done = tokenloom("run", tmp_path / "old.gguf", PROMPT, "--report", "--max-tokens", 1)
    assert done.returncode == 0
    assert done.stderr.count("tokenizer.ggml.pre") == 1


@pytest.mark.parametrize("name", ["tokenizer_config.json", "chat_template.jinja"])
def test_flags_are_suggested_only_where_they_help(tokenloom, instruct, name):
    (instruct / name).write_text("{% if")
    done = tokenloom("run", instruct, PROMPT)
    raw = tokenloom("run", instruct, PROMPT, "--raw", "--max-tokens", 1)
    assert done.returncode == 1
    assert name in done.stderr
    assert ("--raw" in done.stderr) == (raw.returncode == 0) == name.endswith("jinja")


def test_a_prompt_past_the_context_gives_both_numbers(tokenloom, models):
    done = tokenloom("run", models / "llama", "1" * 300, "--context", 256)
    assert (done.returncode, done.stdout) == (1, "")
    assert "300 tokens" in done.stderr
    assert "context of 256" in done.stderr


def test_a_full_context_is_said(tokenloom, models):
    done = tokenloom("run", models / "llama", "123", "--context", 9, "--ignore-eos")
    assert done.returncode == 0
    assert "6 tokens" in done.stderr
    assert "the context is full" in done.stderr


def test_every_way_to_give_a_prompt_gives_the_same_answer(report, tmp_path):
    flags = "--seed 1 --max-tokens 2 --logprobs 0"
    expected = report(flags, "--", "- café\n\ntwo")
    saved = tmp_path / "prompt.txt"
    saved.write_bytes("\ufeff- café\r\n\r\ntwo\r\n".encode())
    assert report(flags, "--prompt-file", saved) == expected
    assert report(flags, input="- café\n\ntwo\n") == expected
    assert report(flags, "--prompt-file", "-", input="- café\n\ntwo") == expected
    assert report(flags, "--", "- café", input="two\n") == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("hello".encode("utf-16"), "it is UTF-16 text"),
        ("hello".encode("utf-16-le"), "it holds NUL bytes"),
        ("one\ncafé".encode("latin-1"), "line 2 is not valid UTF-8"),
        (None, "input is limited to 16 MiB"),
    ],
)
def test_a_prompt_file_that_is_not_text_is_named(tokenloom, tmp_path, content, message):
    (tmp_path / "prompt.txt").write_bytes(content or b"a" * (16 * 2**20 + 1))
    done = tokenloom("run", "a/b", "--prompt-file", tmp_path / "prompt.txt")
    assert done.returncode == 1
    assert f"prompt.txt: {message}" in done.stderr


def test_a_terminal_is_not_read_for_a_prompt(tokenloom, models):
    leader, follower = pty.openpty()
    with os.fdopen(leader), os.fdopen(follower) as terminal:
        done = tokenloom("run", models / "llama", stdin=terminal)
    assert done.returncode == 2
    assert "give a prompt" in done.stderr


@pytest.fixture
def endless(tokenloom, llama_with):
    """A run that would go on for hours, once its first text has come."""
    model = llama_with("config.json", max_position_embeddings=1_000_000)
    flags = ["--logit-bias", "65=100", "--max-tokens", 999_000, "--threads", 1]
    with tokenloom.start("run", model, "a", *flags, text=False, bufsize=0) as process:
        try:
            assert process.stdout.read(1) == b"a"
            yield process
        finally:
            process.kill()


def test_a_closed_pipe_ends_the_work_quietly(endless):
    endless.stdout.close()
    assert endless.wait(timeout=20) == 0
    assert endless.stderr.read() == b""


def test_ctrl_c_ends_the_line_and_reports_the_seed(endless):
    endless.send_signal(signal.SIGINT)
    rest, errors = endless.communicate(timeout=20)
    assert endless.returncode == -signal.SIGINT
    assert rest.endswith(b"\n")
    assert b"seed" in errors


def test_the_example_streams_what_the_command_does(tokenloom, models, report):
    example = tokenloom.path.with_name("example_generate")
    done = subprocess.run([example, models / "llama", PROMPT], capture_output=True, check=True)
    expected = report("--max-tokens 32 --temperature 0.7 --seed 7", PROMPT)
    assert done.stdout.decode() == expected["text"] + "\n"


@pytest.mark.parametrize(("adds", "spelt", "kept"), [(False, 2, 2), (True, 1, 1), (True, 2, 2)])
def test_a_spelt_bos_replaces_only_one_that_the_tokenizer_adds(
    report, models, tmp_path, adds, spelt, kept
):
    bos = "<|endoftext|>"
    folder = shutil.copytree(models / "gpt2", tmp_path / "model")
    if adds:
        tokenizer = json.loads((folder / "tokenizer.json").read_text())
        parts = [
            {"SpecialToken": {"id": bos, "type_id": 0}},
            {"Sequence": {"id": "A", "type_id": 0}},
        ]
        tokenizer["post_processor"] = {
            "type": "TemplateProcessing",
            "single": parts,
            "pair": parts,
            "special_tokens": {bos: {"id": bos, "ids": [0], "tokens": [bos]}},
        }
        (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    result = report("--raw --max-tokens 0", bos * spelt + "a", model=folder)
    assert result["usage"]["prompt_tokens"] == kept + 1


@pytest.mark.parametrize("flag", ["--top-p 1", "--min-p 0", "--top-k 0"])
def test_a_filter_that_keeps_all_still_asks_for_sampling(report, flag):
    filtered, sampled, greedy = (
        report(f"--seed 1 --max-tokens 12 --ignore-eos {more}", PROMPT)["tokens"]
        for more in (flag, "--temperature 1", "")
    )
    assert filtered == sampled != greedy
