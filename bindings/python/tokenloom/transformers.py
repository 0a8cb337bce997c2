"""A guide, with its budget, as a logits processor of Hugging Face's transformers."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
import transformers

from ._arrays import Booleans
from ._errors import ArgumentError, InvalidError
from ._guide import Guide


class _Row:
    """Follows one row. Beams change rows and drafts are taken back, so it may have to go back."""

    def __init__(self, guide: Guide, max_tokens: int) -> None:
        self.state = guide.start(max_tokens)
        self.taken: list[int] = []

    def follow(self, output: list[int]) -> None:
        shared = min(len(self.taken), len(output))
        if self.taken[:shared] != output[:shared]:
            shared = next(i for i in range(shared) if self.taken[i] != output[i])
        self.state.roll_back(len(self.taken) - shared)
        del self.taken[shared:]
        for token in output[shared:]:
            if self.state.ended:  # the rest is padding
                return
            self.state.advance(token)
            self.taken.append(token)

    def mask(self) -> Booleans:
        guide = self.state.guide
        if self.state.ended:
            return np.isin(np.arange(len(guide.tokenizer)), guide.end_tokens)
        return self.state.mask()


class LogitsProcessor(transformers.LogitsProcessor):  # type: ignore[misc, unused-ignore]
    """Makes every row a whole, valid document within `max_new_tokens`.

    Use it as `model.generate(**inputs, **processor.arguments())`, for one call at a time.
    """

    def __init__(self, guide: Guide, max_new_tokens: int) -> None:
        guide.start(max_new_tokens)  # refuses a budget that no document fits
        if not guide.end_tokens:
            raise ArgumentError("the tokenizer has no end token; give the guide end_tokens")
        self.guide = guide
        self.max_new_tokens = max_new_tokens
        self._prompts: Any = None
        self._length = 0
        self._rows: list[_Row] = []

    def arguments(self) -> dict[str, Any]:
        """The keywords of `generate` that must agree with the guide, with a fresh processor."""
        fresh = LogitsProcessor(self.guide, self.max_new_tokens)
        return {
            "logits_processor": transformers.LogitsProcessorList([fresh]),
            "max_new_tokens": self.max_new_tokens,
            "eos_token_id": self.guide.end_tokens,
        }

    def _outputs(self, input_ids: Any) -> Any:
        prompts, length = self._prompts, input_ids.shape[1]
        goes_on = prompts is not None and length <= self._length + 1
        if not (goes_on and torch.equal(input_ids[:, : prompts.shape[1]], prompts)):
            self._prompts = input_ids.clone()
            self._rows = [_Row(self.guide, self.max_new_tokens) for _ in input_ids]
        self._length = length
        return input_ids[:, self._prompts.shape[1] :].tolist()

    def __call__(self, input_ids: Any, scores: Any) -> Any:
        masks = np.zeros(scores.shape, np.bool_)
        for index, output in enumerate(self._outputs(input_ids)):
            try:
                self._rows[index].follow(output)
            except InvalidError:
                # With fewer allowed tokens than beams, a search carries beams that cannot win.
                # Drafted tokens are scored past a refused one, too.
                continue
            mask = self._rows[index].mask()[: masks.shape[1]]
            masks[index, : len(mask)] = mask
        allowed = torch.from_numpy(masks).to(scores.device)
        scores = scores.masked_fill(~allowed, -torch.inf)
        # The guide outranks bans such as min_new_tokens, where they leave no way on.
        stuck = torch.isneginf(scores).all(dim=1, keepdim=True)
        return scores.masked_fill(stuck & allowed, 0)
