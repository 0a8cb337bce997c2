"""NumPy arrays to and from the library, which trusts the lengths that it is given."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import ArgumentError
from ._native import ffi

Floats: TypeAlias = NDArray[np.float32]
Integers: TypeAlias = NDArray[np.int32]
Booleans: TypeAlias = NDArray[np.bool_]

C_TYPES = {"f": "float[]", "i": "int32_t[]", "I": "uint32_t[]", "?": "bool[]"}


def floats(values: ArrayLike, name: str, *shape: int | None) -> Floats:
    """`values` as contiguous f32 of this shape, in which None is any length."""
    array = np.require(values, np.float32, ["C", "A"])
    if array.ndim != len(shape) or any(
        wanted not in (None, actual) for wanted, actual in zip(shape, array.shape, strict=True)
    ):
        expected = ", ".join("any" if length is None else str(length) for length in shape)
        raise ArgumentError(f"{name}: expected the shape [{expected}]; got {list(array.shape)}")
    return array


def ids(values: ArrayLike, name: str) -> Integers:
    """A copy of token ids, none of which is rounded or wrapped on the way."""
    try:
        array = np.asarray(values)
    except ValueError:
        array = np.asarray(None)
    if array.ndim != 1 or (array.size > 0 and array.dtype.kind not in "iu"):
        raise ArgumentError(f"{name}: expected a list of token ids")
    narrow = array.astype(np.int32)
    if (narrow != array).any():
        raise ArgumentError(f"{name}: {array[narrow != array][0]} is not a token id")
    return narrow


def address(array: NDArray[Any]) -> Any:
    """Points into `array`, and keeps it alive."""
    return ffi.from_buffer(C_TYPES[array.dtype.char], array)


def view(pointer: Any, length: int) -> Floats:
    """The library's own floats, which must not be kept."""
    return np.frombuffer(ffi.buffer(pointer, 4 * length), np.float32)


def to_list(pointer: Any, length: int) -> list[int]:
    return list(ffi.unpack(pointer, length)) if length else []
