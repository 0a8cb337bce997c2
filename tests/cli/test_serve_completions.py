"""Text completions, the small routes, and the same bits whatever else the server does."""

import json
import math
import shutil
import struct

import pytest
from served import ENDLESS, Server

PATH = "/v1/completions"
PROMPT = "\nThe naïve 🧵 was long"
SCORED = {"seed": 3, "logprobs": 2, "ignore_eos": True, "max_tokens": 40}


def ids_of(server, text):
    return server.post("/tokenize", {"prompt": text})["tokens"]


def as_floats(numbers):
    return struct.pack(f"{len(numbers)}f", *numbers)


def bits_of(choice):
    return choice["tokenloom"]["tokens"], as_floats(choice["logprobs"]["token_logprobs"])


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_completion_is_sixteen_tokens_by_default(server):
    create = server.client.completions.create
    answer = create(model="any", prompt="Once", extra_body={"ignore_eos": True})
    assert (answer.object, answer.usage.completion_tokens) == ("text_completion", 16)
    assert (answer.choices[0].finish_reason, answer.choices[0].logprobs) == ("length", None)


def test_prompts_may_be_texts_or_ids_and_each_gets_n_choices(server):
    texts = ["One", "Two and", "Three"]
    alone = [server.post(PATH, SCORED | {"prompt": text, "n": 2}) for text in texts]
    expected = [choice["text"] for answer in alone for choice in answer["choices"]]
    for prompts in (texts, [ids_of(server, text) for text in texts]):
        answer = server.post(PATH, SCORED | {"prompt": prompts, "n": 2})
        assert [(c["index"], c["text"]) for c in answer["choices"]] == list(enumerate(expected))
        assert answer["usage"]["total_tokens"] == sum(a["usage"]["total_tokens"] for a in alone)
    flat = server.post(PATH, SCORED | {"prompt": ids_of(server, "One")})
    assert flat["choices"][0]["text"] == expected[0]


@pytest.mark.parametrize("as_ids", [False, True])
def test_each_offset_of_an_echo_points_at_its_token(server, as_ids):
    ids = ids_of(server, PROMPT)
    body = SCORED | {"prompt": ids if as_ids else PROMPT, "echo": True, "max_tokens": 200}
    (choice,) = server.post(PATH, body)["choices"]
    text, scores = choice["text"], choice["logprobs"]
    assert text.removeprefix("<|endoftext|>").startswith(PROMPT)
    assert {len(column) for column in scores.values()} == {len(ids) + 200}
    assert (scores["token_logprobs"][0], scores["top_logprobs"][0]) == (None, None)
    assert scores["text_offset"] == sorted(scores["text_offset"])
    for token, offset in zip(scores["tokens"], scores["text_offset"], strict=True):
        if token == "bytes:\\xf0" and offset < text.index(" was"):
            assert text[offset] == "🧵"
        elif not token.startswith(("bytes:", "<|")):
            assert text.startswith(token, offset)


def test_a_stream_adds_up_to_the_whole_answer(server):
    body = SCORED | {"prompt": [PROMPT, "Two"], "echo": True, "n": 2}
    *chunks, done = server.post(PATH, body | {"stream": True})
    assert done == "[DONE]"
    for choice in server.post(PATH, body)["choices"]:
        own = [c for chunk in chunks for c in chunk["choices"] if c["index"] == choice["index"]]
        assert "".join(c["text"] for c in own) == choice["text"]
        for name, column in choice["logprobs"].items():
            assert [value for c in own for value in c["logprobs"][name]] == column


def test_scoring_a_greedy_text_finds_each_token_to_be_the_best(server):
    start = ids_of(server, "Once")
    greedy = server.post(PATH, SCORED | {"prompt": start, "temperature": 0})["choices"][0]
    ids = start + greedy["tokenloom"]["tokens"]
    body = {"prompt": [ids], "echo": True, "logprobs": 1, "max_tokens": 1, "temperature": 0}
    scores = server.post(PATH, body | {"logit_bias": {"0": 100}})["choices"][0]["logprobs"]
    assert scores["tokens"][len(ids) :] == ["<|endoftext|>"]
    own = scores["token_logprobs"][len(start) : -1]
    assert own == greedy["logprobs"]["token_logprobs"]
    assert own == [max(top.values()) for top in scores["top_logprobs"][len(start) : -1]]
    only = server.post(PATH, body | {"max_tokens": 0})["choices"][0]["logprobs"]
    assert only["token_logprobs"] == scores["token_logprobs"][:-1]


