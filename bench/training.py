"""Times LoRA training in tokenloom and in PyTorch with PEFT, in turn, on the same tokens.

Both train an f32 model with AdamW and clipping, 512 tokens a step, with no padding. PyTorch's first
step is not timed; ours is. Each runs in a process of its own, whose peak memory is printed.
"""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COMMAND = Path(__file__).resolve().parents[1] / "build" / "tokenloom"
STEP_TOKENS = 512
RANK = 16
WORDS = [
    " the",
    " of",
    " and",
    " to",
    " in",
    " is",
    " for",
    " on",
    " with",
    " that",
]  # a token each
# The tokens of an example and of its prompt, and the layers that are adapted.
WORKLOADS = {
    "answers": (128, 96, "q_proj,k_proj,v_proj,o_proj"),
    "text": (512, 0, "q_proj,k_proj,v_proj,o_proj"),
    "text-all-linear": (512, 0, "all-linear"),
}


def write_examples(path: Path, length: int, prompt: int, steps: int) -> None:
    draw = random.Random(0)
    with path.open("w") as file:
        for _ in range(steps * STEP_TOKENS // length):
            words = draw.choices(WORDS, k=length)
            line = {"prompt": "".join(words[:prompt]), "completion": "".join(words[prompt:])}
            print(json.dumps(line), file=file)


def train_with_peft(model_name: str, data: str, targets: str, threads: str) -> None:
    import torch
    from peft import LoraConfig, get_peft_model
    from transformers import AutoModelForCausalLM, AutoTokenizer

    torch.set_num_threads(int(threads))
    tokenizer = AutoTokenizer.from_pretrained(model_name)
    base = AutoModelForCausalLM.from_pretrained(model_name, torch_dtype=torch.float32)
    modules = targets if targets == "all-linear" else targets.split(",")
    model = get_peft_model(base, LoraConfig(r=RANK, lora_alpha=2 * RANK, target_modules=modules))
    values = [values for values in model.train().parameters() if values.requires_grad]
    optimizer = torch.optim.AdamW(values, lr=5e-4, weight_decay=0, fused=True)
    lines = [json.loads(line) for line in Path(data).read_text().splitlines()]
    ids = torch.tensor([tokenizer.encode(line["prompt"] + line["completion"]) for line in lines])
    labels = ids.clone()
    labels[:, : len(tokenizer.encode(lines[0]["prompt"]))] = -100
    rows = STEP_TOKENS // ids.shape[1]
    ends = []
    for tokens, wanted in zip(ids.split(rows), labels.split(rows), strict=True):
        model(input_ids=tokens, labels=wanted, use_cache=False).loss.backward()
        torch.nn.utils.clip_grad_norm_(values, 1)
        optimizer.step()
        optimizer.zero_grad()
        ends.append(time.perf_counter())
    print(f"{(len(ends) - 1) * STEP_TOKENS / (ends[-1] - ends[0]):.1f} a second")


def measure(line: list[str]) -> tuple[float, float]:
    """Tokens a second, and peak resident MB."""
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        assert process.stdout
        output = process.stdout.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
    found = re.search(r"([\d.]+) a second", output)
    if status != 0 or not found:
        sys.exit(output)
    return float(found[1]), usage.ru_maxrss * 1024 / 1e6


def compare(name: str, given: argparse.Namespace, folder: Path) -> None:
    length, prompt, targets = WORKLOADS[name]
    data = folder / "data.jsonl"
    write_examples(data, length, prompt, given.steps)
    train = [str(COMMAND), "train", "lora", given.model, str(data), "-o", str(folder / name)]
    train += ["--weights", given.weights, "--threads", given.threads, "--target-modules", targets]
    train += ["--rank", str(RANK), "--epochs", "1", "--eval-ratio", "0"]
    ours = measure([*train, "--block-size", str(STEP_TOKENS)])
    peer = [sys.executable, __file__, "--peer", given.model, str(data), targets, given.threads]
    theirs = measure(peer)
    print(
        f"{name}: {ours[0]:.0f} tokens/s in {ours[1]:.0f} MB; PyTorch {theirs[0]:.0f} in "
        f"{theirs[1]:.0f} MB; ratio {ours[0] / theirs[0]:.2f}",
        flush=True,
    )


def main() -> None:
    if sys.argv[1:2] == ["--peer"]:
        train_with_peft(*sys.argv[2:])
        return
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--workload", action="append", choices=list(WORKLOADS))
    parser.add_argument("--weights", default="f32", help="ours only")
    parser.add_argument("--threads", default=str(len(os.sched_getaffinity(0))))
    parser.add_argument("--steps", type=int, default=6)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in given.workload or WORKLOADS:
            compare(name, given, Path(folder))


if __name__ == "__main__":
    main()
