"""The rules of the cache policies and of Self-Extend, without a model.

Each keep function gives the ascending indices of the entries of one head that stay. Of entries
that score the same, the earlier stays.
"""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import Integers, address, floats
from ._errors import ArgumentError
from ._native import call, ffi, library, natural


def keep_sinks(count: int, sinks: int, recent: int) -> Integers:
    """The first `sinks` and the last `recent` of `count` entries."""
    room = natural(sinks, "sinks") + natural(recent, "recent")
    kept = np.empty(min(natural(count, "count"), room), np.int32)
    return kept[: library.tl_keep_sinks(address(kept), count, sinks, recent)]


def keep_h2o(attention: ArrayLike, budget: int, recent: int) -> Integers:
    """The last `recent`, and those with the most `attention`, summed over all queries so far."""
    scores = address(floats(attention, "attention", None))
    kept = np.empty(len(scores), np.int32)
    settings = natural(budget, "budget"), natural(recent, "recent")
    return kept[: library.tl_keep_h2o(address(kept), scores, len(scores), *settings)]


def keep_snapkv(
    attention: ArrayLike,
    budget: int,
    window: int,
    *,
    pooling: Literal["average", "max"] = "average",
    kernel: int = 5,
) -> Integers:
    """The last `window`, and those with the most attention from it, pooled over `kernel`."""
    if pooling not in ("average", "max"):
        raise ArgumentError(f"pooling: expected average or max; got {pooling!r}")
    scores = address(floats(attention, "attention", None))
    kept = np.empty(len(scores), np.int32)
    mode = getattr(library, f"TL_POOLING_{pooling.upper()}")
    settings = natural(budget, "budget"), natural(window, "window"), mode, natural(kernel, "kernel")
    count = ffi.new("size_t *")
    call(library.tl_keep_snapkv, address(kept), count, scores, len(scores), *settings)
    return kept[: count[0]]


def pyramid_budgets(layer_count: int, total: int, least: int) -> list[int]:
    """Each layer's share of `total` entries under PyramidKV, falling evenly to `least`."""
    settings = layer_count, natural(total, "total", 53), natural(least, "least")
    layers = range(natural(layer_count, "layer_count"))
    return [library.tl_pyramid_budget(layer, *settings) for layer in layers]


def self_extend_distance(query: int, key: int, group: int, window: int) -> int:
    """The distance at which the query at one position sees the key at an earlier one."""
    if natural(key, "key") > natural(query, "query"):
        raise ArgumentError(f"key: position {key} comes after the query's, {query}")
    settings = natural(group, "group"), natural(window, "window")
    return int(library.tl_self_extend_distance(query, key, *settings))
