"""Compares the built library and command with transformers in f32, on real models.

Float weights must give logits within 1e-3 and the same 64 greedy tokens. A quantised file is
further from its source by its own rounding, so its figures are only reported.
"""

import argparse
import ctypes
import json
import subprocess
import sys
from typing import Any

import gguf
import torch
from library import BUILD, Library
from transformers import AutoModelForCausalLM, AutoTokenizer

MODELS = ["distilbert/distilgpt2", "openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"]
TOLERANCE = 1e-3
NEW_TOKENS = 64
PROMPTS = [
    "The capital of France is",
    "def fibonacci(n):\n    if n < 2:\n        return n\n",
    "A loom holds one set of threads tight, so that a second set can be passed between them. The "
    "oldest looms hung their threads from a beam and weighted them with stones. Later ones lay "
    "flat, and a pedal lifted every other thread at once. Punched cards came to choose which "
    "threads would rise, so that a picture of 24,000 rows could be woven twice and come out the "
    "same. People who built the first computers knew those cards well, and",
]


def our_logits(name: str, texts: list[list[int]]) -> Any:
    """The logits at every position of every text, as [positions, vocabulary]."""
    parts = []
    with Library() as library:
        options = library.make("options", "new")
        library.call("tl_options_set", options, b"kv_type", b"f32")
        model = library.make("model", "load", name.encode(), options)
        engine = library.make("engine", "new", model, options)
        for tokens in texts:
            logits = torch.empty(len(tokens), library.functions.tl_model_vocabulary_size(model))
            sequence = library.make("sequence", "new", engine)
            ids = (ctypes.c_int32 * len(tokens))(*tokens)
            count = ctypes.c_size_t(len(tokens))
            rows = ctypes.c_void_p(logits.data_ptr())
            library.call("tl_sequence_append", sequence, ids, count, rows, count)
            parts.append(logits)
    return torch.cat(parts)


def our_greedy_tokens(name: str, prompt: str) -> Any:
    command = [str(BUILD / "tokenloom"), "run", name, prompt, "--raw", "--report", "--kv-type=f32"]
    command += ["--temperature=0", "--repetition-penalty=1", "--ignore-eos"]
    command += [f"--max-tokens={NEW_TOKENS}"]
    return json.loads(subprocess.check_output(command, stdin=subprocess.DEVNULL))["tokens"]


def with_greedy_tokens(model: Any, prompt: list[int]) -> list[int]:
    tokens, fresh, cache = list(prompt), prompt, None
    for _ in range(NEW_TOKENS):
        output = model(torch.tensor([fresh]), past_key_values=cache, use_cache=True)
        fresh, cache = [int(output.logits[0, -1].argmax())], output.past_key_values
        tokens += fresh
    return tokens


def is_quantised(name: str) -> bool:
    return name.endswith(".gguf") and any(
        gguf.GGML_QUANT_SIZES[tensor.tensor_type][0] > 1 for tensor in gguf.GGUFReader(name).tensors
    )


def compare(name: str, texts: list[list[int]], expected: Any) -> bool:
    logits = our_logits(name, texts)
    differences = (logits - expected).abs().amax(-1)
    difference = float(differences.max())
    ours, theirs = logits.double().log_softmax(-1), expected.double().log_softmax(-1)
    divergence = float((theirs.exp() * (theirs - ours)).sum(-1).mean())
    agreement = float((logits.argmax(-1) == expected.argmax(-1)).double().mean())
    print(
        f"{name}: over {len(logits)} positions, largest difference {difference:.2g}, "
        f"mean KL {divergence:.2g}, same top token {agreement:.1%}"
    )
    if is_quantised(name):
        return True
    same = sum(
        our_greedy_tokens(name, prompt) == tokens[-NEW_TOKENS:]
        for prompt, tokens in zip(PROMPTS, texts, strict=True)
    )
    passed = difference <= TOLERANCE and same == len(PROMPTS)
    verdict = "passed" if passed else "FAILED"
    print(f"{name}: {int((differences > TOLERANCE).sum())} positions are past {TOLERANCE}")
    print(
        f"{name}: same {NEW_TOKENS} greedy tokens for {same} of {len(PROMPTS)} prompts; {verdict}"
    )
    return passed


def their_logits(model: Any, texts: list[list[int]]) -> Any:
    return torch.cat([model(torch.tensor([tokens])).logits[0] for tokens in texts])


def load(source: str, attention: str) -> Any:
    settings = {"torch_dtype": torch.float32, "attn_implementation": attention}
    return AutoModelForCausalLM.from_pretrained(source, **settings).eval()


def check(source: str, names: list[str]) -> list[bool]:
    tokenizer = AutoTokenizer.from_pretrained(source)
    model = load(source, "sdpa")
    texts = [with_greedy_tokens(model, tokenizer.encode(prompt)) for prompt in PROMPTS]
    expected = their_logits(model, texts)
    noise = float((their_logits(load(source, "eager"), texts) - expected).abs().max())
    print(f"{source}: transformers' own two attention paths differ by up to {noise:.2g}")
    return [compare(name, texts, expected) for name in names]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=MODELS, help="hub names or folders")
    parser.add_argument("--gguf", nargs="+", help="check these files, made from the one model")
    arguments = parser.parse_args()
    if arguments.gguf and len(arguments.models) != 1:
        parser.error("name the one model that the GGUF files were made from, before --gguf")
    torch.set_grad_enabled(False)
    results = [check(source, arguments.gguf or [source]) for source in arguments.models]
    return 0 if all(map(all, results)) else 1


if __name__ == "__main__":
    sys.exit(main())