def test_an_impossible_token_scores_minus_9999(tokenloom, models, tmp_path):
    """A large first column of the state meets minus infinity in token 7's output row."""
    folder = shutil.copytree(models / "llama", tmp_path / "model")
    data = bytearray((folder / "model.safetensors").read_bytes())
    start = 8 + int.from_bytes(data[:8], "little")
    header = json.loads(data[8:start])
    changes = [("model.embed_tokens", 7, 1000), ("model.norm", 0, 1), ("lm_head", 7, -math.inf)]
    for name, row, value in changes:
        tensor = header[f"{name}.weight"]
        place = start + tensor["data_offsets"][0] + 2 * row * tensor["shape"][-1]
        data[place : place + 2] = struct.pack("<f", value)[2:]  # BF16
    (folder / "model.safetensors").write_bytes(data)
    with Server(tokenloom, folder) as server:
        answer = server.post(PATH, {"prompt": [7, 7], "echo": True, "logprobs": 1, "max_tokens": 0})
    assert answer["choices"][0]["logprobs"]["token_logprobs"] == [None, -9999.0]


def test_what_the_protocol_lacks_is_under_tokenloom(server):
    body = {"prompt": PROMPT, "prompt_logprobs": 1, "trace": True, "choice": ["a"], "n": 2}
    for choice in server.post(PATH, body)["choices"]:
        scored = choice["tokenloom"]["prompt_logprobs"][1:]
        assert [entry["id"] for entry in scored] == ids_of(server, PROMPT)[1:]
        assert len(choice["tokenloom"]["trace"]) == 1


@pytest.mark.parametrize(
    ("fields", "param", "message"),
    [
        ({"prompt": None}, "prompt", "expected a string"),
        ({"prompt": []}, "prompt", "expected a string"),
        ({"prompt": [1, "a"]}, "prompt", "item 1 is not a token id"),
        ({"prompt": ["a", {}]}, "prompt", "token ids"),
        ({"prompt": [2**32 + 1]}, "prompt", "not a token id"),
        ({"prompt": [100_000]}, None, "100000"),
        ({"prompt": ["a"] * 257}, "prompt", "limit is 256"),
        ({"prompt": ["a"] * 3, "n": 100}, "prompt", "300 choices"),
        ({"stop": "x" * 40_000, "n": 128}, None, "for each choice"),
        ({"suffix": "end"}, "suffix", "not supported"),
        ({"best_of": 3}, "best_of", "not supported"),
        ({"logprobs": 21}, "logprobs", "limit is 20"),
        ({"system": "Be kind."}, None, "applies to messages"),
    ],
)
def test_a_bad_request_is_a_400_that_names_its_fault(server, fields, param, message):
    error = server.refusal(PATH, {"prompt": "a"} | fields)
    assert (error["status"], error["param"]) == (400, param)
    assert message in error["message"]


def test_tokenize_and_detokenize_agree_with_the_command(server, tokenloom, served_model):
    line = json.dumps({"text": PROMPT + "\0"})
    expected = json.loads(tokenloom("tokenize", served_model, "--jsonl", input=line).stdout)["ids"]
    assert ids_of(server, PROMPT + "\0") == expected
    body = {"tokens": [*expected, 0], "skip_special_tokens": True}
    assert server.post("/detokenize", body) == {"prompt": PROMPT + "\0"}
    marker = {"prompt": "<|endoftext|>", "add_special_tokens": False}
    assert server.post("/tokenize", marker) == {"tokens": [0], "count": 1}
    assert 0 not in server.post("/tokenize", marker | {"parse_special": False})["tokens"]
    assert server.refusal("/tokenize", {"text": "a"})["param"] == "text"
    assert server.refusal("/detokenize", {"tokens": [10**6]})["param"] == "tokens"


