"""One engine that Python's threads share, with its requests and sequences.

There is no background thread. Whichever thread waits for a request steps the engine, and so
advances the requests of all.
"""

from __future__ import annotations

import json
import os
import threading
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import Floats, Integers, address, floats, ids, to_list, view
from ._errors import ArgumentError, CancelledError, Error
from ._native import Callback, call, create, exception_of, ffi, library, natural, sized

Processor = Callable[[Floats, list[int], list[int]], ArrayLike | None]
_Dropped = deque[tuple[Any, Any, object]]

# Ctrl-C is seen between calls of the library, so a long prompt goes in by pieces.
_TOKENS_PER_CALL = 256


def _free_all(dropped: _Dropped) -> None:
    while dropped:
        free, pointer, _needs = dropped.popleft()
        free(pointer)


def _free_engine(process: int, dropped: _Dropped, pointer: Any) -> None:
    if os.getpid() == process:  # a forked child has none of the threads that this would join
        _free_all(dropped)
        library.tl_engine_free(pointer)


class Engine:
    def __init__(self, model: Any, options: Any) -> None:
        self._process = os.getpid()
        self._dropped: _Dropped = deque()
        free = partial(_free_engine, self._process, self._dropped)
        self.model = model
        self.pointer = create(
            "tl_engine", library.tl_engine_new, model, options, needs=model, free=free
        )
        self._gate = threading.Lock()
        self._lock = threading.Lock()
        self._stepper: int | None = None
        self._interrupts: list[BaseException] = []

    def check_caller(self) -> None:
        if os.getpid() != self._process:
            raise Error("a Model does not survive a fork; load it in the child process")
        if self._stepper == threading.get_ident():
            raise Error("a processor cannot use the Model that called it")

    def turn(self) -> threading.Lock:
        """The lock of the engine, once a thread that already waits for it has had it."""
        self.check_caller()
        with self._gate, self._lock:
            return self._lock

    def step(self) -> None:
        """Runs one pass. The caller holds the lock."""
        _free_all(self._dropped)
        try:
            self._stepper = threading.get_ident()
            library.tl_engine_step(self.pointer)
        finally:
            self._stepper = None
        if self._interrupts:
            raise self._interrupts.pop()

    def drop(self, free: Any, needs: object, pointer: Any) -> None:
        """Frees a request or a sequence now, or else before the next pass.

        The collector calls this on any thread, even one that holds the lock, so it cannot wait.
        """
        self._dropped.append((free, pointer, needs))
        if os.getpid() != self._process:
            return
        taken: list[bool] = []
        try:
            # One call of C takes the lock and notes it, so that Ctrl-C cannot come in between.
            taken.extend(map(self._lock.acquire, [False]))
            if taken == [True]:
                _free_all(self._dropped)
        finally:
            if taken == [True]:
                self._lock.release()

    def callback(self, processor: Processor) -> Callback:
        interrupts = self._interrupts

        def process(logits: Any, count: int, history: Any) -> None:
            tokens, split = to_list(history.tokens, history.count), history.prompt_count
            row = view(logits, count).copy()
            try:
                changed = processor(row, tokens[:split], tokens[split:])
            except KeyboardInterrupt as interrupt:
                interrupts.append(interrupt)  # it is for this thread, whoever owns the request
                raise CancelledError("Ctrl-C interrupted the processor") from None
            view(logits, count)[:] = row if changed is None else floats(changed, "processor", count)

        return Callback("tl_logits_processor *", process)


class Request:
    """A request that has been submitted."""

    def __init__(
        self, engine: Engine, kind: int, prompt: Any, options: Any, processor: Processor | None
    ) -> None:
        engine.check_caller()
        self.engine = engine
        self._callback = engine.callback(processor) if processor else None
        if self._callback:
            library.tl_options_set_processor(options, self._callback.pointer, ffi.NULL)
        arguments = engine.pointer, kind, prompt, len(prompt), options
        free = partial(engine.drop, library.tl_request_free, self._callback)
        self.pointer = create("tl_request", library.tl_request_prepare, *arguments, free=free)
        with engine.turn():
            library.tl_request_submit(self.pointer)

    @property
    def finished(self) -> bool:
        """The caller holds the lock."""
        return bool(library.tl_request_finish_reason(self.pointer))

    def cancel(self) -> None:
        with self.engine.turn():
            library.tl_request_cancel(self.pointer)

    def wait(self) -> None:
        """Steps to the end. An exception, such as Ctrl-C, cancels the request."""
        try:
            while True:
                with self.engine.turn():
                    if self.finished:
                        return
                    self.engine.step()
        except BaseException:
            self.cancel()
            raise

    def report(self) -> dict[str, Any]:
        """The result object of a finished request, or the exception that ended it."""
        error = ffi.new("tl_error *")
        with self.engine.turn():
            status = library.tl_request_status(self.pointer, error)
            text = create("char", library.tl_request_result, self.pointer, free=library.tl_free)
        if self._callback and self._callback.failures:
            raise self._callback.failures.pop()
        report = dict(json.loads(ffi.string(text)))
        # Under unenforced="warn" an answer that fails its schema is whole, and says so itself.
        if status and not (status == library.TL_ERR_INVALID and "valid" in report):
            raise exception_of(error)
        return report


