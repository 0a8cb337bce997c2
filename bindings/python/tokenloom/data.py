"""Training data from token ids: four corruptions and packing, each with its exact inverse."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, Literal

from numpy.typing import ArrayLike

from ._arrays import address, ids, to_list
from ._errors import ArgumentError
from ._native import call, create, ffi, library, natural, sized, take
from ._sampler import Random
from ._tokenizer import Tokenizer

Objective = Literal["mlm", "span", "ul2", "fim"]
Denoiser = tuple[Literal["R", "S", "X"], float, float, float]

_SETTINGS = {
    "mlm": {"rate", "mask_token", "vocabulary_size", "protected_tokens"},
    "span": {"rate", "mean_span", "sentinel_token", "sentinel_count"},
    "ul2": {"sentinel_token", "sentinel_count", "mode_token", "denoisers"},
    "fim": {"rate", "prefix_token", "suffix_token", "middle_token", "spm_rate"},
}


@dataclass(frozen=True)
class Example:
    """MLM's labels stand beside the inputs, span's and UL2's are a target, and FIM has none."""

    input_ids: list[int]
    labels: list[int]


def _denoiser(mode: str, *numbers: float) -> tuple[float, ...]:
    if mode not in ("R", "S", "X") or len(numbers) != 3:
        raise ArgumentError("denoisers: expected a mode (R, S or X), mean span, rate and weight")
    return getattr(library, f"TL_UL2_{mode}"), *numbers


class Corrupter:
    """An objective of `tokenloom data`. Threads may share it.

    Tokens and counts that are left out come from `tokenizer`, and rates from the objective's paper.
    A denoiser is a mode, a mean span, a rate and a weight.
    """

    def __init__(
        self,
        objective: Objective,
        tokenizer: Tokenizer | None = None,
        *,
        rate: float | None = None,
        mask_token: int | None = None,
        vocabulary_size: int | None = None,
        protected_tokens: ArrayLike | None = None,
        mean_span: float | None = None,
        sentinel_token: int | None = None,
        sentinel_count: int | None = None,
        mode_token: int | None = None,
        denoisers: Iterable[Denoiser] | None = None,
        prefix_token: int | None = None,
        suffix_token: int | None = None,
        middle_token: int | None = None,
        spm_rate: float | None = None,
    ) -> None:
        given = {name: value for name, value in locals().items() if value is not None}
        if objective not in _SETTINGS:
            raise ArgumentError(f"objective: expected mlm, span, ul2 or fim; got {objective!r}")
        kind = getattr(library, f"TL_OBJECTIVE_{objective.upper()}")
        settings = sized("tl_corruption")
        call(library.tl_corruption_defaults, settings, kind)
        for name in sorted(given.keys() - {"self", "objective", "tokenizer"}):
            if name not in _SETTINGS[objective]:
                raise ArgumentError(f"{name} is not a setting of {objective}")
            if name.endswith(("_token", "_size", "_count")):
                setattr(settings, name, natural(given[name], name))
            elif name.endswith(("rate", "span")):
                setattr(settings, name, given[name])
        protected = address(ids(given.get("protected_tokens", ()), "protected_tokens"))
        settings.protected_tokens, settings.protected_count = protected, len(protected)
        mixture = ffi.new("tl_denoiser[]", [_denoiser(*each) for each in denoisers or ()])
        settings.denoisers, settings.denoiser_count = mixture, len(mixture)
        vocabulary = ffi.NULL if tokenizer is None else tokenizer._pointer
        self._pointer = create("tl_corrupter", library.tl_corrupter_new, settings, vocabulary)

    def corrupt(self, tokens: ArrayLike, random: Random) -> Example:
        document = address(ids(tokens, "tokens"))
        out = ffi.new("tl_corrupted *")
        with random._lock:
            call(library.tl_corrupt, out, self._pointer, document, len(document), random._pointer)
        return Example(take(out.inputs, out.input_count), take(out.labels, out.label_count))

    def restore(self, example: Example) -> list[int]:
        """The document that `example` was made from; FormatError names what is malformed."""
        inputs = address(ids(example.input_ids, "input_ids"))
        labels = address(ids(example.labels, "labels"))
        given = ffi.new("tl_corrupted *", [inputs, len(inputs), labels, len(labels)])
        tokens, count = ffi.new("tl_token **"), ffi.new("size_t *")
        call(library.tl_corruption_restore, tokens, count, ffi.NULL, self._pointer, given)
        return list(take(tokens[0], count[0]))


@dataclass(frozen=True)
class Block:
    input_ids: list[int]
    position_ids: list[int]  # from 0 in each document, and in each piece of one that was cut
    documents: list[int]  # for each token, the index of its document among all, as in tl_packed

    @property
    def document_ids(self) -> list[int]:
        """For each token, its document's number within the block, as `tokenloom data pack` has."""
        return [count - 1 for count in accumulate(int(at == 0) for at in self.position_ids)]


def _cut(values: list[int], ends: Iterable[int]) -> list[list[int]]:
    return [values[start:end] for start, end in pairwise([0, *ends])]


def pack(documents: Iterable[ArrayLike], block_size: int) -> list[Block]:
    """Fills blocks by first-fit decreasing, without padding. A longer document is cut."""
    arrays = [ids(document, "documents").tolist() for document in documents]
    tokens = [token for array in arrays for token in array]
    packed = ffi.new("tl_packed *")
    lengths = [len(array) for array in arrays]
    call(library.tl_pack, packed, tokens, lengths, len(arrays), natural(block_size, "block_size"))
    try:
        ends = to_list(packed.block_ends, packed.block_count)
        columns = packed.tokens, packed.positions, packed.documents
        return list(map(Block, *(_cut(to_list(each, len(tokens)), ends) for each in columns)))
    finally:
        library.tl_packed_free(packed)


def unpack(blocks: Iterable[Block], block_size: int, document_count: int) -> list[list[int]]:
    """The documents that `blocks` were packed from; FormatError names a malformed block."""
    rows = list(blocks)
    if any(not len(row.input_ids) == len(row.position_ids) == len(row.documents) for row in rows):
        raise ArgumentError("blocks: the three lists of a block must be equally long")

    def joined(kind: str, name: str) -> Any:
        values = [natural(value, name) for row in rows for value in getattr(row, name)]
        return ffi.new(f"{kind}[]", values)

    fields = {
        "block_size": natural(block_size, "block_size"),
        "block_count": len(rows),
        "document_count": natural(document_count, "document_count"),
        "block_ends": ffi.new("size_t[]", list(accumulate(len(row.input_ids) for row in rows))),
        "tokens": joined("tl_token", "input_ids"),
        "documents": joined("size_t", "documents"),
        "positions": joined("size_t", "position_ids"),
    }
    tokens, lengths = ffi.new("tl_token **"), ffi.new("size_t **")
    call(library.tl_unpack, tokens, lengths, ffi.new("tl_packed *", fields))
    sizes = take(lengths[0], document_count)
    return _cut(take(tokens[0], sum(sizes)), accumulate(sizes))
