"""Writes tests/fixtures/medusa.json: two Medusa heads on the tiny qwen2, by PyTorch."""

import json
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"
HEADS = 2
STRIDE = 29  # between the gradients that are kept
SHORTLIST = list(range(65, 105))
# Each is a text and the length of its prompt. The prompts start alike, and 200 is not listed.
DOCUMENTS = [([10, 11, 12, 70, 71, 200, 72, 70, 99, 65], 3), ([10, 11, 13, 104, 80, 81, 82], 3)]


def standardised(rows: torch.Tensor) -> torch.Tensor:
    variance = rows.var(0, correction=0) + 1e-4 * rows.square().mean()
    return (rows - rows.mean(0)) / (variance * rows.shape[1]).sqrt()


def main() -> None:
    model = AutoModelForCausalLM.from_pretrained(FIXTURES / "models" / "qwen2")
    model.requires_grad_(False)
    places = [(text, t) for text, prompt in DOCUMENTS for t in range(prompt - 1, len(text) - 1)]
    finals = [model.model(torch.tensor([text])).last_hidden_state[0, t] for text, t in places]
    states = torch.stack(finals).double().round(decimals=3)
    width = states.shape[1]
    values = (torch.arange(HEADS * width * (width + 1), dtype=torch.double) ** 2 % 101 - 50) / 25
    values.requires_grad_()
    weight, bias = values.split([HEADS * width * width, HEADS * width])
    moved = standardised(states) @ weight.view(-1, width).T + bias
    output = standardised(model.lm_head.weight[SHORTLIST].double())
    logprobs = (moved.view(-1, HEADS, width) @ output.T).log_softmax(-1)
    losses = [
        -logprobs[row, k, SHORTLIST.index(text[t + 2 + k])]
        for row, (text, t) in enumerate(places)
        for k in range(HEADS)
        if t + 2 + k < len(text) and text[t + 2 + k] in SHORTLIST
    ]
    loss = torch.stack(losses).mean()
    (gradients,) = torch.autograd.grad(loss, values)
    content = {
        "states": states.flatten().tolist(),
        "loss": loss.item(),
        "gradients": [float(f"{value:.7g}") for value in gradients[::STRIDE].tolist()],
        "first_logprobs": logprobs[0].flatten().round(decimals=4).tolist(),
    }
    (FIXTURES / "medusa.json").write_text(json.dumps(content) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
