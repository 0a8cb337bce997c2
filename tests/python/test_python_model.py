"""Generating from Python: the same answers as transformers and the command, and clear refusals."""

import copy
import dataclasses
import json
import math
import pickle
import re
from pathlib import Path
from typing import Annotated, Literal, NewType

import numpy as np
import pydantic
import pytest
from typing_extensions import TypeAliasType

import tokenloom

HELLO = [{"role": "user", "content": "Hello"}]


class Item(pydantic.BaseModel):
    name: str
    size: Literal["small", "large"]


class Order(pydantic.BaseModel):
    items: Annotated[list[Item], pydantic.Field(min_length=1)]
    quantity: Annotated[int, pydantic.Field(ge=1, le=99)]


def test_greedy_tokens_and_logits_are_those_of_transformers(model, reference, fixtures):
    result = model.generate(reference["prompt"], raw=True, max_tokens=64, ignore_eos=True)
    assert result.tokens == reference["greedy_tokens"]
    assert (result.finish_reason, result.parsed) == ("length", None)
    logits = model.logits(reference["prompt"])
    expected = np.fromfile(fixtures / "models/llama.logits", "<f4").reshape(-1, 331)
    assert logits.dtype == np.float32
    np.testing.assert_allclose(logits[reference["positions"]], expected, atol=1e-3)
    for rows in (0, 1, 40, 290):
        last = model.logits(np.array(reference["prompt_tokens"]), rows=rows)
        assert np.array_equal(last, logits[len(logits) - rows :])
    scores = expected - np.log(np.exp(expected).sum(axis=1, keepdims=True))
    tokens = np.array([*reference["prompt_tokens"], 7])
    following = tokens[np.array(reference["positions"]) + 1]
    got = model.score(tokens)[reference["positions"]]
    np.testing.assert_allclose(got, scores[np.arange(len(scores)), following], atol=1e-3)


def test_text_is_the_users_message_unless_raw(model):
    options = {"max_tokens": 12, "seed": 3, "temperature": 1}
    answer = model.generate("Hello", **options).tokens
    assert answer == model.chat(HELLO, **options).tokens == model.generate(HELLO, **options).tokens
    assert answer != model.generate("Hello", raw=True, **options).tokens


def test_a_batch_equals_the_commands(model, folder, command):
    rows = [
        {"id": [1], "prompt": "Hello"},
        {"messages": HELLO, "seed": 8, "logprobs": 2, "logit_bias": {"42": 3.5}},
        {"prompt": "Hello", "raw": True, "choice": ["yes", "no"], "max_tokens": None},
        {"prompt": [5, 6, 7], "num_beams": 2},
        {"prompt": "Hello", "schema": {"type": "boolean"}, "n": 2},
        {"promt": "Hello"},
        {"prompt": "Hello", "messages": HELLO},
        {"prompt": "Hello", "top_p": 7},
    ]
    flags = ["--seed=1", "--top-k=20", "--max-tokens=9", "--regex=[a-z ]+", "--kv-type=f32"]
    expected = command("batch", folder, *flags, lines=rows)
    options = {"seed": 1, "top_k": 20, "max_tokens": 9, "regex": "[a-z ]+"}
    results = model.batch(iter(rows), parallel=3, return_errors=True, **options)
    for result, line in zip(results[:5], expected[:5], strict=True):
        for name in ("text", "tokens", "seed", "finish_reason", "logprobs", "id"):
            assert getattr(result, name) == line.get(name)
    assert [each.parsed for each in results[4].sequences] == [
        json.loads(each["text"]) for each in expected[4]["sequences"]
    ]
    assert [str(error) for error in results[5:]] == [line["error"] for line in expected[5:]]
    with pytest.raises(tokenloom.ArgumentError, match="row 5: unknown field"):
        model.batch(rows, **options)
    assert model.batch([]) == []


@pytest.mark.parametrize("seed", range(4))
def test_a_class_gives_an_instance_with_no_other_fields(model, seed):
    result = model.generate("Order", schema=Order, max_tokens=90, temperature=2, seed=seed)
    assert isinstance(result.parsed, Order)
    assert result.parsed.model_dump() == json.loads(result.text)
    assert pickle.loads(pickle.dumps(result)).parsed == result.parsed


