"""A model with its engine."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Mapping
from collections.abc import Sequence as Items
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from . import _batch, _options
from ._arrays import Floats, address, ids, to_list
from ._engine import Engine, Processor, Request, Sequence
from ._errors import ArgumentError, Error
from ._hub import pull
from ._native import Name, c_string, create, fetch, ffi, library, listed, own, text_of, utf8
from ._options import Schema
from ._result import Parsed, Result, Stream
from ._tokenizer import Tokenizer

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._keywords import ModelOptions, RequestOptions

Text: TypeAlias = str | Items[int] | NDArray[np.integer[Any]]
Messages: TypeAlias = Items[Mapping[str, Any]]
Prompt: TypeAlias = Text | Messages

_OF_SEQUENCE = _options.OF_REQUEST & _options.in_scope(library.TL_SCOPE_CACHE) | {"lora"}


def _conversation(messages: object, raw: bool) -> tuple[int, bytes]:
    if raw:
        raise ArgumentError("raw applies to a prompt, not to messages")
    if not isinstance(messages, list | tuple):
        raise ArgumentError("messages: expected a list of messages")
    return library.TL_PROMPT_MESSAGES, _options.json_text(messages, "messages")


def _submit(engine: Engine, row: _batch.Row) -> Request:
    given = dict(row.options)
    processor = given.pop("processor", None)
    options = _options.make(given, _options.OF_REQUEST, "a request")
    prompt = row.prompt
    if isinstance(prompt, _batch.Conversation):
        kind, data = _conversation(prompt.messages, row.raw)
    elif isinstance(prompt, list | tuple) and prompt and isinstance(prompt[0], Mapping):
        kind, data = _conversation(prompt, row.raw)
    elif not isinstance(prompt, str):
        kind, data = library.TL_PROMPT_TOKENS, address(ids(prompt, "prompt"))
    elif not row.raw and (
        given.get("chat_template")
        or fetch("tl_chat_template *", library.tl_model_chat_template, engine.model)
    ):
        kind, data = _conversation([{"role": "user", "content": prompt}], raw=False)
    else:
        kind, data = library.TL_PROMPT_TEXT, utf8(prompt, "prompt")
    return Request(engine, kind, data, options, processor)


class Model:
    """A GGUF file, a Hugging Face folder or a hub name, loaded with an engine to run it.

    Threads may share it. Their requests are computed together, and none changes another's answer.
    """

    def __init__(self, name: Name, **options: Unpack[ModelOptions]) -> None:
        given = _options.make(options, _options.OF_MODEL, "Model()")
        _options.checked(given)
        self.path = pull(name, revision=options.get("revision"))
        model = create("tl_model", library.tl_model_load, c_string(self.path, "name"), given)
        engine = Engine(model, given)
        self._engine: Engine | None = engine
        count = ffi.new("size_t *")
        self.end_tokens = to_list(library.tl_model_end_tokens(model, count), count[0])
        self.vocabulary_size = int(library.tl_model_vocabulary_size(model))
        self.width = int(library.tl_model_width(model))
        self.layer_count = int(library.tl_model_layer_count(model))
        self.context = int(library.tl_engine_context(engine.pointer))
        self.isa = text_of(library.tl_engine_isa(engine.pointer))
        notes = listed(partial(library.tl_model_note, model))
        notes += listed(partial(library.tl_engine_note, engine.pointer))
        self.notes = [text_of(note) for note in notes]
        for note in self.notes:
            logging.getLogger("tokenloom").warning("%s", note)

    def _open(self) -> Engine:
        if (engine := self._engine) is None:
            raise Error("the model is closed")
        return engine

    def close(self) -> None:
        """Lets go of the memory, once no call, stream, sequence or tokenizer still needs it."""
        self._engine = None

    def __enter__(self) -> Model:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def tokenizer(self) -> Tokenizer:
        model = self._open().model
        borrowed = fetch("tl_tokenizer *", library.tl_model_tokenizer, model)
        return Tokenizer._of(own(borrowed, lambda _: None, model))

    @overload
    def generate(
        self,
        prompt: Prompt,
        *,
        schema: type[Parsed],
        raw: bool = False,
        processor: Processor | None = None,
        **options: Unpack[RequestOptions],
    ) -> Result[Parsed]: ...

    @overload
    def generate(
        self,
        prompt: Prompt,
        *,
        schema: Schema | None = None,
        raw: bool = False,
        processor: Processor | None = None,
        **options: Unpack[RequestOptions],
    ) -> Result[Any]: ...

    def generate(self, prompt: Prompt, *, raw: bool = False, **options: Any) -> Result[Any]:
        """Answers a prompt, as `tokenloom run` does.

        Text is the user's message if the model has a chat template, unless `raw`. Nothing is added
        to token ids. `processor(logits, prompt, output)` changes each row of logits in place, or
        returns another.
        """
        return Stream[Any](_submit(self._open(), _batch.Row(prompt, raw, options)), options).result

    @overload
    def chat(
        self,
        messages: Messages,
        *,
        schema: type[Parsed],
        processor: Processor | None = None,
        **options: Unpack[RequestOptions],
    ) -> Result[Parsed]: ...

    @overload
    def chat(
        self,
        messages: Messages,
        *,
        schema: Schema | None = None,
        processor: Processor | None = None,
        **options: Unpack[RequestOptions],
    ) -> Result[Any]: ...

    def chat(self, messages: Messages, **options: Any) -> Result[Any]:
        """Gives the next turn of a conversation in OpenAI's form."""
        row = _batch.Row(_batch.Conversation(messages), False, options)
        return Stream[Any](_submit(self._open(), row), options).result

    @overload
    def stream(
        self,
        prompt: Prompt,
        *,
        schema: type[Parsed],
        raw: bool = False,
        processor: Processor | None = None,
        **options: Unpack[RequestOptions],
    ) -> Stream[Parsed]: ...

    @overload
    def stream(
        self,
        prompt: Prompt,
        *,
        schema: Schema | None = None,
        raw: bool = False,
        processor: Processor | None = None,
        **options: Unpack[RequestOptions],
    ) -> Stream[Any]: ...

    def stream(self, prompt: Prompt, *, raw: bool = False, **options: Any) -> Stream[Any]:
        """As `generate` or `chat`, but gives the text while it is being generated."""
        return Stream(_submit(self._open(), _batch.Row(prompt, raw, options)), options)

    @overload
    def batch(
        self,
        rows: Iterable[Prompt | Mapping[str, Any]],
        *,
        schema: type[Parsed],
        raw: bool = False,
        parallel: int = 16,
        return_errors: Literal[False] = False,
        processor: Processor | None = None,
        **options: Unpack[RequestOptions],
    ) -> list[Result[Parsed]]: ...

    @overload
    def batch(
        self,
        rows: Iterable[Prompt | Mapping[str, Any]],
        *,
        schema: Schema | None = None,
        raw: bool = False,
        parallel: int = 16,
        return_errors: Literal[False] = False,
        processor: Processor | None = None,
        **options: Unpack[RequestOptions],
    ) -> list[Result[Any]]: ...

    @overload
    def batch(
        self,
        rows: Iterable[Prompt | Mapping[str, Any]],
        *,
        schema: Schema | type[Any] | None = None,
        raw: bool = False,
        parallel: int = 16,
        return_errors: bool,
        processor: Processor | None = None,
        **options: Unpack[RequestOptions],
    ) -> list[Result[Any] | Error]: ...

    def batch(
        self,
        rows: Iterable[Prompt | Mapping[str, Any]],
        *,
        raw: bool = False,
        parallel: int = 16,
        return_errors: bool = False,
        **options: Any,
    ) -> list[Any]:
        """Answers `parallel` rows at a time, and gives the results in order.

        A row is a prompt, or a dict like a line of `tokenloom batch`; `options` are its defaults.
        With `return_errors`, a row that fails gives its exception and the rest go on.
        """
        if isinstance(rows, str | bytes | Mapping):
            raise ArgumentError("rows: expected several prompts; for one, use generate")
        if hasattr(rows, "columns"):  # a data frame iterates over the names of its columns
            raise ArgumentError('rows: give the rows of a table, as from to_dict("records")')
        _batch.check_defaults({"parallel": parallel, **options})
        engine = self._open()

        def submit(item: Any) -> tuple[Request, _batch.Row]:
            row = _batch.read_row(item, raw, options)
            return _submit(engine, row), row

        return _batch.run(engine, rows, submit, parallel, return_errors)

    def sequence(self, **options: Unpack[RequestOptions]) -> Sequence:
        """An empty sequence, under `lora` and the options of a cache policy."""
        engine = self._open()
        given = _options.make(options, _OF_SEQUENCE, "a sequence")
        has_policy = _options.checked(given).get("kv_policy", "full") != "full"
        return Sequence(engine, has_policy, library.tl_sequence_new, engine.pointer, given)

    def logits(self, text: Text, *, rows: int | None = None) -> Floats:
        """The logits after each token of a text, or each of the last `rows`: [rows, vocabulary]."""
        tokens = ids(self.tokenizer.encode(text) if isinstance(text, str) else text, "text")
        return self.sequence().append(tokens, rows=len(tokens) if rows is None else rows)

    def score(self, text: Text) -> Floats:
        """The log-probability of each token of a text after the first."""
        scores = self.generate(text, raw=True, max_tokens=0, prompt_logprobs=0).prompt_logprobs
        return np.array([score["logprob"] for score in scores or [] if score], np.float32)
