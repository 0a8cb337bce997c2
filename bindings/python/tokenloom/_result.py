"""What a request gives: its result, and before that a stream of its pieces."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Generic, Literal, TypeVar, cast

from . import _options
from ._engine import Request
from ._native import ffi, library, text_of

Parsed = TypeVar("Parsed")
Kind = Literal["content", "reasoning", "call", "arguments"]


@dataclass(frozen=True)
class Result(Generic[Parsed]):
    """The result object of `tokenloom run --report`, all of which is in `report`."""

    text: str
    tokens: list[int] = field(repr=False)
    finish_reason: Literal["stop", "length", "tool_calls", "cancelled", "error"]
    seed: int
    budget_steered: bool
    usage: dict[str, int] = field(repr=False)
    timings: dict[str, float] = field(repr=False)
    report: dict[str, Any] = field(repr=False)
    reasoning_content: str | None = field(default=None, repr=False)
    tool_calls: list[dict[str, Any]] | None = field(default=None, repr=False)
    logprobs: list[dict[str, Any]] | None = field(default=None, repr=False)
    prompt_logprobs: list[dict[str, Any] | None] | None = field(default=None, repr=False)
    id: Any = field(default=None, repr=False)
    _schema: object = field(default=None, repr=False)

    @cached_property
    def parsed(self) -> Parsed:
        """The document under `schema` or `json_object`: an instance, if the schema is a class.

        It is None without either, and for an answer that calls a tool. A class's own validators
        run here, so the rest of the result is there even if they refuse.
        """
        if self._schema is None or self.tool_calls:
            return cast(Parsed, None)
        return cast(Parsed, _options.parse(self.text, self._schema))

    @cached_property
    def sequences(self) -> list[Result[Parsed]]:
        """Every answer of a request with `n`, or else just this one."""
        reports = self.report.get("sequences")
        options = {"schema": self._schema}
        return [result_of(each, options, self.id) for each in reports] if reports else [self]


_FIELDS = {each.name for each in fields(Result)}


def result_of(report: dict[str, Any], options: Mapping[str, Any], id: Any = None) -> Result[Any]:
    schema = options.get("schema")
    schema = True if schema is None and options.get("json_object") else schema
    known = {name: value for name, value in report.items() if name in _FIELDS}
    return Result(**known, report=report, id=id, _schema=schema)


@dataclass(frozen=True)
class Piece:
    """More of an answer. The text of a `call` is the tool's name, and its `arguments` follow."""

    kind: Kind
    text: str
    call_id: str | None


class Stream(Generic[Parsed]):
    """Iterates over the text of an answer, in whole characters, as it is generated.

    Closing it, dropping it or an exception such as Ctrl-C cancels the request.
    """

    def __init__(self, request: Request, options: Mapping[str, Any]) -> None:
        self._request = request
        self._options = options
        self._result: Result[Parsed] | None = None

    def _read(self) -> Piece | None:
        request = self._request
        while True:
            with request.engine.turn():
                if piece := library.tl_request_read_piece(request.pointer):
                    name = ffi.string(ffi.cast("tl_piece_kind", piece.kind))
                    kind = cast(Kind, name.removeprefix("TL_PIECE_").lower())
                    call_id = text_of(piece.call_id) if piece.call_id else None
                    return Piece(kind, ffi.unpack(piece.text, piece.size).decode(), call_id)
                if request.finished:
                    return None
                request.engine.step()

    def pieces(self) -> Iterator[Piece]:
        """Iterates over the reasoning and the tool calls as well as the text."""
        while True:
            try:
                piece = self._read()
            except BaseException:
                self.close()
                raise
            if piece is None:
                _ = self.result  # raises the failure that ended the request
                return
            yield piece

    def __iter__(self) -> Stream[Parsed]:
        return self

    def __next__(self) -> str:
        return next(piece.text for piece in self.pieces() if piece.kind == "content")

    @property
    def result(self) -> Result[Parsed]:
        """The whole result, once the rest is generated; after `close`, what there was by then."""
        if self._result is None:
            self._request.wait()
            self._result = result_of(self._request.report(), self._options)
        return self._result

    def close(self) -> None:
        self._request.cancel()

    def __enter__(self) -> Stream[Parsed]:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
