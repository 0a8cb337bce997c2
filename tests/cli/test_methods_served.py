"""Each search and contrast method gives the same answer through run, chat, batch and serve."""

import json
import re

import pytest
from batching import jsonl, parsed
from conftest import find_command
from served import DIRECT, HELLO, THINKS, Server

CHAT, COMPLETIONS, RESPONSES = "/v1/chat/completions", "/v1/completions", "/v1/responses"
ALONE = {"amateur_weight": 0}
METHODS = {
    "beams": ALONE | {"num_beams": 4, "num_beam_groups": 2},
    "contrastive": ALONE | {"penalty_alpha": 0.6},
    "guidance": ALONE | {"negative_prompt": "Goodbye", "temperature": 1},
    "dola": ALONE | {"dola_layers": "0,1", "temperature": 1},
    "amateur": {"amateur_weight": 1, "temperature": 1},
}
SCHEMA = {"type": "object", "properties": {"on": {"type": "boolean"}}, "required": ["on"]}
LAMP = {"name": "lamp", "parameters": SCHEMA | {"additionalProperties": False}}
CALLING = THINKS | {"tool_choice": "required", "parallel_tool_calls": False}
TOOLS = {"tools": [{"type": "function", "function": LAMP}]}
each_method = pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)


@pytest.fixture(scope="module")
def engine(models):
    amateur = models / "llama-q8_0.gguf"
    return [f"--amateur-model={amateur}", "--context=512", "--kv-memory=1"]


@pytest.fixture(scope="module")
def tight(served_model, engine, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tight")
    flags = [*engine, "--parallel=40", f"--prompt-cache={folder / 'prompt.kv'}"]
    with Server(find_command(folder), served_model, *flags) as running:
        yield running


def flags_of(options):
    return [
        f"--{name.replace('_', '-')}={value if isinstance(value, str) else json.dumps(value)}"
        for name, value in options.items()
    ]


def tokens_of(answer):
    return [choice["tokenloom"]["tokens"] for choice in answer["choices"]]


@each_method
def test_every_command_gives_the_same_tokens(tokenloom, served_model, engine, tight, method):
    options = method | DIRECT | {"seed": 3, "max_tokens": 12}
    flags = [*engine, "--threads=1", "--report", *flags_of(options)]
    expected = json.loads(tokenloom("run", served_model, "Hello", *flags).stdout)["tokens"]
    chatted = tokenloom("chat", served_model, *flags, input="Hello\n")
    assert json.loads(chatted.stdout)["tokens"] == expected
    body = options | {"messages": HELLO}
    assert tokens_of(tight.post(CHAT, body)) == [expected]
    lines = jsonl(body, {"custom_id": "a", "url": CHAT, "body": body})
    own, call = parsed(tokenloom("batch", served_model, *engine, input=lines).stdout)
    assert [own["tokens"]] == tokens_of(call["response"]["body"]) == [expected]


@each_method
def test_calls_follow_thinking_streamed_or_not(tight, method):
    body = method | CALLING | TOOLS | {"model": "any", "messages": HELLO, "seed": 3, "n": 2}
    body |= {"max_tokens": 90, "logprobs": True}
    whole = tight.post(CHAT, body)["choices"]
    *chunks, _ = tight.post(CHAT, body | {"stream": True})
    for choice in whole:
        (call,) = choice["message"]["tool_calls"]
        assert isinstance(json.loads(call["function"]["arguments"])["on"], bool)
        own = [c for chunk in chunks for c in chunk["choices"] if c["index"] == choice["index"]]
        calls = [part["function"] for c in own for part in c["delta"].get("tool_calls", [])]
        assert "".join(part["arguments"] for part in calls) == call["function"]["arguments"]
        thought = "".join(c["delta"].get("reasoning_content", "") for c in own)
        assert thought == choice["message"].get("reasoning_content", "")
        scores = [entry for c in own if c["logprobs"] for entry in c["logprobs"]["content"]]
        assert scores == choice["logprobs"]["content"]
        assert len(scores) == len(choice["tokenloom"]["tokens"])


@each_method
def test_a_response_has_its_call_streamed_or_not(tight, method):
    body = method | CALLING | {"tools": [LAMP | {"type": "function"}], "input": "Hello", "seed": 3}
    body |= {"max_output_tokens": 90}
    streamed = tight.post(RESPONSES, body | {"stream": True})[-1]["response"]
    calls = [answer["output"][-1] for answer in (tight.post(RESPONSES, body), streamed)]
    assert calls[0]["arguments"] == calls[1]["arguments"]
    assert isinstance(json.loads(calls[0]["arguments"])["on"], bool)


@each_method
def test_a_prompt_that_fills_the_context_is_scored(tight, method):
    body = {"prompt": [65, 66] * 64, "echo": True, "logprobs": 1, "max_tokens": 0}
    (plain,) = tight.post(COMPLETIONS, body | ALONE)["choices"]
    for choice in tight.post(COMPLETIONS, body | method | {"n": 2})["choices"]:
        assert (choice["finish_reason"], choice["logprobs"]) == ("length", plain["logprobs"])


@each_method
def test_answers_are_the_same_when_memory_is_short(tight, method):
    body = method | {"seed": 3, "max_tokens": 90, "ignore_eos": True}
    prompts = [[first] * 30 for first in range(48, 88)]
    before = tight.metrics()["preemptions_total"]
    together = tokens_of(tight.post(COMPLETIONS, body | {"prompt": prompts}))
    assert tight.metrics()["preemptions_total"] > before
    assert together[-3:] == [
        tokens_of(tight.post(COMPLETIONS, body | {"prompt": prompt}))[0] for prompt in prompts[-3:]
    ]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"stop": "x" * 65537}, "stop: the limit is 65536 bytes"),
        ({"penalty_alpha": 0.6, "top_k": 64, "n": 9}, "n times top_k must be at most 512"),
        ({"num_beams": 64, "logprobs": 20, "max_tokens": 1000}, "log-probabilities"),
        ({"trace": True, "n": 128, "max_tokens": 1000}, "log-probabilities"),
        *(
            ({name: "x"}, "only when the program starts")
            for name in ("amateur_model", "draft_model", "prompt_cache")
        ),
    ],
)
def test_a_request_cannot_take_what_it_likes(server, fields, message):
    error = server.refusal(COMPLETIONS, {"prompt": "Once", "max_tokens": 1} | fields)
    assert error["status"] == 400
    assert message in error["message"]


