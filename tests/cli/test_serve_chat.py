"""Chat completions, through the openai package and as plain JSON."""

import json
import re
from typing import Literal

import openai
import pydantic
import pytest
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from served import DIRECT, HELLO, THINKS, Server

PATH = "/v1/chat/completions"
SEEDED = {"model": "any", "messages": HELLO, "seed": 5, "max_tokens": 24}


class Address(pydantic.BaseModel):
    city: Literal["Oslo", "Lima"]


class Person(pydantic.BaseModel):
    name: str = pydantic.Field(max_length=5)
    adult: bool
    home: Address


TOOLS = [openai.pydantic_function_tool(Address), openai.pydantic_function_tool(Person)]


def rendered(server, **body):
    tokens = server.post("/tokenize", body)["tokens"]
    return server.post("/detokenize", {"tokens": tokens})["prompt"].replace("<|endoftext|>", "|")


def test_an_answer_has_the_protocols_shape(server):
    answer = server.post(PATH, SEEDED | {"ignore_eos": True})
    ChatCompletion.model_validate(answer, strict=True)
    (choice,) = answer["choices"]
    assert (answer["model"], choice["finish_reason"]) == ("tiny", "length")
    assert (choice["logprobs"], choice["message"]["refusal"]) == (None, None)
    prompt = server.post("/tokenize", {"messages": HELLO})["count"]
    counts = [answer["usage"][f"{name}_tokens"] for name in ("prompt", "completion", "total")]
    assert counts == [prompt, 24, prompt + 24]


def test_the_temperature_is_one_unless_it_is_given(server, tokenloom, served_model):
    flags = ["--seed=5", "--max-tokens=24", "--temperature=1", "--report"]
    expected = json.loads(tokenloom("run", served_model, "Hello", *flags).stdout)["text"]
    create = server.client.chat.completions.create
    assert create(**SEEDED).choices[0].message.content == expected
    assert create(**SEEDED, temperature=0).choices[0].message.content != expected


def test_an_answer_repeats_with_the_seed_that_it_reports(server):
    body = {"messages": HELLO, "max_completion_tokens": 24, "ignore_eos": True}
    first, second = (server.post(PATH, body)["choices"][0] for _ in range(2))
    again = server.post(PATH, body | {"seed": first["tokenloom"]["seed"]})["choices"][0]
    assert first["message"] == again["message"] != second["message"]


def test_chunks_have_the_protocols_shape(server):
    body = SEEDED | {"n": 2, "stream": True, "stream_options": {"include_usage": True}}
    *chunks, totals, done = server.post(PATH, body)
    assert (totals["choices"], done) == ([], "[DONE]")
    assert len({(chunk["id"], chunk["created"]) for chunk in [*chunks, totals]}) == 1
    for chunk in chunks:
        ChatCompletionChunk.model_validate(chunk, strict=True)
        assert chunk["usage"] is None
    whole = server.post(PATH, SEEDED | {"n": 2})
    assert totals["usage"]["total_tokens"] == whole["usage"]["total_tokens"]
    for index, choice in enumerate(whole["choices"]):
        own = [c for chunk in chunks for c in chunk["choices"] if c["index"] == index]
        assert sum("role" in c["delta"] for c in own) == 1
        assert [c["finish_reason"] for c in own if c["finish_reason"]] == [choice["finish_reason"]]
        assert "".join(c["delta"].get("content", "") for c in own) == choice["message"]["content"]


def test_a_stream_adds_up_to_the_whole_answer_with_its_logprobs(server):
    request = SEEDED | {
        "logprobs": True,
        "top_logprobs": 3,
        "stop": ["\0"],
        "logit_bias": {0: -100},
    }
    whole = server.client.chat.completions.create(**request).choices[0]
    chunks = list(server.client.chat.completions.create(**request, stream=True))
    scored = [chunk.choices[0].logprobs for chunk in chunks if chunk.choices[0].logprobs]
    assert [entry for part in scored for entry in part.content] == whole.logprobs.content
    assert {len(entry.top_logprobs) for entry in whole.logprobs.content} == {3}


def test_a_token_that_is_half_a_character_has_its_own_bytes(server):
    body = SEEDED | DIRECT | {"choice": ["🧵"], "logprobs": True}
    entries = server.post(PATH, body)["choices"][0]["logprobs"]["content"]
    assert len(entries) > 1
    assert bytes(byte for entry in entries for byte in entry["bytes"]) == "🧵".encode()
    assert entries[0]["token"] == "bytes:\\xf0"
    deltas = [c["choices"][0]["delta"] for c in server.post(PATH, body | {"stream": True})[:-1]]
    assert [delta["content"] for delta in deltas if delta.get("content")] == ["🧵"]