class Sequence:
    """Tokens in a model's KV cache, for callers who choose tokens themselves.

    Model.sequence makes one.
    """

    def __init__(self, engine: Engine, has_policy: bool, function: Any, *arguments: Any) -> None:
        self._engine = engine
        self._has_policy = has_policy
        free = partial(engine.drop, library.tl_sequence_free, None)
        with engine.turn():
            self._pointer = create("tl_sequence", function, *arguments, free=free)

    def __len__(self) -> int:
        with self._engine.turn():
            return int(library.tl_sequence_length(self._pointer))

    def _logits_for(self, rows: int, count: int) -> Floats:
        if not 0 <= rows <= count:
            raise ArgumentError(f"rows: expected 0 to the {count} tokens given; got {rows}")
        return np.empty((rows, library.tl_model_vocabulary_size(self._engine.model)), np.float32)

    def append(self, tokens: ArrayLike, *, rows: int = 1) -> Floats:
        """Adds tokens, and gives the logits after each of the last `rows`: [rows, vocabulary]."""
        array = ids(tokens, "tokens")
        logits = self._logits_for(rows, len(array))
        with self._engine.turn():
            length = library.tl_sequence_length(self._pointer)
            try:
                self._append(array, logits, length)
            except BaseException:
                library.tl_sequence_truncate(self._pointer, length)
                raise
        return logits

    def _append(self, tokens: Integers, logits: Floats, length: int) -> None:
        # A policy takes the first call for the prompt, and the library words an overflow best.
        fits = length + len(tokens) <= library.tl_sequence_context(self._pointer)
        stride = _TOKENS_PER_CALL if fits and not self._has_policy else max(len(tokens), 1)
        unscored = len(tokens) - len(logits)
        for start in range(0, len(tokens), stride):
            piece = address(tokens[start : start + stride])
            rows = logits[max(start - unscored, 0) : max(start + stride - unscored, 0)]
            append = library.tl_sequence_append
            call(append, self._pointer, piece, len(piece), address(rows), len(rows))

    def forward(
        self,
        tokens: ArrayLike | None = None,
        *,
        embeddings: ArrayLike | None = None,
        mask: ArrayLike | None = None,
        layers: ArrayLike = (),
        rows: int = 1,
    ) -> tuple[Floats, Floats]:
        """As `append`, from tokens or `embeddings` [count, width], and also gives hidden states.

        Those are [count, layers, width]: what enters each of `layers`, or for the model's
        `layer_count` the final state. Attention adds `mask` [count, length + count] to its scores.
        """
        if (tokens is None) == (embeddings is None):
            raise ArgumentError("give either tokens or embeddings")
        width = library.tl_model_width(self._engine.model)
        given: dict[str, Any] = {"layers": ids(layers, "layers")}
        if embeddings is not None:
            given["embeddings"] = floats(embeddings, "embeddings", None, width)
        if tokens is not None:
            given["tokens"] = ids(tokens, "tokens")
        count = len(given["embeddings" if tokens is None else "tokens"])
        given["logits"] = self._logits_for(rows, count)
        given["states"] = np.empty((count, len(given["layers"]), width), np.float32)
        with self._engine.turn():
            if mask is not None:
                length = library.tl_sequence_length(self._pointer)
                given["mask"] = floats(mask, "mask", count, length + count)
            arrays = {name: address(array) for name, array in given.items()}
            sizes = {"count": count, "logit_rows": rows, "layer_count": len(given["layers"])}
            call(library.tl_sequence_forward, self._pointer, sized("tl_forward", **sizes, **arrays))
        return given["logits"], given["states"]

    def exit(self, states: ArrayLike, *, normalize: bool = True) -> Floats:
        """The logits of `states` [count, width]. The final state needs no `normalize`."""
        array = floats(states, "states", None, library.tl_model_width(self._engine.model))
        logits = self._logits_for(len(array), len(array))
        with self._engine.turn():
            arguments = self._pointer, address(array), len(array), normalize
            call(library.tl_sequence_exit, address(logits), *arguments)
        return logits

    def fork(self) -> Sequence:
        """A copy, which shares memory with this one until either grows."""
        return Sequence(self._engine, self._has_policy, library.tl_sequence_fork, self._pointer)

    __copy__ = fork

    def truncate(self, length: int) -> None:
        """Forgets every token after the first `length`."""
        with self._engine.turn():
            if not library.tl_sequence_truncate(self._pointer, natural(length, "length")):
                raise ArgumentError(f"kv_policy has passed {length} tokens, and cannot go back")

    def held(self, layer: int, kv_head: int) -> Integers:
        """The positions that one head of the cache still holds."""
        head = self._pointer, natural(layer, "layer"), natural(kv_head, "kv_head")
        with self._engine.turn():
            positions = np.empty(library.tl_sequence_held(ffi.NULL, *head), np.int32)
            library.tl_sequence_held(address(positions), *head)
        return positions
