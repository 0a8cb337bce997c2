"""Log-probabilities, the contrast methods and beam search, on logits from anywhere.

With a `plausibility` above 0, a token gets minus infinity if it is less than that many times as
probable as the best. `rules` picks a side where the code of transformers departs from a paper.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import Floats, address, floats, ids, to_list, view
from ._errors import ArgumentError
from ._native import Callback, call, create, ffi, library, natural, sized

Rules = Literal["paper", "transformers"]


def _rules(rules: str) -> int:
    if rules not in ("paper", "transformers"):
        raise ArgumentError(f"rules: expected paper or transformers; got {rules!r}")
    return int(getattr(library, f"TL_RULES_{rules.upper()}"))


def logprobs(logits: ArrayLike, token: int, top: int = 0) -> tuple[float, list[tuple[int, float]]]:
    """The log-probability of `token`, and the best `top` tokens with theirs."""
    row = floats(logits, "logits", None)
    count = ffi.new("size_t *", min(natural(top, "top"), len(row)))
    chosen, best = ffi.new("float *"), ffi.new("tl_logprob[]", count[0])
    score = library.tl_sample_logprobs
    call(score, chosen, best, count, address(row), len(row), natural(token, "token"))
    return chosen[0], [(best[i].token, best[i].logprob) for i in range(count[0])]


def _contrast(function: Any, row: Floats, other: Floats, *settings: object) -> Floats:
    out = np.empty_like(row)
    call(function, address(out), address(row), address(other), *other.shape, *settings)
    return out


def guidance(logits: ArrayLike, negative: ArrayLike, scale: float = 1.5) -> Floats:
    """Classifier-free guidance: u + scale * (c - u), on log-probabilities."""
    row = floats(logits, "logits", None)
    other = floats(negative, "negative", len(row))
    return _contrast(library.tl_contrast_guidance, row, other, scale)


def contrastive_decoding(
    expert: ArrayLike, amateur: ArrayLike, weight: float = 0.5, plausibility: float = 0.1
) -> Floats:
    """(1 + weight) ln expert - weight ln amateur."""
    row = floats(expert, "expert", None)
    other = floats(amateur, "amateur", len(row))
    return _contrast(library.tl_contrast_amateur, row, other, weight, plausibility)


def dola(
    last: ArrayLike, early: ArrayLike, plausibility: float = 0.1, rules: Rules = "paper"
) -> Floats:
    """ln last - ln early, for the row of `early` [layers, vocabulary] that differs most."""
    row = floats(last, "last", None)
    layers = floats(early, "early", None, len(row))
    return _contrast(library.tl_contrast_layers, row, layers, plausibility, _rules(rules))


def contrastive_score(
    probability: float, state: ArrayLike, context: ArrayLike, alpha: float = 0.6
) -> float:
    """(1 - alpha) * probability - alpha * the largest cosine of `state` and a row of `context`."""
    candidate = floats(state, "state", None)
    earlier = floats(context, "context", None, len(candidate))
    score = library.tl_contrastive_score
    return float(score(probability, address(candidate), address(earlier), *earlier.shape, alpha))


@dataclass(frozen=True)
class Beam:
    tokens: list[int]  # the new ones, with the end token if there is one
    score: float


def beam_search(
    logits_after: Callable[[list[int]], ArrayLike],
    prompt: ArrayLike,
    *,
    vocabulary_size: int,
    max_tokens: int,
    num_beams: int = 4,
    num_beam_groups: int = 1,
    diversity_penalty: float = 1,
    length_penalty: float = 1,
    length_penalty_form: Literal["plain", "gnmt"] = "plain",
    end_tokens: ArrayLike = (),
    rules: Rules = "paper",
) -> list[Beam]:
    """The best beams, best first. `logits_after` is given the prompt with a beam after it."""
    if length_penalty_form not in ("plain", "gnmt"):
        raise ArgumentError("length_penalty_form: expected plain or gnmt")
    width = natural(vocabulary_size, "vocabulary_size")
    start, ends = address(ids(prompt, "prompt")), address(ids(end_tokens, "end_tokens"))
    settings = sized(
        "tl_beam_options",
        num_beams=natural(num_beams, "num_beams"),
        num_beam_groups=natural(num_beam_groups, "num_beam_groups"),
        max_tokens=natural(max_tokens, "max_tokens"),
        diversity_penalty=diversity_penalty if num_beam_groups > 1 else 0,
        length_penalty=length_penalty,
        gnmt=length_penalty_form == "gnmt",
        rules=_rules(rules),
        end_tokens=ends,
        end_token_count=len(ends),
    )

    def fill(tokens: Any, count: int, out: Any) -> None:
        view(out, width)[:] = floats(logits_after(to_list(tokens, count)), "logits_after", width)

    count = ffi.new("size_t *")
    with Callback("tl_logits_callback *", fill).raising() as callback:
        arguments = count, start, len(start), callback, ffi.NULL, width, settings
        beams = create("tl_beam", library.tl_beam_search, *arguments, free=library.tl_free)
    return [Beam(to_list(beams[i].tokens, beams[i].count), beams[i].score) for i in range(count[0])]
