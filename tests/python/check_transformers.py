"""Guides inside transformers' generate. `make test-python` runs this."""

import json

import pytest
import torch
import transformers

import tokenloom
from tokenloom.transformers import LogitsProcessor

SCHEMA = {
    "type": "object",
    "properties": {"a": {"type": "string"}, "b": {"type": "array", "items": {"type": "integer"}}},
    "required": ["a", "b"],
    "additionalProperties": False,
}


@pytest.fixture(scope="module")
def peer(folder):
    torch.set_num_threads(1)
    return transformers.AutoModelForCausalLM.from_pretrained(folder, torch_dtype=torch.float32)


@pytest.fixture(scope="module")
def guide(folder):
    return tokenloom.Guide(tokenloom.Tokenizer(folder), schema=SCHEMA)


def answers(peer, guide, prompts, **arguments):
    ids = torch.tensor(prompts)
    rows = peer.generate(ids, attention_mask=torch.ones_like(ids), pad_token_id=5, **arguments)
    outputs = [[*row, 0] for row in rows[:, ids.shape[1] :].tolist()]
    return [guide.tokenizer.decode(output[: output.index(0)]) for output in outputs]


@pytest.mark.parametrize("budget", [20, 40])
def test_greedy_choice_gives_our_own_answer(peer, guide, model, budget):
    prompts = [[11, 12, 13], [200, 100, 50]]
    ours = model.batch(prompts, schema=SCHEMA, max_tokens=budget)
    assert any(result.budget_steered for result in ours)
    arguments = LogitsProcessor(guide, budget).arguments()
    assert answers(peer, guide, prompts, **arguments) == [result.text for result in ours]


@pytest.mark.parametrize(
    "method",
    [
        {"do_sample": True, "temperature": 2.0, "num_return_sequences": 6},
        {"num_beams": 5, "num_return_sequences": 5},
        {"prompt_lookup_num_tokens": 3},
        {"min_new_tokens": 24, "no_repeat_ngram_size": 1},
    ],
)
def test_every_method_ends_in_a_whole_document(peer, guide, method):
    torch.manual_seed(0)
    processor = LogitsProcessor(guide, 24)
    arguments = processor.arguments() | {"logits_processor": [processor]}
    for prompt in ('{"a": "x", "c": 1}', '{"a": "x", "c": 1}', "Another"):
        for text in answers(peer, guide, [guide.tokenizer.encode(prompt)], **arguments, **method):
            assert list(json.loads(text)) == ["a", "b"]


def test_a_budget_that_no_document_fits_is_refused(guide):
    with pytest.raises(tokenloom.LimitError):
        LogitsProcessor(guide, 3)
