"""Detecting the watermark. To mark, give `watermark_key` to a request or to a Sampler."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from . import _options
from ._arrays import Booleans, address, ids
from ._native import call, ffi, library, natural, sized


@dataclass(frozen=True)
class Detection:
    """What `tokenloom detect --json` prints, and for each token whether it is green."""

    watermarked: bool
    z: float
    p_value: float
    green: int
    scored: int
    is_green: Booleans = field(repr=False, compare=False)


def detect(
    tokens: ArrayLike,
    vocabulary_size: int,
    *,
    watermark_key: int | str | None = None,
    watermark_gamma: float | None = None,
    z_threshold: float = 4,
    count_repeats: bool = False,
) -> Detection:
    """Tests token ids. The key, the gamma and `vocabulary_size` must be those that marked."""
    given = {"watermark_key": watermark_key, "watermark_gamma": watermark_gamma}
    watermark = sized("tl_watermark")
    options = _options.make(given, given, "detect")
    call(library.tl_watermark_from_options, watermark, ffi.NULL, options)
    text = address(ids(tokens, "tokens"))
    score, green = ffi.new("tl_watermark_score *"), np.zeros(len(text), np.bool_)
    flags = library.TL_WATERMARK_COUNT_REPEATS if count_repeats else 0
    arguments = watermark, natural(vocabulary_size, "vocabulary_size"), text, len(text), flags
    call(library.tl_watermark_detect, score, address(green), *arguments)
    marked = score.z > z_threshold
    return Detection(marked, score.z, score.p_value, score.green, score.scored, green)