def test_other_schemas_give_their_own_kind_of_value(model):
    point = dataclasses.make_dataclass("Point", [("x", Literal[4])])
    assert model.generate("a", schema=point).parsed == point(4)
    assert model.generate("a", schema={"const": {"b": [1]}}).parsed == {"b": [1]}
    assert set(model.generate("a", schema=list[Literal[2]], max_tokens=9).parsed) <= {2}
    result = model.generate("a", json_object=True, max_tokens=20)
    assert result.parsed == json.loads(result.text)


@pytest.mark.parametrize(
    "kind",
    [bool | None, NewType("Flag", bool), TypeAliasType("Flag", bool), Annotated[bool, {"a": 1}]],
)
def test_a_type_that_is_no_class_is_a_schema_too(model, kind):
    assert model.generate("a", schema=kind).parsed in (True, False, None)


class Cat(pydantic.BaseModel):
    kind: Literal["cat"] = "cat"


class Dog(pydantic.BaseModel):
    kind: Literal["dog"] = "dog"


class Limit(pydantic.BaseModel):
    most: float = math.inf


@pytest.mark.parametrize(
    ("kind", "good", "bad"),
    [
        (Annotated[Cat | Dog, pydantic.Field(discriminator="kind")], {"kind": "dog"}, {}),
        (dict[int, bool], {"-12": True}, {"a": True}),
        (pydantic.UUID4, "0a1b2c3d-0000-4000-8000-0123456789ab", "a"),
        (
            pydantic.UUID4,
            "0a1b2c3d-0000-4000-b000-0123456789ab",
            "0a1b2c3d" + "-1000" * 4 + "0" * 8,
        ),
        (Limit, {}, {"most": "a"}),
    ],
)
def test_a_guide_allows_what_pydantic_parses(model, kind, good, bad):
    adapter, validator = pydantic.TypeAdapter(kind), tokenloom.Validator(kind)
    adapter.validate_python(good)
    validator.check(json.dumps(good))
    with pytest.raises(pydantic.ValidationError):
        adapter.validate_python(bad)
    with pytest.raises(tokenloom.InvalidError):
        validator.check(json.dumps(bad))
    for seed in range(8):
        result = model.generate("a", schema=kind, max_tokens=60, temperature=2, seed=seed)
        assert result.parsed == adapter.validate_json(result.text)


def test_a_validator_that_refuses_does_not_lose_the_text(model):
    class Never(pydantic.BaseModel):
        flag: Annotated[bool, pydantic.AfterValidator(lambda _: int("no"))]

    result = model.generate("a", schema=Never)
    assert set(json.loads(result.text)) == {"flag"}
    with pytest.raises(pydantic.ValidationError):
        _ = result.parsed


def test_a_stream_adds_up_to_the_result(model):
    options = {"max_tokens": 40, "seed": 2, "temperature": 1, "ignore_eos": True}
    stream = model.stream("Hello", **options)
    pieces = list(stream)
    assert len(pieces) > 10
    assert "".join(pieces) == stream.result.text == model.generate("Hello", **options).text
    with model.stream("Hello", **options) as stream:
        first = next(stream)
    assert stream.result.finish_reason == "cancelled"
    assert stream.result.text.startswith(first)


def test_pieces_hold_a_tool_call(model):
    parameters = {"type": "object", "properties": {"on": {"type": "boolean"}}, "required": ["on"]}
    tools = [{"type": "function", "function": {"name": "lamp", "parameters": parameters}}]
    stream = model.stream(HELLO, tools=tools, tool_choice="lamp", max_tokens=90)
    pieces = [piece for piece in stream.pieces() if piece.call_id]
    [call] = stream.result.tool_calls
    assert pieces[0] == tokenloom.Piece("call", "lamp", call["id"])
    assert "".join(piece.text for piece in pieces[1:]) == call["function"]["arguments"]


