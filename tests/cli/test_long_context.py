"""Cache policies, the Q8_0 cache and Self-Extend, through the commands."""

import json
import shutil

import pytest

LONG = "1" * 600  # a token each; the tiny models were made for 384
POLICIES = ["streaming", "h2o", "snapkv", "pyramidkv"]


def logprobs(tokenloom, model, prompt, *flags):
    fixed = ["--raw", "--report", "--logprobs", 0, "--max-tokens", 8, "--ignore-eos"]
    done = tokenloom("run", model, prompt, *fixed, *flags)
    assert done.returncode == 0, done.stderr
    return [each["logprob"] for each in json.loads(done.stdout)["logprobs"]]


@pytest.mark.parametrize(
    ("model", "flags", "message"),
    [
        (
            "llama",
            "",
            "context of 384; shorten it, or use kv_policy streaming or self_extend_group",
        ),
        ("llama", "--kv-policy h2o", "the prompt has 600 tokens"),
        ("llama", "--kv-policy streaming --kv-budget 400", "lower kv_budget"),
        ("llama", "--self-extend-group 2 --self-extend-window 300", "raise self_extend_group"),
        ("llama", "--self-extend-group 8 --context 500", "or raise context"),
        ("llama", "--self-extend-group 2 --context 999", "self_extend_group 2 reaches 672"),
        ("llama", "--self-extend-group 2 --self-extend-window 384", "below the trained length"),
        ("gpt2", "--kv-policy streaming", "has learned no further positions"),
        ("gpt2", "--self-extend-group 2", "self_extend_group needs rotary positions"),
    ],
)
def test_a_long_prompt_is_refused_with_what_helps(tokenloom, models, model, flags, message):
    done = tokenloom("run", models / model, "1 " * 300 + "1" * (model == "gpt2"), *flags.split())
    assert (done.returncode, done.stdout) == (1, "")
    assert message in done.stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--kv-budget 9", "kv_budget needs a kv_policy other than full"),
        ("--kv-policy full --kv-budget 9", "kv_budget needs a kv_policy other than full"),
        ("--kv-policy h2o --kv-sinks 2", "kv_sinks does not go with kv_policy h2o"),
        ("--kv-policy snapkv --kv-min-budget 2", "kv_min_budget does not go with kv_policy snapkv"),
        ("--kv-policy streaming --kv-budget 4 --kv-sinks 4", "kv_budget 4 allows at most 3"),
        ("--kv-policy snapkv --kv-kernel 4", "kv_kernel must be odd"),
        ("--kv-policy snapkv --kv-recent 9 --kv-interval 8", "at most kv_interval"),
        ("--kv-policy pyramidkv --kv-recent 9 --kv-min-budget 8", "last layer only 8 entries"),
        ("--kv-policy h2o --self-extend-group 2", "kv_policy does not go with self_extend_group"),
        ("--self-extend-window 9", "self_extend_window needs self_extend_group"),
    ],
)
def test_options_that_cannot_work_are_refused_before_loading(tokenloom, flags, message):
    done = tokenloom("run", "a/b", "text", *flags.split())
    assert done.returncode == 2
    assert message in done.stderr


@pytest.mark.parametrize("option", ["draft_model", "amateur_model"])
def test_a_second_model_is_refused_under_a_policy(tokenloom, models, option):
    flags = ["--kv-policy", "h2o", "--" + option.replace("_", "-"), models / "llama"]
    flags += ["--draft=model"] if option == "draft_model" else []
    done = tokenloom("run", models / "llama", "text", *flags)
    assert done.returncode == 1
    assert f"kv_policy does not go with {option}" in done.stderr


@pytest.mark.parametrize("flags", ["--kv-policy streaming", "--self-extend-group 4"])
def test_a_long_prompt_replays(tokenloom, models, flags):
    line = [tokenloom, models / "llama", LONG, "--weights", "q8_0", *flags.split()]
    first = logprobs(*line)
    assert len(first) == 8
    for more in ("--threads 3", "--batch-size 5", "--isa scalar"):
        assert logprobs(*line, *more.split()) == first


def test_a_group_of_one_is_plain(tokenloom, models):
    line = [tokenloom, models / "llama", LONG[:300]]
    plain = logprobs(*line)
    assert logprobs(*line, "--self-extend-group", 1, "--self-extend-window", 8) == plain
    assert logprobs(*line, "--self-extend-group", 2, "--self-extend-window", 8) != plain


