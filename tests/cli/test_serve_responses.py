"""The stateless form of /v1/responses."""

import itertools
from typing import Literal

import pydantic
import pytest
from openai.types.responses import Response, ResponseStreamEvent
from served import DIRECT, HELLO, THINKS

PATH = "/v1/responses"
SEEDED = {"input": "Hello", "seed": 5, "max_output_tokens": 200} | DIRECT
EVENT = pydantic.TypeAdapter(ResponseStreamEvent)


class Address(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(extra="forbid")
    city: Literal["Oslo", "Lima"]


TOOL = {"type": "function", "name": "find", "parameters": Address.model_json_schema()}


def without_ids(output):
    return [{k: v for k, v in item.items() if k not in ("id", "call_id")} for item in output]


def test_a_response_is_the_chat_completion_of_its_input(server):
    extra = {"seed": 5, "ignore_eos": True}
    response = server.client.responses.create(
        model="any", input="Hello", instructions="Be brief.", max_output_tokens=20, extra_body=extra
    )
    messages = [{"role": "system", "content": "Be brief."}, *HELLO]
    chat = server.post("/v1/chat/completions", {"messages": messages, "max_tokens": 20} | extra)
    assert response.output_text == chat["choices"][0]["message"]["content"]
    assert response.status == "incomplete"
    assert response.incomplete_details.reason == "max_output_tokens"
    assert response.usage.input_tokens == chat["usage"]["prompt_tokens"]
    assert response.usage.output_tokens == 20


def test_parse_gives_a_pydantic_object_streamed_or_not(server):
    request = {"model": "any", "input": HELLO, "text_format": Address}
    request["extra_body"] = DIRECT | {"seed": 1}
    parsed = server.client.responses.parse(**request).output_parsed
    assert isinstance(parsed, Address)
    with server.client.responses.stream(**request) as stream:
        assert stream.get_final_response().output_parsed == parsed


def test_a_function_call_streams_through_the_sdk(server):
    named = {"type": "function", "name": "find"}
    request = {"model": "any", "input": "Where?", "tools": [TOOL], "tool_choice": named}
    request["extra_body"] = DIRECT | {"seed": 1}
    with server.client.responses.stream(**request) as stream:
        deltas = [e.delta for e in stream if e.type == "response.function_call_arguments.delta"]
        (call,) = stream.get_final_response().output
    assert (call.type, call.name, call.arguments) == ("function_call", "find", "".join(deltas))
    Address.model_validate_json(call.arguments)


TEXT = "output_item.added content_part.added {0}.delta {0}.done content_part.done output_item.done"
CALL = "output_item.added {0}.delta {0}.done output_item.done".format("function_call_arguments")
MESSAGE, REASONING = TEXT.format("output_text"), TEXT.format("reasoning_text")
REQUIRED = {"tools": [TOOL], "tool_choice": "required", "parallel_tool_calls": False}


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"choice": ["yes"], "top_logprobs": 2}, f"{MESSAGE} completed"),
        ({"ignore_eos": True}, f"{MESSAGE} incomplete"),
        ({"logit_bias": {"0": 100}}, MESSAGE.replace(" output_text.delta", "") + " completed"),
        (THINKS | {"choice": ["yes"]}, f"{REASONING} {MESSAGE} completed"),
        (THINKS | REQUIRED, f"{REASONING} {CALL} completed"),
    ],
)
def test_events_come_in_order_and_end_with_the_whole_response(server, fields, expected):
    whole = server.post(PATH, SEEDED | fields)
    Response.model_validate(whole)
    events = server.post(PATH, SEEDED | fields | {"stream": True})
    for event in events:
        EVENT.validate_python(event)
    assert [event["sequence_number"] for event in events] == list(range(len(events)))
    types = [name for name, _ in itertools.groupby(event["type"] for event in events)]
    assert types == [f"response.{name}" for name in f"created in_progress {expected}".split()]
    output = events[-1]["response"]["output"]
    assert without_ids(output) == without_ids(whole["output"])
    assert [e["item"] for e in events if e["type"] == "response.output_item.done"] == output
    for item in output:
        text = "".join(e["delta"] for e in events if "delta" in e and e["item_id"] == item["id"])
        assert text == (item.get("arguments") or item["content"][0]["text"])


def test_items_reach_the_template_as_the_messages_of_a_chat_do(server):
    call = {"name": "find", "arguments": '{"city": "Oslo"}'}
    items = [
        {"role": "user", "content": [{"type": "input_text", "text": "Where?"}]},
        {"type": "reasoning", "summary": [], "content": [{"text": "Hm."}]},
        {"type": "message", "role": "assistant", "content": [{"text": "Looking."}]},
        {"type": "function_call", "call_id": "a"} | call,
        {"type": "function_call", "call_id": "b"} | call,
        {"type": "function_call_output", "call_id": "a", "output": "North"},
    ]
    calls = [{"id": name, "function": call} for name in "ab"]
    messages = [
        {"role": "user", "content": "Where?"},
        {"role": "assistant", "reasoning_content": "Hm.", "content": "Looking."}
        | {"tool_calls": calls},
        {"role": "tool", "tool_call_id": "a", "content": "North"},
    ]
    response = server.post(PATH, SEEDED | {"input": items, "prompt_logprobs": 0})
    ids = [entry["id"] for entry in response["tokenloom"]["prompt_logprobs"][1:]]
    assert ids == server.post("/tokenize", {"messages": messages})["tokens"][1:]


@pytest.mark.parametrize(
    ("fields", "param", "message"),
    [
        ({"input": None}, "input", "expected a string"),
        ({"input": [3]}, "input", "input[0]"),
        ({"input": [{"type": "item_reference", "id": "a"}]}, "input", "item_reference"),
        ({"input": [{"role": "user", "content": [{"type": "input_image"}]}]}, "input", "images"),
        ({"input": [{"type": "function_call", "name": "f"}]}, "input", "call_id"),
        ({"previous_response_id": "resp_1"}, "previous_response_id", "nothing is stored"),
        ({"background": True}, "background", "not supported"),
        ({"truncation": "auto"}, "truncation", "not supported"),
        ({"reasoning": {"effort": "high"}}, "reasoning.effort", "thinking_budget"),
        ({"tools": [{"type": "web_search"}]}, None, "web_search"),
        ({"n": 2}, "n", "one answer"),
    ],
)
def test_a_bad_request_is_a_400_that_names_its_fault(server, fields, param, message):
    error = server.refusal(PATH, SEEDED | fields)
    assert (error["status"], error["param"]) == (400, param)
    assert message in error["message"]
