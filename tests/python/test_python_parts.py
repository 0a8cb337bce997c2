"""The parts that need no model, against the references' fixtures and sums worked by hand."""

import json
import re

import numpy as np
import pytest

import tokenloom
from tokenloom import cache, drafts, scoring, watermark


def close(got, expected):
    np.testing.assert_allclose(got, expected, atol=1e-3)


def test_a_tokenizer_agrees_with_the_reference(fixtures):
    path = fixtures / "tokenizers/llama3.json"
    tokenizer = tokenloom.Tokenizer(path)
    lines = path.with_suffix(".cases").read_bytes().splitlines()
    for case in map(json.loads, lines):
        assert tokenizer.encode(case["text"]) == case["ids"]
    text = "café 🧵 thread\0"
    tokens, offsets = tokenizer.encode_offsets(text, add_special=False)
    assert tokenizer.decode(np.array(tokens)) == text
    assert b"".join(map(tokenizer.token_bytes, tokens)) == text.encode()
    assert offsets[-1][1] == len(text)
    assert "🧵" in [text[start:end] for start, end in offsets]
    assert tokenloom.Tokenizer.from_text(path.read_text()).encode(text) == tokenizer.encode(text)
    assert (tokenizer.encode("", add_special=False), tokenizer.decode([])) == ([], "")
    with pytest.raises(ValueError, match="not in the vocabulary"):
        tokenizer.token_bytes(len(tokenizer))


def test_a_rank_file_comes_with_what_it_needs(fixtures, command, tmp_path):
    path, ranks = fixtures / "tokenizers/llama3.json", tmp_path / "ranks.tiktoken"
    tokenizer = tokenloom.Tokenizer(path)
    rest = tokenizer.export(ranks)
    assert [rest] == command("tokenize", path, "--export", tmp_path / "other.tiktoken")
    again = tokenloom.Tokenizer.from_text(ranks.read_text(), pattern=rest["pat_str"])
    assert again.encode("It's 12345 ells") == tokenizer.encode("It's 12345 ells", add_special=False)
    assert tokenizer.export(tmp_path / "tokenizer.json") == {}


@pytest.mark.parametrize("seed", range(3))
def test_a_guide_alone_closes_its_document_within_the_budget(model, seed):
    schema = {"type": "array", "items": {"type": "string"}, "minItems": 2}
    tokenizer, generator = model.tokenizer, np.random.default_rng(seed)
    state, tokens = tokenloom.Guide(tokenizer, schema=schema).start(15), []
    while not state.ended:
        logits = generator.normal(size=len(tokenizer))
        assert np.array_equal(np.isfinite(state.apply(logits)), state.mask())
        tokens.append(state.greedy(logits))
        state.advance(tokens[-1])
    assert len(tokens[:-1]) <= 15
    assert len(json.loads(tokenizer.decode(tokens[:-1]))) >= 2


def test_a_guide_state_copies_rolls_back_and_refuses(model):
    tokenizer = model.tokenizer
    a, b = tokenizer.encode("a") + tokenizer.encode("b")
    state = tokenloom.Guide(tokenizer, regex="ab").start()
    assert tokenizer.decode(drafts.from_guide(state, 5)) == "ab"
    state.advance(a)
    other = state.fork()
    with pytest.raises(tokenloom.InvalidError):
        state.advance(a)
    state.advance(b)
    other.roll_back(1)
    assert (state.accepting, other.accepting) == (True, False)
    assert (other.allows(a), other.allows(b)) == (True, False)
    with pytest.raises(ValueError, match="finish_after is not an option of Guide"):
        tokenloom.Guide(tokenizer, regex="a", finish_after=1)


def test_the_validator_names_the_path():
    validator = tokenloom.Validator({"items": {"type": "integer"}})
    validator.check("[1]")
    with pytest.raises(tokenloom.InvalidError, match="/1"):
        validator.check('[1, "b"]')


def test_a_samplers_distribution_is_that_of_transformers(fixtures):
    for case in json.loads((fixtures / "sampling.json").read_text())["cases"]:
        logits = [-np.inf if logit is None else logit for logit in case["logits"]]
        settings = case["settings"] | {"logit_bias": dict(case["settings"].get("logit_bias", []))}
        sampler = tokenloom.Sampler(**settings)
        close(sampler.distribution(logits, case["history"]), case["probabilities"])
        _, best = scoring.logprobs(logits, case["best"][0], len(case["best"]))
        close([logprob for _, logprob in best], case["logprobs"])