@pytest.mark.parametrize("flags", ["--kv-type q8_0", "--self-extend-group 4"])
def test_a_prompt_cache_serves_only_its_own_kind(tokenloom, models, tmp_path, flags):
    line = [models / "llama", LONG[:150], "--prompt-cache", tmp_path / "cache"]
    assert logprobs(tokenloom, *line, *flags.split()) == logprobs(tokenloom, *line, *flags.split())
    assert "the prompt cache was made" in tokenloom("run", *line).stderr


@pytest.mark.parametrize("policy", POLICIES)
def test_a_request_chooses_its_policy(tokenloom, served_model, serve, policy):
    own = {"kv_policy": policy, "kv_budget": 50}
    expected = logprobs(tokenloom, served_model, LONG, "--kv-policy", policy, "--kv-budget", 50)
    assert expected != logprobs(tokenloom, served_model, LONG)
    body = own | {"prompt": LONG, "max_tokens": 8, "ignore_eos": True, "temperature": 0}
    body["logprobs"] = 0
    defaults = ["--kv-policy", "streaming", "--kv-sinks", "9"]
    line = json.loads(
        tokenloom("batch", served_model, "--raw", *defaults, input=json.dumps(body)).stdout
    )
    assert [each["logprob"] for each in line["logprobs"]] == expected
    with serve(*defaults) as server:
        served = server.post("/v1/completions", body)["choices"][0]["logprobs"]["token_logprobs"]
    assert served == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize(
    ("flags", "longest"),
    [
        ([], 64),
        (["--kv-policy=streaming"], 64),
        (["--max-tokens=10"], 64),
        (["--max-tokens=90"], 90),
    ],
)
def test_only_the_servers_own_flag_lets_an_answer_outgrow_its_context(serve, flags, longest):
    body = {"prompt": ["Once", LONG], "kv_policy": "streaming", "ignore_eos": True}
    with serve("--context=64", *flags) as server:
        for asked in (longest - 1, longest + 1, 2**30):
            answer = server.post("/v1/completions", body | {"max_tokens": asked})
            assert answer["usage"]["completion_tokens"] == 2 * min(asked, longest)
            assert {choice["finish_reason"] for choice in answer["choices"]} == {"length"}


def cache_of(tokenloom, model, *flags):
    return json.loads(tokenloom("inspect", model, "--json", *flags).stdout)["kv_cache"]


def test_two_tokens_of_width_64_take_272_bytes_in_q8_0(tokenloom, models):
    model = models / "gpt2"  # two layers
    assert cache_of(tokenloom, model, "--kv-type", "q8_0")["bytes_per_token"] == 272
    assert cache_of(tokenloom, model)["bytes_per_token"] == 512


def test_inspect_gives_the_memory_of_a_context(tokenloom, models):
    model = models / "qwen3"
    token = 2 * 2 * 2 * 64 * 2  # layers, keys and values, heads, elements, bytes
    for flags, tokens in [
        ("--context 320", 320),
        ("--context 3200", 3200),
        ("--context 3200 --self-extend-group 16", 4800),
        ("--context 320 --kv-policy h2o --kv-budget 56", 64),
    ]:
        got = cache_of(tokenloom, model, *flags.split())
        assert got["bytes"] == pytest.approx(tokens * token, rel=0.01)
        assert ("note" in got) == (flags == "--context 3200")
    assert "f16, full: 0.3 MB for 320 tokens" in tokenloom("inspect", model, "--context=320").stdout


def test_chat_drops_its_oldest_turns_and_says_so(tokenloom, instruct, tmp_path):
    def chat(lines):
        flags = ["--system", "s", "--context", 128, "--max-tokens", 3, "--logit-bias", "90=100"]
        done = tokenloom("chat", instruct, *flags, "--report", "--logprobs", 1, input=lines)
        assert done.returncode == 0, done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()], done.stderr

    turns = [f"turn {i}\n" for i in range(12)]
    results, notes = chat("".join(turns) + f"/save {tmp_path / 'all.json'}\n")
    assert len(json.loads((tmp_path / "all.json").read_text())["messages"]) == 25
    assert all(len(result["tokens"]) == 3 for result in results)
    dropped = sum(int(part.split()[0]) for part in notes.split("dropped the oldest ")[1:])
    assert 0 < dropped < 11
    fresh, notes = chat("".join(turns[dropped:]))
    assert "dropped" not in notes
    assert fresh[-1]["logprobs"] == results[-1]["logprobs"]


