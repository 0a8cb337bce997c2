"""A model that wants to write a given text, and the checks of tools and reasoning that use it.

It is a GPT-2 whose layer does nothing and whose position embeddings drown its token embeddings, so
the logits at a position favour that position's token of the script, and then the end token. It
needs only the standard library, and runs through the built shared library.
"""

from __future__ import annotations

import array
import ctypes
import json
import re
import struct
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from library import Error

Json = dict[str, Any]
Call = tuple[str, Json]

WIDTH = 32
BITS = 10
POSITIONS = 16384
END = "<|end|>"
MARKER = re.compile(r'<[^<>\s"{}%]{1,40}>|\[/?[A-Z_]{4,}\]')
KINDS = ("special", "added", "text")
# Tokens that straddle the edges of markers and arguments.
MERGES = [
    ("{", '"'),
    ('"', ":"),
    ('"', ","),
    ('"', "}"),
    ('"}', "}"),
    ("}", "}"),
    ("Ċ", "Ċ"),
    (">", "Ċ"),
    (".", "<"),
    ("Ġ", '"'),
    ("t", "h"),
    ("i", "n"),
]


class RefusedError(Exception):
    """The library refused a request."""


class Piece(ctypes.Structure):
    _fields_ = (
        ("kind", ctypes.c_int),
        ("text", ctypes.c_void_p),
        ("size", ctypes.c_size_t),
        ("call_index", ctypes.c_size_t),
        ("call_id", ctypes.c_char_p),
    )


def byte_alphabet() -> Iterator[str]:
    shifted = iter(range(256, 512))
    for byte in range(256):
        printable = 33 <= byte <= 126 or (byte >= 161 and byte != 173)
        yield chr(byte if printable else next(shifted))


def tokenizer_of(markers: Iterable[str], kind: str) -> Json:
    spellings = [*byte_alphabet(), *(left + right for left, right in MERGES)]
    added = [END, *sorted(set(markers) - {END} if kind != "text" else [])]
    flags = {"single_word": False, "lstrip": False, "rstrip": False, "normalized": False}
    level = {"type": "ByteLevel", "add_prefix_space": False, "use_regex": False}
    return {
        "added_tokens": [
            {"id": len(spellings) + i, "content": text, "special": i == 0 or kind == "special"}
            | flags
            for i, text in enumerate(added)
        ],
        "pre_tokenizer": level,
        "decoder": level,
        "model": {
            "type": "BPE",
            "vocab": {spelling: i for i, spelling in enumerate(spellings)},
            "merges": [list(pair) for pair in MERGES],
        },
    }