def test_embeddings_are_refused_with_a_status_that_is_not_retried(server):
    body = {"input": "a", "encoding_format": "base64"}
    assert server.refusal("/v1/embeddings", body)["status"] == 404


def test_the_model_is_listed(server):
    listed = json.loads(server.fetch("/v1/models")[2])
    assert (listed["object"], type(listed["data"][0]["created"])) == ("list", int)
    (model,) = server.client.models.list().data
    assert (model.id, model.object, model.owned_by) == ("tiny", "model", "tokenloom")
    assert server.client.models.retrieve("tiny") == model
    assert server.refusal("/v1/models/other")["code"] == "model_not_found"


def test_a_seeded_request_is_the_same_alone_cached_beside_others_and_in_run(
    serve, tokenloom, served_model
):
    prompt = "The same words, again and again. " * 8
    flags = ["--raw", "--report", "--temperature=1", "--ignore-eos", "--max-tokens=40"]
    done = tokenloom("run", served_model, prompt, *flags, "--seed=3", "--logprobs=2")
    report = json.loads(done.stdout)
    expected = report["tokens"], as_floats([entry["logprob"] for entry in report["logprobs"]])
    with serve() as server:
        alone, cached = (server.post(PATH, SCORED | {"prompt": prompt}) for _ in range(2))
        reused = [a["usage"]["prompt_tokens_details"]["cached_tokens"] for a in (alone, cached)]
        assert reused == [0, alone["usage"]["prompt_tokens"] - 1]
    with serve() as server:
        others = [server.send(PATH, ENDLESS | {"seed": seed}) for seed in range(7)]
        server.wait_for(sequences_running=7)
        beside = server.post(PATH, SCORED | {"prompt": prompt})
        assert server.metrics()["requests_open"] == 7
        for other in others:
            other.close()
    assert [bits_of(answer["choices"][0]) for answer in (alone, cached, beside)] == [expected] * 3


def test_a_seeded_request_is_the_same_after_being_recomputed(serve):
    prompts = [f"Prompt {number}" for number in range(8)]
    body = SCORED | {"max_tokens": 600, "logprobs": 0}
    with serve("--kv-memory=1") as server:
        alone = [server.post(PATH, body | {"prompt": prompt})["choices"][0] for prompt in prompts]
        assert server.metrics()["preemptions_total"] == 0
        together = server.post(PATH, body | {"prompt": prompts})["choices"]
        assert server.metrics()["preemptions_total"] > 0
    assert [bits_of(choice) for choice in together] == [bits_of(choice) for choice in alone]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("stream", [False, True])
def test_beams_need_no_temperature_and_fill_the_choices(server, stream):
    fields = {"num_beams": 3, "ignore_eos": True}
    create = server.client.completions.create
    answer = create(model="any", prompt="Once", n=3, stream=stream, extra_body=fields)
    texts = ["", "", ""]
    for part in answer if stream else [answer]:
        for choice in part.choices:
            texts[choice.index] += choice.text
    assert all(texts)
    assert texts[0] == create(model="any", prompt="Once", extra_body=fields).choices[0].text


@pytest.mark.parametrize("logprobs", [None, 0, 1, 3])
def test_an_echo_and_prompt_logprobs_each_give_what_they_do_alone(server, logprobs):
    def choice(**fields):
        body = SCORED | {"prompt": PROMPT, "max_tokens": 2, "logprobs": logprobs}
        return server.post(PATH, body | fields)["choices"][0]

    both, echoed = choice(echo=True, prompt_logprobs=1), choice(echo=True)
    assert (both["text"], both["logprobs"]) == (echoed["text"], echoed["logprobs"])
    assert "prompt_logprobs" not in echoed["tokenloom"]
    expected = choice(prompt_logprobs=1)["tokenloom"]["prompt_logprobs"]
    assert both["tokenloom"]["prompt_logprobs"] == expected
