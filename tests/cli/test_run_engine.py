"""tokenloom run with several answers, prompt scores, a memory limit and a prompt cache."""

import json
import resource
import signal
import struct

import pytest

LONG = "A twill goes over two and under one, and each row starts a thread later. " * 6
SAMPLED = ["--max-tokens", 12, "--ignore-eos", "--temperature", 1, "--seed", 3]


@pytest.fixture
def report(tokenloom, instruct):
    def run(prompt, *flags):
        done = tokenloom("run", instruct, prompt, "--report", "--logprobs", 2, *SAMPLED, *flags)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


@pytest.fixture
def cache(report, tmp_path):
    path = tmp_path / "caches" / "long.kv"
    assert report(LONG, "--prompt-cache", path)["usage"]["cached_tokens"] == 0
    return path


@pytest.fixture
def refusal(tokenloom, instruct):
    def run(path, *flags, model=instruct):
        before = path.read_bytes()
        done = tokenloom("run", model, LONG, *SAMPLED, "--prompt-cache", path, *flags)
        assert (done.returncode, done.stdout) == (1, "")
        assert str(path) in done.stderr
        assert path.read_bytes() == before
        return done.stderr

    return run


def test_several_answers_are_printed_in_order_each_with_its_seed(tokenloom, instruct):
    words = ["run", instruct, "Hi", "--regex", "[a-z]{12}", "--temperature", 1, "--seed", 3]
    result = json.loads(tokenloom(*words, "--n", 9, "--report").stdout)
    done = tokenloom(*words, "--n", 9)
    assert done.stdout.splitlines() == [answer["text"] for answer in result["sequences"]]
    assert len(set(done.stdout.splitlines())) == 9
    assert tokenloom(*words).stdout == result["text"] + "\n"
    seeds = [int(line.split()[-1]) for line in done.stderr.splitlines()]
    assert seeds == [answer["seed"] for answer in result["sequences"]]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run --n 129", "from 1 to 128"),
        ("run --prompt-logprobs 1", "needs --report"),
        ("chat --n 2", "does not apply to chat"),
    ],
)
def test_wrong_usage(tokenloom, instruct, words, message):
    command, *flags = words.split()
    done = tokenloom(command, instruct, *flags, input="Hi")
    assert done.returncode == 2
    assert message in done.stderr


def test_a_prompt_is_scored_without_an_answer(report):
    result = report(LONG, "--prompt-logprobs", 1, "--max-tokens", 0)
    assert result["tokens"] == []
    first, *scores = result["prompt_logprobs"]
    assert first is None
    assert len(scores) == result["usage"]["prompt_tokens"] - 1
    assert all(score["logprob"] <= score["top"][0]["logprob"] < 0 for score in scores)


def test_little_memory_changes_no_answer(report):
    flags = ["--n", 40, "--max-tokens", 70]
    crowded, roomy = report(LONG, *flags, "--kv-memory", 1), report(LONG, *flags)
    for one, other in zip(crowded["sequences"], roomy["sequences"], strict=True):
        assert one["logprobs"] == other["logprobs"]


def test_a_request_too_large_for_the_memory_is_refused(tokenloom, instruct):
    done = tokenloom("run", instruct, "Hi", "--kv-memory", 1, "--max-tokens", 5000)
    assert done.returncode == 1
    assert "need 3 MiB of keys and values, but kv_memory is 1 MiB" in done.stderr


@pytest.mark.parametrize("kv_type", ["f16", "f32"])
def test_a_cached_prompt_gives_the_same_bits(report, tmp_path, kv_type):
    flags = ["--kv-type", kv_type, "--prompt-cache", tmp_path / "empty"]
    (tmp_path / "empty").touch()
    first, second = report(LONG, *flags), report(LONG, *flags, "--isa", "scalar")
    assert second["usage"]["cached_tokens"] == second["usage"]["prompt_tokens"] - 1
    assert first["logprobs"] == second["logprobs"] == report(LONG, *flags[:2])["logprobs"]