def test_a_processor_changes_logits_and_its_exception_comes_through(model):
    def count_up(logits, prompt, output):
        logits[prompt[-1] + len(output) + 1] = 1e4

    assert model.generate([3, 40], processor=count_up, max_tokens=3).tokens == [41, 42, 43]
    with pytest.raises(ZeroDivisionError):
        model.generate("a", processor=lambda *_: 1 / 0)
    with pytest.raises(tokenloom.ArgumentError, match=r"processor: expected the shape \[331\]"):
        list(model.stream("a", processor=lambda logits, *_: logits[1:]))
    with pytest.raises(tokenloom.Error, match="cannot use the Model"):
        model.generate("a", processor=lambda *_: model.logits([1]))


def test_a_sequence_forks_and_rolls_back(model):
    sequence = model.sequence()
    sequence.append([1, 2, 3], rows=0)
    fork = sequence.fork()
    assert np.array_equal(fork.append([4]), model.logits([1, 2, 3, 4], rows=1))
    sequence.truncate(1)
    copy.copy(sequence).append([9])
    with pytest.raises(tokenloom.ArgumentError, match="331"):
        sequence.append([5] * 300 + [331])
    assert (len(sequence), len(fork)) == (1, 4)
    window = model.sequence(kv_policy="streaming", kv_budget=10, kv_sinks=4, kv_interval=1)
    window.append(range(20))
    assert window.held(0, 0).tolist()[:5] == [0, 1, 2, 3, 14]


@pytest.mark.parametrize(
    ("prompt", "options", "kind", "message"),
    [
        ("a", {"temprature": 1}, tokenloom.ArgumentError, "did you mean temperature?"),
        ("a", {"top_p": float("nan")}, ValueError, "top_p"),
        ("a", {"max_tokens": "9"}, ValueError, "max_tokens"),
        ("a", {"stop": object()}, ValueError, "stop: a object cannot be written as JSON"),
        ("a", {"threads": 1}, ValueError, "it is one of Model()"),
        ("a", {"chat_template": Path("a.jinja")}, ValueError, "the text itself, not a path"),
        ("a", {"regex": "("}, tokenloom.FormatError, "regex"),
        ("a", {"schema": Order, "max_tokens": 3}, tokenloom.LimitError, "tokens"),
        ("a", {"schema": tokenloom.Model}, tokenloom.ArgumentError, "schema: "),
        ("\ud800", {}, tokenloom.ArgumentError, "lone surrogate"),
        (b"a", {}, tokenloom.ArgumentError, "prompt: expected"),
        ([1.5], {}, tokenloom.ArgumentError, "prompt: expected"),
        ([2**32 + 1], {}, tokenloom.ArgumentError, "4294967297 is not a token id"),
        (HELLO, {"raw": True}, tokenloom.ArgumentError, "raw applies to a prompt"),
    ],
)
def test_a_wrong_request_is_refused_by_name(model, prompt, options, kind, message):
    with pytest.raises(kind, match=re.escape(message)):
        model.generate(prompt, **options)


def test_a_table_is_not_taken_for_the_names_of_its_columns(model):
    class Table(list):
        columns = ("prompt",)

    with pytest.raises(tokenloom.ArgumentError, match="the rows of a table"):
        model.batch(Table(Table.columns), max_tokens=1)


def test_an_export_needs_a_path(model):
    with pytest.raises(TypeError, match="NoneType"):
        model.tokenizer.export(None)


def test_a_wrong_model_is_refused_by_name(folder, tmp_path):
    with pytest.raises(OSError, match=r"absent\.gguf"):
        tokenloom.Model(tmp_path / "absent.gguf")
    with pytest.raises(ValueError, match="temperature is not an option of Model"):
        tokenloom.Model(folder, temperature=1)
    with pytest.raises(TypeError, match="weights"):
        tokenloom.pull(folder, weights="q8_0")
    with pytest.raises(ValueError, match="NUL"):
        tokenloom.Model(f"{folder}\0")
    with pytest.raises(tokenloom.ContextError):
        tokenloom.Model(folder, context=8, threads=1).generate([1] * 9)


def test_every_status_and_option_of_the_library_is_known_to_python():
    from tokenloom import _errors, _keywords, _native, _options

    assert {"TL_OK", *_errors.BY_STATUS} == set(_native.ffi.typeof("tl_status").relements)
    typed = _keywords.ModelOptions.__optional_keys__ | _keywords.RequestOptions.__optional_keys__
    assert typed | {"schema"} == set(_options.TABLE)