def test_perplexity_under_a_policy_is_held_against_the_full_cache(tokenloom, models, tmp_path):
    text = shutil.copy(__file__, tmp_path / "text")
    line = ["perplexity", models / "llama", text, "--json", "--windows", 2, "--window", 200]
    full = json.loads(tokenloom(*line, "--skip", 150).stdout)
    flags = ["--kv-policy", "snapkv", "--kv-budget", 40, "--against", models / "llama"]
    assert "give its length as --skip" in tokenloom(*line, *flags).stderr
    lossy = json.loads(tokenloom(*line, "--skip", 150, *flags).stdout)
    assert lossy["against_perplexity"] == full["perplexity"] != lossy["perplexity"]


def test_overlapping_windows_score_each_token_once(tokenloom, models):
    line = ["perplexity", models / "llama", "-", "--json", "--window", 100, "--skip", 70]
    assert json.loads(tokenloom(*line, "--stride", 30, input=LONG).stdout)["tokens"] == 530
    line[-1] = 1
    assert json.loads(tokenloom(*line, "--stride", 30, input=LONG).stdout)["tokens"] == 599


@pytest.mark.parametrize(("gap", "found"), [(900, True), (1100, False)])
def test_lookup_in_a_stream_looks_back_a_fixed_way(tokenloom, models, gap, found):
    prompt = "2444444" + "1" * gap + "3"
    flags = ["--raw", "--report", "--kv-policy", "streaming", "--regex", "24{9}", "--draft=lookup"]
    flags += ["--budget", "cut", "--max-tokens", 4, "--accept", "rejection"]
    result = json.loads(tokenloom("run", models / "llama", prompt, *flags).stdout)
    assert (result["drafts"]["proposed"] > 0) == found


def test_contrastive_search_stays_within_the_context_in_a_stream(tokenloom, models):
    flags = ["--raw", "--kv-policy", "streaming", "--penalty-alpha", 0.6, "--ignore-eos"]
    done = tokenloom("run", models / "llama", LONG, *flags, "--max-tokens", 9)
    assert "600 tokens, but penalty_alpha keeps a state for each" in done.stderr
    done = tokenloom("run", models / "llama", LONG[:380], *flags, "--max-tokens", 9, "--report")
    assert len(json.loads(done.stdout)["tokens"]) == 4


def test_the_default_recent_tokens_fit_the_least_budget(tokenloom, models):
    line = [tokenloom, models / "llama", LONG[:150], "--kv-policy=pyramidkv", "--kv-budget=64"]
    line += ["--kv-min-budget", 8]
    assert logprobs(*line) == logprobs(*line, "--kv-recent", 8)


@pytest.mark.parametrize(
    ("model", "flags", "message"),
    [
        ("llama", "--max-tokens 16 --ignore-eos", "max_tokens is reached"),
        ("llama", "--max-tokens 16 --regex a{900}", "tokenloom: max_tokens: regex"),
        ("gpt2", "--max-tokens 999 --ignore-eos", "the context is full"),
        ("gpt2", "--max-tokens 999 --regex a{900}", "the context is too full"),
    ],
)
def test_a_stream_names_the_limit_that_it_met(tokenloom, models, model, flags, message):
    stream = ["--raw", "--kv-policy", "streaming", "--context", 20]
    done = tokenloom("run", models / model, "1111", *stream, *flags.split(), errors="replace")
    assert message in done.stderr


def test_no_policy_is_suggested_under_self_extend(tokenloom, instruct):
    done = tokenloom("run", instruct, LONG * 4, "--self-extend-group", 2, "--kv-memory", 1)
    assert "; kv_type can save memory" in done.stderr


def test_chat_leaves_room_for_an_answer_in_a_small_kv_memory(tokenloom, instruct):
    flags = ["--kv-memory", 1, "--min-tokens", 400, "--logit-bias", "0=100", "--report"]
    done = tokenloom("chat", instruct, *flags, input=f"{LONG}\n" * 3)
    assert [len(json.loads(line)["tokens"]) for line in done.stdout.split("\n")[:-1]] == [400] * 3
    assert "to fit kv_memory and the context" in done.stderr
