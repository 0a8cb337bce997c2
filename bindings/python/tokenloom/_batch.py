"""Many requests on one engine, by the rules of a line of `tokenloom batch`."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

from . import _options
from ._engine import Engine, Request
from ._errors import ArgumentError, Error
from ._result import Result, result_of

OWN_FIELDS = ("prompt", "messages", "id", "raw")


@dataclass(frozen=True)
class Row:
    prompt: Any
    raw: bool
    options: dict[str, Any]
    id: Any = None


def _check_name(name: str) -> None:
    option = _options.TABLE.get(name)
    if option is None:
        nearest = _options.nearest(name, [*_options.TABLE, *OWN_FIELDS])
        hint = f"did you mean {nearest}?" if nearest else 'data of your own can go in "id"'
        raise ArgumentError(f'unknown field "{name}"; {hint}')
    if name not in _options.OF_REQUEST or option.names_a_file:
        raise ArgumentError(f"{name} cannot be set by a row; give it to the whole job")


def check_defaults(keywords: Mapping[str, Any]) -> None:
    """Refuses what is wrong with the keywords of Model.batch, whatever the rows are."""
    parallel = keywords.get("parallel", 1)
    if not (isinstance(parallel, int) and 1 <= parallel <= 256):
        raise ArgumentError(f"parallel: expected an integer from 1 to 256; got {parallel!r}")
    options = {name: keywords[name] for name in keywords.keys() - {"parallel", "raw", "processor"}}
    _options.make(options, _options.OF_REQUEST, "a request")


def read_row(item: Any, raw: bool, defaults: Mapping[str, Any]) -> Row:
    if not isinstance(item, Mapping):
        return Row(item, raw, dict(defaults))
    for name in item:
        if name not in OWN_FIELDS:
            _check_name(str(name))
    own = {name: value for name, value in item.items() if value is not None}
    prompt, messages, own_raw = (own.pop(name, None) for name in ("prompt", "messages", "raw"))
    if (prompt is None) == (messages is None):
        raise ArgumentError(
            'give "prompt" or "messages"' + ("" if prompt is None else ", not both")
        )
    if not isinstance(own_raw, bool | None):
        raise ArgumentError("raw: expected true or false")
    if messages is None:
        raw = raw if own_raw is None else own_raw
    else:
        prompt, raw = Conversation(messages), bool(own_raw)
    id = own.pop("id", None)
    return Row(prompt, raw, _options.over_defaults(own, defaults), id)


@dataclass(frozen=True)
class Conversation:
    """Marks a value as messages, whatever it looks like."""

    messages: Any


def run(
    engine: Engine,
    items: Iterable[Any],
    submit: Callable[[Any], tuple[Request, Row]],
    parallel: int,
    return_errors: bool,
) -> list[Any]:
    results: dict[int, Result[Any] | Error] = {}
    live: dict[int, tuple[Request, Row]] = {}
    waiting = enumerate(items)

    def fail(index: int, error: Error) -> None:
        if not return_errors:
            raise type(error)(f"row {index}: {error}") from None
        results[index] = error.with_traceback(None)

    try:
        while True:
            arrivals = list(islice(waiting, parallel - len(live)))
            if not arrivals and not live:
                return [results[index] for index in range(len(results))]
            for index, item in arrivals:
                try:
                    live[index] = submit(item)
                except Error as error:
                    fail(index, error)
            with engine.turn():
                engine.step()
                finished = [index for index, (request, _) in live.items() if request.finished]
            for index in finished:
                request, row = live.pop(index)
                try:
                    results[index] = result_of(request.report(), row.options, row.id)
                except Error as error:
                    fail(index, error)
    finally:
        for request, _ in live.values():
            request.cancel()
