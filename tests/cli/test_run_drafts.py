"""Speculation through the command."""

import json

PROMPT = "one two three, one two three, one"


def report(tokenloom, model, *flags):
    done = tokenloom("run", model, PROMPT, "--raw", "--max-tokens", 30, "--report", *flags)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_a_draft_model_saves_passes_and_changes_nothing(tokenloom, models):
    flags = ["--temperature", 0.7, "--seed", 1, "--ignore-eos", "--logprobs", 1]
    plain = report(tokenloom, models / "qwen2", *flags, "--draft", "none")
    assert plain["drafts"] == {"proposed": 0, "accepted": 0}
    # The second has a narrower row of logits.
    for drafting in ("qwen2.gguf", "gpt2"):
        drafted = report(tokenloom, models / "qwen2", *flags, "--draft-model", models / drafting)
        assert (drafted["tokens"], drafted["logprobs"]) == (plain["tokens"], plain["logprobs"])
        assert drafted["drafts"]["proposed"] > 0
        assert drafted["timings"]["forward_passes"] == 30 - drafted["drafts"]["accepted"]


def test_a_draft_model_with_another_vocabulary_is_refused(tokenloom, models, instruct):
    tokenizer = json.loads((instruct / "tokenizer.json").read_text())
    ids = tokenizer["model"]["vocab"]
    ids["a"], ids["b"] = ids["b"], ids["a"]
    (instruct / "tokenizer.json").write_text(json.dumps(tokenizer))
    done = tokenloom("run", models / "llama", PROMPT, "--draft-model", instruct)
    assert done.returncode == 1
    assert "draft_model: its vocabulary differs from the main model's at token 65" in done.stderr


def test_a_token_that_only_the_tokenizer_has_is_not_drafted(tokenloom, instruct):
    tokenizer = json.loads((instruct / "tokenizer.json").read_text())
    width = json.loads((instruct / "config.json").read_text())["vocab_size"]
    extra = {"id": width, "content": "zqzq", "special": False}
    tokenizer["added_tokens"].append(tokenizer["added_tokens"][0] | extra)
    (instruct / "tokenizer.json").write_text(json.dumps(tokenizer))
    assert report(tokenloom, instruct, "--choice", "zqzq123")["text"] == "zqzq123"


def test_a_draft_that_the_guide_forbids_is_dropped_and_the_request_goes_on(tokenloom, models):
    """Lookup would follow each 1 with 2 and then x, as the prompt does."""
    words = ["run", models / "llama", "12x12x12x", "--regex=(1[23]){8}", "--report"]
    plain, drafted = (
        json.loads(tokenloom(*words, "--logit-bias=17=100", f"--draft={draft}").stdout)
        for draft in ("none", "lookup")
    )
    assert (drafted["text"], drafted["finish_reason"]) == ("12" * 8, "stop")
    assert drafted["tokens"] == plain["tokens"]
    assert drafted["drafts"]["accepted"] > 0