def test_min_tokens_counts_towards_the_limit_on_log_probabilities(server):
    body = {"messages": HELLO, "min_tokens": 100_000, "logprobs": True, "top_logprobs": 20}
    assert "log-probabilities" in server.refusal(CHAT, body)["message"]


def test_a_template_that_names_a_file_is_only_text(server, served_model):
    path = str(served_model / "chat_template.jinja")
    tokens = server.post("/tokenize", {"messages": HELLO, "chat_template": path})["tokens"]
    assert server.post("/detokenize", {"tokens": tokens})["prompt"] == path


def test_defaults_give_way_to_a_search_or_a_guide(tokenloom, serve, served_model):
    flags = ["--temperature=0.7", "--top-p=0.9", "--json-object", "--whitespace=compact"]
    body = {"prompt": "Once", "num_beams": 2, "regex": "[a-z]{3}"}
    with serve(*flags) as running:
        text = running.post(COMPLETIONS, body)["choices"][0]["text"]
    assert re.fullmatch("[a-z]{3}", text)
    done = tokenloom("batch", served_model, "--raw", *flags, input=jsonl(body))
    assert parsed(done.stdout)[0]["text"] == text


@each_method
def test_a_prompt_cache_changes_no_batch(tokenloom, served_model, engine, tmp_path, method):
    line = jsonl(method | {"prompt": [65, 66] * 40, "seed": 3, "max_tokens": 8})
    flags = [*engine, f"--prompt-cache={tmp_path / 'prompt.kv'}"]
    first, second = (
        parsed(tokenloom("batch", served_model, *flags, input=line).stdout)[0] for _ in range(2)
    )
    assert first["tokens"] == second["tokens"]
    assert second["usage"]["cached_tokens"] == (0 if "penalty_alpha" in method else 79)


@pytest.mark.parametrize(
    ("shortcut", "method", "note"),
    [
        ("draft_model", {"num_beams": 2}, "draft_model is not used with num_beams"),
        ("draft_model", {"kv_policy": "h2o"}, "draft_model is not used with kv_policy"),
        ("prompt_cache", {"kv_policy": "h2o"}, "prompt_cache is not fully used with kv_policy"),
        (
            "prompt_cache",
            {"penalty_alpha": 0.6},
            "prompt_cache is not fully used with penalty_alpha",
        ),
        ("prompt_cache", {"num_beams": 2}, None),
    ],
)
def test_a_shortcut_that_cannot_be_used_is_named_wherever_it_was_given(
    tokenloom, serve, served_model, tmp_path, shortcut, method, note
):
    flags = flags_of(
        {shortcut: str(served_model if shortcut == "draft_model" else tmp_path / "kv")}
    )
    options = method | {"max_tokens": 6, "temperature": 0}
    run = ["run", served_model, "Once upon", "--raw", "--report", *flags_of(options)]
    expected = json.loads(tokenloom(*run).stdout)["tokens"], note and [note]
    body = options | {"prompt": "Once upon"}
    results = [json.loads(tokenloom(*run, *flags).stdout)]
    results += parsed(tokenloom("batch", served_model, "--raw", *flags, input=jsonl(body)).stdout)
    with serve(*flags) as running:
        results += [running.post(COMPLETIONS, body)["choices"][0]["tokenloom"]]
    assert [(result["tokens"], result.get("notes")) for result in results] == [expected] * 3


@pytest.mark.parametrize("method", [{"num_beams": 2}, {"negative_prompt": "No"}])
def test_default_drafts_give_way_to_a_search_or_a_contrast(tokenloom, served_model, method):
    line = jsonl(method | {"prompt": "Once", "max_tokens": 4, "ignore_eos": True})
    done = tokenloom("batch", served_model, "--draft=lookup", "--draft-tokens=3", input=line)
    assert len(parsed(done.stdout)[0]["tokens"]) == 4
