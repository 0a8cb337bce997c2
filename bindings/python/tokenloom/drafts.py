"""The parts of speculation, for a decode loop of one's own.

Row i of `target` holds the probabilities that follow the first i drafted tokens.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import address, floats, ids, to_list
from ._guide import GuideState
from ._native import call, fetch, ffi, library, natural
from ._sampler import Random


def _room(count: int) -> tuple[Any, Any]:
    return address(np.empty(natural(count, "count"), np.int32)), ffi.new("size_t *", count)


def from_lookup(
    tokens: ArrayLike, count: int, *, longest_match: int = 3, cycle: bool = False
) -> list[int]:
    """Up to `count` tokens that followed the end of `tokens` where it last occurred."""
    draft, length = _room(count)
    history = address(ids(tokens, "tokens"))
    longest = natural(longest_match, "longest_match")
    library.tl_draft_from_lookup(draft, length, history, len(history), longest, cycle)
    return to_list(draft, length[0])


def from_guide(state: GuideState, count: int) -> list[int]:
    """Up to `count` tokens of the text that the guide forces."""
    draft, length = _room(count)
    with state._lock:
        call(library.tl_draft_from_guide, draft, length, state._pointer)
    return to_list(draft, length[0])


def accept_exact(draft: ArrayLike, target: ArrayLike, random: Random) -> list[int]:
    """Draws from each row until a token differs from the draft; `target` has one row more."""
    tokens = address(ids(draft, "draft"))
    rows = floats(target, "target", len(tokens) + 1, None)
    out, length = _room(len(rows))
    arguments = tokens, len(tokens), address(rows), rows.shape[1], random._pointer
    with random._lock:
        call(library.tl_accept_exact, out, length, *arguments)
    return to_list(out, length[0])


def accept_rejection(
    draft: ArrayLike, target: ArrayLike, random: Random, proposal: ArrayLike | None = None
) -> list[int]:
    """The same by rejection sampling. Token i came from row i of `proposal`, or was certain."""
    tokens = address(ids(draft, "draft"))
    rows = floats(target, "target", len(tokens) + 1, None)
    width = rows.shape[1]
    source = ffi.NULL
    if proposal is not None:
        source = address(floats(proposal, "proposal", len(tokens), width))
    out, length = _room(len(rows))
    arguments = tokens, len(tokens), address(rows), source, width, random._pointer
    with random._lock:
        call(library.tl_accept_rejection, out, length, *arguments)
    return to_list(out, length[0])


def accept_typical(
    draft: ArrayLike, target: ArrayLike, epsilon: float = 0.09, delta: float = 0.3
) -> int:
    """Counts the leading tokens that are more probable than min(epsilon, delta * exp(-entropy))."""
    tokens = address(ids(draft, "draft"))
    rows = floats(target, "target", len(tokens), None)
    arguments = tokens, len(tokens), address(rows), rows.shape[1], epsilon, delta
    return int(fetch("size_t", library.tl_accept_typical, *arguments))