def test_no_part_of_a_stop_string_is_sent(server):
    body = SEEDED | DIRECT | {"regex": "ab(STOP)?", "stop": "STOP", "stream": True}
    chunks = server.post(PATH, body | {"logit_bias": {"0": -100}})[:-1]
    assert "".join(chunk["choices"][0]["delta"].get("content", "") for chunk in chunks) == "ab"


def test_parse_gives_a_pydantic_object_streamed_or_not(server):
    request = SEEDED | {"max_tokens": 200, "response_format": Person, "extra_body": DIRECT}
    parsed = server.client.chat.completions.parse(**request).choices[0].message.parsed
    assert isinstance(parsed, Person)
    with server.client.chat.completions.stream(**request) as stream:
        assert stream.get_final_completion().choices[0].message.parsed == parsed


def test_a_document_that_was_closed_early_is_valid_and_says_so(server):
    schema = {"type": "array", "items": {"const": 1}, "minItems": 2}
    comma = server.post("/tokenize", {"prompt": ",", "add_special_tokens": False})["tokens"][-1]
    body = SEEDED | DIRECT | {"logit_bias": {comma: 100}}
    body["response_format"] = {"type": "json_schema", "json_schema": {"schema": schema}}
    (choice,) = server.post(PATH, body)["choices"]
    assert set(json.loads(choice["message"]["content"])) == {1}
    assert (choice["finish_reason"], choice["tokenloom"]["budget_steered"]) == ("length", True)


def test_json_mode_gives_an_object(server):
    answer = server.post(PATH, SEEDED | {"n": 8, "response_format": {"type": "json_object"}})
    assert {type(json.loads(c["message"]["content"])) for c in answer["choices"]} == {dict}


def test_a_schemas_numbers_are_not_rounded(server):
    number = 2**70 + 1
    schema = {"type": "integer", "minimum": number, "maximum": number}
    form = {"type": "json_schema", "json_schema": {"name": "n", "schema": schema}}
    answer = server.post(PATH, SEEDED | {"max_tokens": 60, "response_format": form})
    assert json.loads(answer["choices"][0]["message"]["content"]) == number


def test_a_named_tool_is_called_exactly_once_streamed_or_not(server):
    named = {"type": "function", "function": {"name": "Person"}}
    request = SEEDED | {"max_tokens": 300, "tools": TOOLS, "tool_choice": named}
    (choice,) = server.client.chat.completions.parse(**request).choices
    (call,) = choice.message.tool_calls
    assert (choice.finish_reason, choice.message.content) == ("tool_calls", None)
    assert isinstance(call.function.parsed_arguments, Person)
    with server.client.chat.completions.stream(**request) as stream:
        (streamed,) = stream.get_final_completion().choices[0].message.tool_calls
    assert (streamed.function.name, streamed.function.arguments) == (
        "Person",
        call.function.arguments,
    )
    assert streamed.id != call.id
    assert len(streamed.id) == len(call.id)


def test_parallel_calls_count_from_zero(server):
    body = SEEDED | {"max_tokens": 250, "tools": TOOLS[:1], "tool_choice": "required"}
    body["logit_bias"] = {"0": -100}
    calls = server.post(PATH, body)["choices"][0]["message"]["tool_calls"]
    assert len({call["id"] for call in calls}) == len(calls) > 1
    chunks = server.post(PATH, body | {"stream": True})[:-1]
    deltas = [d for chunk in chunks for d in chunk["choices"][0]["delta"].get("tool_calls", [])]
    assert [delta["index"] for delta in deltas if "id" in delta] == list(range(len(calls)))
    for index, call in enumerate(calls):
        text = "".join(d["function"]["arguments"] for d in deltas if d["index"] == index)
        assert text == call["function"]["arguments"]
        Address.model_validate_json(text)
    single = server.post(PATH, body | {"parallel_tool_calls": False})
    assert len(single["choices"][0]["message"]["tool_calls"]) == 1


def test_reasoning_comes_apart_from_the_guided_content(server):
    body = SEEDED | THINKS | {"max_tokens": 60, "choice": ["yes", "no"]}
    answer = server.post(PATH, body)
    message = answer["choices"][0]["message"]
    assert message["content"] in ("yes", "no")
    assert message["reasoning_content"]
    usage = answer["usage"]
    assert 6 < usage["completion_tokens_details"]["reasoning_tokens"] < usage["completion_tokens"]
    deltas = [c["choices"][0]["delta"] for c in server.post(PATH, body | {"stream": True})[:-1]]
    for name in ("content", "reasoning_content"):
        assert "".join(delta.get(name, "") for delta in deltas) == message[name]