def code_of(token: int, end: int, scale: float) -> list[float]:
    """Two codes agree in at most BITS - 2 places net, and the end token's scores BITS - 1."""
    half = [0.0] * (WIDTH // 2)
    if token != end:
        half[:BITS] = [scale if token >> bit & 1 else -scale for bit in range(BITS)]
    half[BITS] = scale * (BITS - 1 if token == end else 0)
    return half + [-value for value in half]


def write_weights(path: Path, size: int, end: int, start: int, script: Sequence[int]) -> None:
    def position(token: int) -> array.array[float]:
        row = code_of(token, end, 1e4)
        row[BITS], row[BITS + WIDTH // 2] = 1e4, -1e4
        return array.array("f", row)

    places = position(end) * POSITIONS
    for place, token in enumerate(script, start - 1):
        places[place * WIDTH : (place + 1) * WIDTH] = position(token)
    tokens = array.array("f", [value for token in range(size) for value in code_of(token, end, 1)])
    tensors = {"wte.weight": ([size, WIDTH], tokens), "wpe.weight": ([POSITIONS, WIDTH], places)}
    for norm in ("ln_f", "h.0.ln_1", "h.0.ln_2"):
        tensors[f"{norm}.weight"] = ([WIDTH], array.array("f", [1] * WIDTH))
        tensors[f"{norm}.bias"] = ([WIDTH], array.array("f", [0] * WIDTH))
    for name, times in {"attn.c_attn": 3, "attn.c_proj": 1, "mlp.c_fc": 1, "mlp.c_proj": 1}.items():
        zeros = array.array("f", [0] * times * WIDTH)
        tensors[f"h.0.{name}.weight"] = ([WIDTH, times * WIDTH], zeros * WIDTH)
        tensors[f"h.0.{name}.bias"] = ([times * WIDTH], zeros)
    header, data = {}, b""
    for name, (shape, values) in tensors.items():
        span = [len(data), len(data) + 4 * len(values)]
        header[f"transformer.{name}"] = {"dtype": "F32", "shape": shape, "data_offsets": span}
        data += values.tobytes()
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    path.unlink(missing_ok=True)
    path.write_bytes(struct.pack("<Q", len(text)) + text + data)


class Scripted(ExitStack):
    """A model in `folder` with this template, whose markers are tokens of one of the KINDS."""

    def __init__(self, library: Path, folder: Path, template: str, kind: str = "special") -> None:
        super().__init__()
        self.c = ctypes.CDLL(str(library))
        self.c.tl_request_read_piece.restype = ctypes.POINTER(Piece)
        self.c.tl_request_prompt.restype = ctypes.c_void_p
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        tokenizer = tokenizer_of(MARKER.findall(template), kind)
        self.end = tokenizer["added_tokens"][0]["id"]
        self.size = tokenizer["added_tokens"][-1]["id"] + 1
        sizes = {"n_embd": WIDTH, "n_inner": WIDTH, "n_head": 1, "n_layer": 1}
        config = {"model_type": "gpt2", "n_positions": POSITIONS, "vocab_size": self.size} | sizes
        files = {
            "tokenizer.json": tokenizer,
            "tokenizer_config.json": {"chat_template": template, "eos_token": END, "bos_token": ""},
            "config.json": config | {"eos_token_id": self.end},
        }
        for name, content in files.items():
            (folder / name).write_text(json.dumps(content))
        self.load(1, [])

    def call(self, name: str, *arguments: object) -> None:
        error = Error()
        if self.c[name](*arguments, ctypes.byref(error)) != 0:
            raise RefusedError(error.message.decode())

    def make(self, owner: ExitStack, name: str, *arguments: object) -> ctypes.c_void_p:
        handle = ctypes.c_void_p()
        self.call(name, ctypes.byref(handle), *arguments)
        owner.callback(self.c[f"tl_{name.split('_')[1]}_free"], handle)
        return handle

    def options(self, owner: ExitStack, values: Json) -> ctypes.c_void_p:
        handle = self.make(owner, "tl_options_new")
        text = json.dumps(values).encode()
        self.call("tl_options_set_json", handle, text, ctypes.c_size_t(len(text)))
        return handle

    def load(self, start: int, script: Sequence[int]) -> None:
        self.close()
        write_weights(self.folder / "model.safetensors", self.size, self.end, start, script)
        options = self.options(self, {"threads": 1})
        model = self.make(self, "tl_model_load", bytes(self.folder), options)
        self.engine = self.make(self, "tl_engine_new", model, options)
        self.tokenizer = ctypes.c_void_p()
        self.call("tl_model_tokenizer", ctypes.byref(self.tokenizer), model)

    def submit(self, owner: ExitStack, conversation: object, values: Json) -> ctypes.c_void_p:
        text = json.dumps(conversation).encode()
        options = self.options(owner, {"seed": 1, "max_tokens": 400} | values)
        size = ctypes.c_size_t(len(text))
        return self.make(owner, "tl_request_from_messages", self.engine, text, size, options)

    def encode(self, text: str) -> list[int]:
        tokens, count = ctypes.POINTER(ctypes.c_int32)(), ctypes.c_size_t()
        data = text.encode()
        parse_special = 2
        out = (ctypes.byref(tokens), ctypes.byref(count))
        size = ctypes.c_size_t(len(data))
        self.call("tl_tokenizer_encode", *out, self.tokenizer, data, size, parse_special)
        ids = [tokens[i] for i in range(count.value)]
        self.c.tl_free(tokens)
        return ids

    def prompt(self, conversation: object, values: Json) -> tuple[str, int]:
        """The text of the prompt, and how many tokens it has."""
        with ExitStack() as owner:
            count, text, size = ctypes.c_size_t(), ctypes.c_char_p(), ctypes.c_size_t()
            request = self.submit(owner, conversation, values)
            tokens = ctypes.c_void_p(self.c.tl_request_prompt(request, ctypes.byref(count)))
            out = (ctypes.byref(text), ctypes.byref(size))
            self.call("tl_tokenizer_decode", *out, self.tokenizer, tokens, count, 0)
            owner.callback(self.c.tl_free, text)
            return ctypes.string_at(text, size.value).decode(), count.value

    def want(self, script: str, conversation: object, values: Json) -> int:
        """Makes the model want `script` as its answer to this. Gives the number of its tokens."""
        tokens = self.encode(script)
        self.load(self.prompt(conversation, values)[1], tokens)
        return len(tokens)

    def read_pieces(self, request: ctypes.c_void_p, whole: Json) -> None:
        while pointer := self.c.tl_request_read_piece(request):
            piece = pointer.contents
            text = ctypes.string_at(piece.text, piece.size).decode()
            assert text
            if piece.kind < 2:
                assert "tool_calls" not in whole
                assert piece.kind == 0 or not whole["text"]
                name = ("text", "reasoning_content")[piece.kind]
                whole[name] = whole.get(name, "") + text
                continue
            calls = whole.setdefault("tool_calls", [])
            if piece.kind == 2:
                function = {"name": text, "arguments": ""}
                calls.append({"id": piece.call_id.decode(), "type": "function"})
                calls[-1]["function"] = function
            else:
                calls[-1]["function"]["arguments"] += text
            assert (piece.call_index, piece.call_id.decode()) == (len(calls) - 1, calls[-1]["id"])

    def answer(self, conversation: object, values: Json) -> Json:
        """The result, which must be what the streamed pieces add up to."""
        streamed: Json = {"text": ""}
        with ExitStack() as owner:
            request = self.submit(owner, conversation, values)
            while self.c.tl_request_finish_reason(request) == 0:
                self.c.tl_engine_step(self.engine)
                self.read_pieces(request, streamed)
            text = ctypes.c_char_p()
            self.call("tl_request_result", ctypes.byref(text), request)
            result: Json = json.loads(text.value or b"")
            self.c.tl_free(text)
        for name in ("text", "reasoning_content", "tool_calls"):
            assert streamed.get(name) == result.get(name), (streamed, result)
        return result


def function(name: str, properties: Json) -> Json:
    parameters = {"type": "object", "properties": properties, "required": list(properties)}
    described = {"name": name, "description": "Does it.", "parameters": parameters}
    return {"type": "function", "function": described}


QUESTION = [{"role": "user", "content": "Weather?"}]
TOOLS = [
    function("weather", {"city": {"type": "string", "description": "Where."}}),
    function("weather_days", {"days": {"type": "integer", "description": "How many."}}),
]
CALLS: list[Call] = [("weather", {"city": 'Zürich "}'}), ("weather_days", {"days": 12})]
THOUGHT = "So 1 < 2, née <b>."
SCHEMA = {"properties": {"a": {"type": "string"}}, "required": ["a"], "type": "object"}


def calls_of(result: Json) -> list[Call]:
    functions = [call["function"] for call in result.get("tool_calls", [])]
    return [(it["name"], json.loads(it["arguments"])) for it in functions]


def assert_valid_calls(result: Json) -> None:
    for name, arguments in calls_of(result):
        types = {key: type(value) for key, value in arguments.items()}
        assert types == {"weather": {"city": str}, "weather_days": {"days": int}}[name], result


def assert_starts(thought: str, result: Json) -> None:
    assert thought.startswith(result.get("reasoning_content", "").rstrip("\ufffd \n")), result


def at_every_limit(model: Scripted, values: Json, size: int) -> Iterator[tuple[int, Json]]:
    """Only the lowest limits may be refused, and the one just above them is what they ask for."""
    needed = None
    for limit in range(1, size + 3):
        try:
            result = model.answer(QUESTION, values | {"max_tokens": limit})
        except RefusedError as error:
            assert needed != 0, error
            found = re.search(r"needs (at least )?(\d+) tokens", str(error))
            assert found, error
            needed = int(found[2])
            continue
        assert not needed or limit == needed, (limit, needed)
        needed = 0
        assert len(result["tokens"]) <= limit
        yield limit, result
    assert needed == 0


def check_calls(model: Scripted, lead: str, calls: str, expected: list[Call]) -> int:
    """The model wants `lead`, which is thinking or nothing, and then `calls`. Counts the runs."""
    runs = 0
    size = model.want(lead + calls, QUESTION, {"tools": TOOLS})
    for choice in ("auto", "required"):
        for limit, result in at_every_limit(model, {"tools": TOOLS, "tool_choice": choice}, size):
            runs += 1
            assert_valid_calls(result)
            assert result["text"].strip() == "", result
            assert choice == "auto" or calls_of(result), result
            assert result["finish_reason"] != "stop", result
            if choice == "auto":
                assert_starts(THOUGHT, result)
            if limit > size:
                assert calls_of(result) == expected, result
                assert result.get("reasoning_content") == (THOUGHT if lead else None), result
                assert result["finish_reason"] == "tool_calls", result
    named = model.answer(QUESTION, {"tools": TOOLS, "tool_choice": "weather_days"})
    assert [name for name, _ in calls_of(named)] == ["weather_days"], named
    assert_valid_calls(named)
    single = model.answer(QUESTION, {"tools": TOOLS, "parallel_tool_calls": False})
    assert calls_of(single) == expected[:1], single
    model.want(lead + calls, QUESTION, {"tools": TOOLS, "tool_choice": "none"})
    assert not calls_of(model.answer(QUESTION, {"tools": TOOLS, "tool_choice": "none"}))
    return runs + 3


def check_thinking(model: Scripted, start: str, end: str) -> int:
    """`start` is the marker that the model opens its thinking with, if the prompt has not."""
    runs = 0
    whole = (THOUGHT, '{"a": "b"}')
    size = model.want(f'{start}\n{THOUGHT}\n{end}\n\n{{"a": "b"}}', QUESTION, {})
    for values in ({}, {"schema": SCHEMA}, {"thinking_budget": 100}):
        for _, result in at_every_limit(model, values, size):
            runs += 1
            if "schema" in values:
                assert isinstance(json.loads(result["text"])["a"], str), result
            else:
                assert_starts(THOUGHT, result)
                assert '{"a": "b"}'.startswith(result["text"]), result
        result = model.answer(QUESTION, values)
        assert (result["reasoning_content"], result["text"]) == whole, result
        assert result["finish_reason"] == "stop", result
    model.want(start + THOUGHT, QUESTION, {})
    for budget in (0, 1, 5):
        kept = THOUGHT[:budget].rstrip()
        taken, closing = model.encode(start + THOUGHT[:budget]), model.encode(end)
        closed = taken + closing if len(closing) == 1 else taken
        for values in ({}, {"schema": SCHEMA}):
            for limit, result in at_every_limit(model, values | {"thinking_budget": budget}, size):
                runs += 1
                if "schema" in values:
                    assert isinstance(json.loads(result["text"])["a"], str), result
                else:
                    assert_starts(kept, result)
                if limit > size:
                    assert result["tokens"][: len(closed)] == closed, result
                    assert result.get("reasoning_content", "") == kept, result
    return runs
