"""tokenloom bench."""

import json

import pytest


@pytest.fixture
def bench(tokenloom, models):
    def run(flags=""):
        words = f"--json --prompt-tokens 40 --new-tokens 5 --repeat 1 {flags}".split()
        done = tokenloom("bench", models / "llama-q8_0.gguf", *words)
        assert (done.returncode, done.stderr) == (0, "")
        return json.loads(done.stdout)

    return run


def test_json_has_the_rates_the_isa_and_the_hash(bench, models):
    got = bench("--isa scalar")
    assert list(got) == ["prompt_tps", "decode_tps", "decode_gbps", "isa", "logits_hash"]
    assert got["isa"] == "scalar"
    assert got["prompt_tps"] > 0
    # The output matrix is tied, so a token reads nearly the whole file.
    file_size = (models / "llama-q8_0.gguf").stat().st_size
    assert got["decode_gbps"] * 1e9 / got["decode_tps"] == pytest.approx(file_size, rel=0.1)


@pytest.mark.parametrize("flags", ["--threads 3", "--batch-size 7", "--isa scalar", "--repeat 4"])
def test_the_hash_does_not_depend_on_how_the_work_is_run(bench, flags):
    assert bench(flags)["logits_hash"] == bench()["logits_hash"]


@pytest.mark.parametrize(
    "flags", ["--depth 3", "--new-tokens 6", "--prompt-tokens 41", "--kv-type f32"]
)
def test_the_hash_follows_the_logits(bench, flags):
    assert bench(flags)["logits_hash"] != bench()["logits_hash"]


def test_zero_skips_a_part(bench):
    prompt = bench("--new-tokens 0")
    assert prompt["prompt_tps"] > 0 == prompt["decode_tps"]
    decode = bench("--prompt-tokens 0")
    assert decode["decode_tps"] > 0 == decode["prompt_tps"]


def test_each_part_starts_at_the_depth(bench):
    assert bench("--context 50 --depth 10 --new-tokens 40")["decode_tps"] > 0


def test_a_part_past_the_context_gives_both_numbers(tokenloom, models):
    done = tokenloom("bench", models / "llama")
    assert done.returncode == 1
    assert "--prompt-tokens 512 need 512 tokens, but the context holds 384" in done.stderr


def test_people_get_a_line_for_each_figure(tokenloom, models):
    lines = tokenloom("bench", models / "llama", "--prompt-tokens", 8).stdout.splitlines()
    assert [line.split()[0] for line in lines] == ["prompt", "decode", "isa", "logits"]