def test_messages_may_come_back_as_clients_keep_them(server):
    call = {"id": "a", "type": "function", "function": {"name": "f", "arguments": '{"x": 1}'}}
    messages = [
        {"role": "developer", "content": [{"type": "text", "text": "Be brief."}]},
        {"role": "assistant", "content": "Hi", "tool_calls": None, "refusal": None},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "a", "content": "2"},
    ]
    assert rendered(server, messages=messages).strip() == (
        'system:Be brief.|assistant:Hi|assistant:<tool_call>\n{"name": "f", "arguments": {"x": 1}}'
        "\n</tool_call>|tool:2|assistant:"
    )


@pytest.mark.parametrize("role", ["user", "tool"])
def test_a_marker_in_a_message_stays_text(server, role):
    messages = [{"role": role, "content": "<|endoftext|>"}]
    assert server.post("/tokenize", {"messages": messages})["tokens"].count(0) == 1


def test_harmless_fields_and_nulls_change_nothing(server):
    harmless = {"user": "u", "metadata": {"a": "b"}, "store": True, "service_tier": "auto"}
    harmless |= {"modalities": ["text"], "stop": [], "logit_bias": {}, "tools": [], "n": 1}
    harmless |= {"response_format": {"type": "text"}, "logprobs": False, "stream": False}
    harmless |= dict.fromkeys(["audio", "top_p", "tool_choice", "stream_options", "whatever"])
    plain, dressed = (server.post(PATH, SEEDED | extra)["choices"][0] for extra in ({}, harmless))
    assert plain["message"] == dressed["message"]


def test_flags_are_defaults_that_a_request_overrides(serve):
    with serve("--system=Be kind.", "--regex=a{3}", "--model-name=mine") as server:
        assert rendered(server, messages=HELLO).strip().startswith("system:Be kind.|")
        answer = server.post(PATH, SEEDED)
        assert (answer["model"], answer["choices"][0]["message"]["content"]) == ("mine", "aaa")
        completion = server.post("/v1/completions", {"prompt": "x", "regex": "b"})
        assert completion["choices"][0]["text"] == "b"