def test_another_question_reuses_the_file_and_another_long_prompt_replaces_it(report, cache):
    before = cache.read_bytes()
    asked = report(LONG + "Why?", "--prompt-cache", cache)
    assert 0 < asked["usage"]["prompt_tokens"] - asked["usage"]["cached_tokens"] < 20
    assert asked["logprobs"] == report(LONG + "Why?")["logprobs"]
    report("Hi", "--prompt-cache", cache)
    assert cache.read_bytes() == before

    link = cache.with_name("link")
    link.symlink_to(cache)
    cache.chmod(0o600)
    report(LONG.upper(), "--prompt-cache", link)
    assert report(LONG.upper(), "--prompt-cache", cache)["usage"]["cached_tokens"] > 100
    assert link.is_symlink()
    assert cache.stat().st_mode & 0o777 == 0o600
    assert sorted(cache.parent.iterdir()) == [link, cache]


def test_a_smaller_context_takes_a_part_of_the_file(report, cache):
    result = report(LONG[:70], "--prompt-cache", cache, "--context", 100)
    assert result["usage"]["cached_tokens"] > 20
    assert result["logprobs"] == report(LONG[:70])["logprobs"]


def test_the_file_holds_nothing_but_the_prompt(report, cache, tmp_path):
    report(LONG, "--prompt-cache", tmp_path / "drafted", "--draft", "jacobi", "--batch-size", 50)
    assert (tmp_path / "drafted").read_bytes() == cache.read_bytes()


def test_chat_keeps_its_system_message(tokenloom, instruct, tmp_path):
    words = ["chat", instruct, "--system", LONG, "--report", "--prompt-cache", tmp_path / "kv"]
    first, second = (json.loads(tokenloom(*words, *SAMPLED, input=line).stdout) for line in "ab")
    assert first["usage"]["cached_tokens"] == 0
    assert second["usage"]["cached_tokens"] > second["usage"]["prompt_tokens"] - 20


def test_a_damaged_file_is_refused(refusal, cache):
    whole = cache.read_bytes()
    for size in (3, 20, 100, len(whole) - 1):
        cache.write_bytes(whole[:size])
        assert "cut off" in refusal(cache)
    for place in (45, len(whole) // 2, len(whole) - 1):
        cache.write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        assert "checksum" in refusal(cache)
    cache.write_bytes(whole[:8] + struct.pack("<I", 2) + whole[12:])
    assert "version 2" in refusal(cache)
    cache.write_bytes(whole[:12] + struct.pack("<I", 2**32 - 1) + whole[16:])
    assert "cut off" in refusal(cache)


def test_a_file_of_other_settings_is_refused(refusal, cache, models):
    assert "kv_type f16, not f32" in refusal(cache, "--kv-type", "f32")
    assert "weights bf16, not q8_0" in refusal(cache, "--weights", "q8_0")
    assert "another model" in refusal(cache, model=models / "llama")


def test_one_changed_weight_makes_another_model(refusal, cache, instruct):
    path = instruct / "model.safetensors"
    whole = path.read_bytes()
    start = 8 + struct.unpack_from("<Q", whole)[0]
    tensors = json.loads(whole[8:start])
    for name in ("model.embed_tokens.weight", "model.layers.0.input_layernorm.weight"):
        place = start + tensors[name]["data_offsets"][1] - 2
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        assert "another model" in refusal(cache)


def test_a_file_that_is_no_cache_is_left_alone(refusal, tmp_path):
    (tmp_path / "notes.txt").write_text("my prompt")
    assert "not a prompt cache" in refusal(tmp_path / "notes.txt")


def test_a_failed_write_leaves_the_old_file(tokenloom, instruct, cache):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))

    before = cache.read_bytes()
    done = tokenloom("run", instruct, LONG.upper(), "--prompt-cache", cache, preexec_fn=limit_files)
    assert done.returncode == 1
    assert f"{cache}: File too large" in done.stderr
    assert cache.read_bytes() == before
    assert list(cache.parent.iterdir()) == [cache]
