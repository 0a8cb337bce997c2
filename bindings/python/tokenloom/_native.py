"""The C library: calling it, owning what it makes, and being called back.

cffi releases the GIL during every call.
"""

import os
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count, takewhile
from pathlib import Path
from typing import Any

from . import _declarations
from ._errors import BY_STATUS, ArgumentError, Error

ffi: Any = _declarations.ffi
# cffi would unload the library as Python exits, from under the threads of a model that is left.
library: Any = ffi.dlopen(str(Path(__file__).with_name("libtokenloom.so")), os.RTLD_NODELETE)

Name = str | os.PathLike[str]


def text_of(pointer: Any) -> str:
    return bytes(ffi.string(pointer)).decode(errors="replace")


def utf8(text: str, name: str) -> bytes:
    if not isinstance(text, str):
        raise ArgumentError(f"{name}: expected text; got {type(text).__name__}")
    try:
        return text.encode()
    except UnicodeEncodeError as error:
        raise ArgumentError(f"{name}: character {error.start} is a lone surrogate") from None


def c_string(text: Name | None, name: str) -> Any:
    """A copy that ends in NUL, or NULL for None. A struct that points to it does not keep it."""
    if text is None:
        return ffi.NULL
    data = os.fsencode(text)
    if b"\0" in data:
        raise ArgumentError(f"{name}: must not hold a NUL")
    return ffi.new("char[]", data)


def natural(value: int, name: str, bits: int = 31) -> int:
    if not 0 <= value < 1 << bits:
        raise ArgumentError(f"{name}: expected an integer from 0 to 2^{bits} - 1; got {value}")
    return value


def sized(struct: str, **fields: Any) -> Any:
    """A struct of options, which starts with its size."""
    return ffi.new(f"{struct} *", {"size": ffi.sizeof(struct), **fields})


def listed(item_at: Callable[[int], Any]) -> list[Any]:
    """What a function gives for each index from 0, until it gives NULL."""
    return list(takewhile(bool, map(item_at, count())))


def exception_of(error: Any) -> Error:
    status = ffi.string(ffi.cast("tl_status", error.status))
    return BY_STATUS.get(status, Error)(text_of(error.message))


def call(function: Any, *arguments: Any) -> None:
    """Calls a function whose last parameter is its error."""
    error = ffi.new("tl_error *")
    if function(*arguments, error):
        raise exception_of(error)


def fetch(kind: str, function: Any, *arguments: Any) -> Any:
    """The same for one whose first parameter is its result."""
    out = ffi.new(f"{kind} *")
    call(function, out, *arguments)
    return out[0]


def own(pointer: Any, free: Callable[[Any], None], *needs: object) -> Any:
    """Frees `pointer` once nothing refers to it, and keeps `needs` until then.

    The collector runs the finalizers of a cycle in any order, ffi.gc's included. What
    weakref.finalize holds is outside the cycle, so a model always outlasts its engine.
    """
    address = ffi.cast(ffi.typeof(pointer), pointer)
    finalizer = weakref.finalize(pointer, lambda *_: free(address), *needs)
    finalizer.atexit = False  # a daemon thread may still be inside the library
    return pointer


def create(
    kind: str,
    function: Any,
    *arguments: Any,
    needs: object = None,
    free: Callable[[Any], None] | None = None,
) -> Any:
    """Calls a function that makes a `kind`, which is then owned."""
    out = ffi.new(f"{kind} **")
    error = ffi.new("tl_error *")
    try:
        function(out, *arguments, error)
    finally:
        # A Ctrl-C during the call is raised as it returns, and must not leak a whole model.
        made = out[0]
        if made and not error.status:
            own(made, free or getattr(library, f"{kind}_free"), needs)
    if error.status:
        raise exception_of(error)
    return made


def take(pointer: Any, length: int | None = None) -> Any:
    """Copies a string or an array that the library handed over, and frees it."""
    try:
        if length is None:
            return ffi.string(pointer)
        return ffi.unpack(pointer, length) if pointer else []
    finally:
        library.tl_free(pointer)


class Callback:
    """A function for C to call. An exception cannot cross C, so it is kept and C is told false."""

    def __init__(self, kind: str, function: Callable[..., object]) -> None:
        failures: list[BaseException] = []
        self.failures = failures

        def run(_context: Any, *arguments: Any) -> bool:
            function(*arguments)
            return True

        self.pointer = ffi.callback(
            kind, run, error=False, onerror=lambda _type, value, _trace: failures.append(value)
        )

    @contextmanager
    def raising(self) -> Iterator[Any]:
        """Raises the function's own exception in place of the library's report of it."""
        try:
            yield self.pointer
        except Error:
            if not self.failures:
                raise
        if self.failures:
            raise self.failures.pop()