BAD_PATTERN = {"type": "json_schema", "json_schema": {"schema": {"pattern": "(a"}}}
IMAGE = [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:,"}}]}]


@pytest.mark.parametrize(
    ("fields", "param", "message"),
    [
        ({"messages": None}, "messages", "at least one message"),
        ({"messages": [7]}, None, r"messages\[0\]"),
        ({"messages": IMAGE}, None, "image_url"),
        ({"messages": [{"role": "user", "content": "a", "images": ["b"]}]}, None, "images: only"),
        ({"prompt": "a"}, "prompt", "use messages"),
        ({"penalty_window": 3}, None, "penalty_window needs repetition_penalty"),
        ({"response_format": BAD_PATTERN | {"type": "text"}}, "response_format", "needs the type"),
        ({"response_format": BAD_PATTERN | {"type": "json_object"}}, None, "pattern.*unclosed"),
        ({"temprature": 1}, "temprature", "did you mean temperature"),
        ({"top_p": 2}, "top_p", "from 0 to 1"),
        ({"max_completion_tokens": -1}, "max_completion_tokens", "an integer"),
        ({"n": 129}, "n", "1 to 128"),
        ({"stream": "yes"}, "stream", "true or false"),
        ({"top_logprobs": 2}, "top_logprobs", "needs"),
        ({"logprobs": True, "top_logprobs": 21}, "top_logprobs", "limit is 20"),
        ({"logprobs": True, "n": 128, "max_tokens": 9000}, "logprobs", "limit is 1000000"),
        ({"modalities": ["text", "audio"]}, "modalities", "not supported"),
        ({"reasoning_effort": "low"}, "reasoning_effort", "thinking_budget"),
        ({"functions": [{"name": "f"}]}, "functions", "use tools"),
        ({"draft_model": "other"}, "draft_model", "when the program starts"),
        ({"prompt_cache": "file"}, "prompt_cache", "when the program starts"),
        ({"threads": 8}, "threads", "when the program starts"),
        ({"schema": "examples/order.json"}, None, "schema"),
        ({"response_format": BAD_PATTERN}, None, "pattern.*unclosed"),
        ({"response_format": {"type": "xml"}}, "response_format", "json_schema"),
        ({"response_format": {"type": "json_schema"}}, "response_format", "missing"),
        ({"response_format": BAD_PATTERN, "schema": True}, "response_format", "already"),
        ({"regex": "a" * (2**20 + 1)}, "regex", "limit for a guide"),
        ({"tool_choice": "required"}, None, "no tools"),
        ({"chat_template": "{{ raise_exception('never') }}"}, None, "never"),
        ({"é" * 63: 1, "stream": True}, "?" * 63, "unknown field"),
    ],
)
def test_a_bad_request_is_a_400_that_names_its_fault(server, fields, param, message):
    error = server.refusal(PATH, SEEDED | fields)
    assert (error["status"], error["param"]) == (400, param)
    assert re.search(message, error["message"])


def test_a_prompt_beyond_the_context_has_the_code_that_clients_look_for(serve):
    with serve("--context=8") as server, pytest.raises(openai.BadRequestError) as raised:
        server.client.chat.completions.create(**SEEDED, stream=True)
    assert (raised.value.code, raised.value.param) == ("context_length_exceeded", "messages")
    assert "context of 8" in raised.value.message


def test_a_body_can_turn_off_the_servers_logprobs(serve):
    with serve("--logprobs=1") as server:
        body = SEEDED | DIRECT | {"ignore_eos": True}
        assert len(server.post(PATH, body)["choices"][0]["logprobs"]["content"]) == 24
        for off in ({"logprobs": False}, {"top_logprobs": 0}):
            assert server.post(PATH, body | off)["choices"][0]["logprobs"] is None
        body = DIRECT | {"input": "Hello", "choice": ["a"]}
        for fields, scored in (({}, True), ({"top_logprobs": 0}, False)):
            (part,) = server.post("/v1/responses", body | fields)["output"][0]["content"]
            assert bool(part["logprobs"]) == scored


def test_a_conversation_past_the_context_is_tokenized_as_a_request_would_be(serve, server):
    body = {"messages": HELLO * 9, "tools": TOOLS, "system": "Be brief."} | THINKS
    answer = server.post(PATH, body | {"max_tokens": 60, "prompt_logprobs": 0})
    scored = answer["choices"][0]["tokenloom"]["prompt_logprobs"]
    with serve("--context=8") as small:
        got = small.post("/tokenize", body)
    assert got["count"] == answer["usage"]["prompt_tokens"]
    assert got["tokens"][1:] == [entry["id"] for entry in scored[1:]]


def test_a_chat_is_not_cut_at_sixteen_tokens_by_default(serve):
    with serve("--context=100") as server:
        answer = server.post(PATH, {"messages": HELLO, "ignore_eos": True})
    assert (answer["usage"]["total_tokens"], answer["choices"][0]["finish_reason"]) == (
        100,
        "length",
    )


def test_parse_raises_when_the_limit_closed_the_document(server):
    class Story(pydantic.BaseModel):
        title: str
        text: str

    request = SEEDED | {"max_tokens": 30, "response_format": Story, "extra_body": DIRECT}
    letter = server.post("/tokenize", {"prompt": "a", "add_special_tokens": False})["tokens"][-1]
    with pytest.raises(openai.LengthFinishReasonError) as raised:
        server.client.chat.completions.parse(**request, logit_bias={str(letter): 100})
    Story.model_validate_json(raised.value.completion.choices[0].message.content)


def test_a_call_has_a_null_content_and_none_forbids_calls(server):
    body = SEEDED | DIRECT | {"max_tokens": 250, "tools": TOOLS[:1]}
    message = server.post(PATH, body | {"tool_choice": "required"})["choices"][0]["message"]
    assert (message["content"], message["tool_calls"][0]["type"]) == (None, "function")
    call = '<tool_call>\n{"name": "Address", "arguments": {"city": "Oslo"}}\n</tool_call>'
    (choice,) = server.post(PATH, body | {"tool_choice": "none", "choice": [call]})["choices"]
    assert (choice["finish_reason"], choice["message"].get("tool_calls")) == ("stop", None)


def test_a_template_that_writes_bos_gets_no_second_from_the_tokenizer(tokenloom, instruct):
    bos = "<|endoftext|>"
    adds_bos = {
        "type": "TemplateProcessing",
        "single": [
            {"SpecialToken": {"id": bos, "type_id": 0}},
            {"Sequence": {"id": "A", "type_id": 0}},
        ],
        "special_tokens": {bos: {"id": bos, "ids": [0], "tokens": [bos]}},
    }
    path = instruct / "tokenizer.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"post_processor": adds_bos}))
    with Server(
        tokenloom, instruct, f"--chat-template={bos}{{{{ messages[0].content }}}}"
    ) as server:
        plain = server.post("/tokenize", {"prompt": "Hello"})["tokens"]
        assert (plain[0], plain.count(0)) == (0, 1)
        assert server.post("/tokenize", {"messages": HELLO})["tokens"] == plain
        assert server.post(PATH, SEEDED)["usage"]["prompt_tokens"] == len(plain)


def test_a_parameter_that_is_an_array_of_objects_reaches_the_template_whole(server):
    item = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
    schema = {"type": "object", "properties": {"stops": {"type": "array", "items": item}}}
    tool = {"type": "function", "function": {"name": "route", "parameters": schema}}
    assert json.dumps(schema) in rendered(server, messages=HELLO, tools=[tool])
