"""Times `tokenloom bench` with and without a rank-8 adapter that PEFT makes, in alternating runs.

Prints the best speed with the adapter as a share of the best without it.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM

TOKENLOOM = Path(__file__).resolve().parent.parent / "build" / "tokenloom"
TARGETS: dict[str, list[str] | str] = {
    "attention": ["q_proj", "k_proj", "v_proj", "o_proj"],
    "all-linear": "all-linear",
}


def write_adapter(model: str, targets: list[str] | str, folder: Path) -> None:
    torch.manual_seed(0)
    config = LoraConfig(r=8, target_modules=targets, init_lora_weights=False, lora_alpha=1)
    get_peft_model(AutoModelForCausalLM.from_pretrained(model), config).save_pretrained(folder)


def speeds(model: str, flags: list[str]) -> tuple[float, float]:
    command = [str(TOKENLOOM), "bench", model, "--json", "--repeat=1", *flags]
    result = json.loads(subprocess.check_output(command))
    return result["prompt_tps"], result["decode_tps"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--rounds", type=int, default=5)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as parent:
        flags: dict[str, list[str]] = {"none": []}
        for name, targets in TARGETS.items():
            write_adapter(given.model, targets, Path(parent) / name)
            flags[name] = [f"--lora={parent}/{name}"]
        for weights in ("bf16", "q8_0"):
            best = dict.fromkeys(flags, (0.0, 0.0))
            for name in list(flags) * given.rounds:
                prompt, decode = speeds(given.model, [f"--weights={weights}", *flags[name]])
                best[name] = (max(best[name][0], prompt), max(best[name][1], decode))
            for name, (prompt, decode) in best.items():
                print(
                    f"{weights} {name:<10} prompt {prompt:6.0f}/s ({prompt / best['none'][0]:.2f})"
                    f"  decode {decode:5.1f}/s ({decode / best['none'][1]:.2f})"
                )


if __name__ == "__main__":
    main()