@pytest.mark.parametrize(
    "options",
    [
        {"top_p": 0.9, "repetition_penalty": 1.4, "logit_bias": {np.int64(9): 4}},
        {"mirostat_eta": 0.5, "presence_penalty": 2, "no_repeat_ngram_size": 2},
        {"dry_multiplier": 3, "dry_penalty_last_n": 30, "logit_bias": {70: 9, 71: 9}},
        {"dry_multiplier": 3, "dry_sequence_breakers": ["g"], "logit_bias": {70: 9, 71: 9}},
        {"xtc_probability": 0.5, "watermark_key": 2**64 - 1, "min_p": 0.05},
    ],
)
def test_a_loop_with_a_sampler_gives_a_requests_tokens(model, options):
    sampler = tokenloom.Sampler(seed=5, tokenizer=model.tokenizer, **options)
    sequence, prompt, output = model.sequence(), [20, 21], []
    for _ in range(40):
        output.append(sampler.sample(sequence.append(output[-1:] or prompt)[0], prompt, output))
    result = model.generate(prompt, seed=5, max_tokens=40, ignore_eos=True, **options)
    assert output == result.tokens


def test_the_contrast_methods_give_their_formulas_values():
    close(scoring.guidance([0, 3, 1], [1, 0, 1], 1.5), [-4.324, 0.676, -2.824])
    close(scoring.contrastive_decoding([5, 1, -3], [0, 0, 5], 1), [4.976, -np.inf, -np.inf])
    close(scoring.dola([1, 2, 0], [[1, 2, 0], [3, 0, 0]]), [-1.313, 2.687, 0.687])
    close(scoring.contrastive_score(0.5, [1, 0], [[0, 1], [3, 4]]), 0.4 * 0.5 - 0.6 * 0.6)


def test_beam_search_finds_what_greedy_choice_misses():
    settings = {"vocabulary_size": 2, "max_tokens": 2, "num_beams": 2, "length_penalty": 0}
    rows = [[2, 1.9], [5, 0]]
    best = scoring.beam_search(lambda tokens: rows[tokens[-1]], [0], **settings)[0]
    assert best.tokens == [1, 0]
    close(best.score, -0.751)
    with pytest.raises(IndexError):
        scoring.beam_search(lambda tokens: rows[tokens[-1]], [2], **settings)


def test_the_cache_rules_keep_what_their_papers_say():
    assert cache.keep_sinks(20, 4, 6).tolist() == [0, 1, 2, 3, *range(14, 20)]
    assert cache.keep_h2o([1, 5, 2, 0, 0], 3, 1).tolist() == [1, 2, 4]
    assert cache.keep_snapkv([0.1, 1.55, 0.1, 0.07, 0, 0], 3, 2, kernel=1).tolist() == [1, 4, 5]
    assert cache.keep_snapkv([1, 2], 9, 1).tolist() == [0, 1]
    assert cache.pyramid_budgets(6, 600, 40) == [160, 136, 112, 88, 64, 40]
    assert [cache.self_extend_distance(1000, key, 8, 4) for key in (997, 200)] == [3, 104]


def test_drafts_are_accepted_up_to_the_first_that_the_target_refuses():
    target = np.eye(5)[[1, 2, 3, 4]]
    assert drafts.from_lookup([7, 8, 9, 1, 7, 8], 2) == [9, 1]
    assert drafts.accept_exact([1, 2, 3], target, tokenloom.Random(1)) == [1, 2, 3, 4]
    assert drafts.accept_rejection([1, 0, 3], target, tokenloom.Random(1)) == [1, 2]
    assert drafts.accept_typical([1, 2, 0], target[:3]) == 2


def test_the_watermark_is_found_only_with_its_key(model):
    options = {"max_tokens": 150, "ignore_eos": True, "temperature": 2, "seed": 1}
    tokens = model.generate([1], watermark_key=42, watermark_delta=9, **options).tokens
    found = watermark.detect(tokens, model.vocabulary_size, watermark_key=42, count_repeats=True)
    assert (found.watermarked, found.scored, found.green) == (True, 149, found.is_green.sum())
    close(found.z, (found.green - 149 / 4) / (149 * 3 / 16) ** 0.5)
    assert not watermark.detect(tokens, model.vocabulary_size, watermark_key=43).watermarked


@pytest.mark.parametrize(
    ("work", "message"),
    [
        (lambda: scoring.guidance([1, 2], [1]), "negative: expected the shape [2]; got [1]"),
        (lambda: scoring.dola([1, 2], [1, 2]), "early: expected the shape [any, 2]"),
        (lambda: scoring.logprobs([1, 2], 2), "2"),
        (lambda: drafts.accept_exact([1], np.eye(3), tokenloom.Random()), "target: expected"),
        (lambda: cache.keep_sinks(5, -1, 1), "sinks: expected an integer from 0"),
        (lambda: cache.keep_snapkv([1, 2, 3], 2, 1, kernel=2), "kernel"),
        (lambda: tokenloom.Sampler(max_tokens=3), "max_tokens is not an option of Sampler"),
        (lambda: tokenloom.Sampler(dry_multiplier=1), "needs a tokenizer"),
        (lambda: tokenloom.Sampler(dry_base=2), "dry_base needs dry_multiplier"),
        (lambda: tokenloom.Sampler().sample([]), ""),
    ],
)
def test_a_wrong_argument_never_reaches_memory(work, message):
    with pytest.raises(tokenloom.ArgumentError, match=re.escape(message) or None):
        work()
