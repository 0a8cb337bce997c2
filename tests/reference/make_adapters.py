"""Makes the adapters of tests/fixtures/adapters with PEFT, and the logits that PEFT computes.

NAME/ is an adapter for the model that cases.json names, and NAME.logits holds f32 rows for the
`positions` of that model's prompt (see make_models.py). ours-MODEL.logits is what PEFT computes
from an adapter that tests/decode/test_adapters.c writes, which must be built.
"""

import json
import shutil
import subprocess
import tempfile
import warnings
from pathlib import Path
from typing import Any

import torch
from library import BUILD
from peft import LoraConfig, PeftModel, get_peft_model
from transformers import AutoModelForCausalLM

FIXTURES = Path(__file__).resolve().parent.parent / "fixtures"
FOLDER = FIXTURES / "adapters"
POSITIONS = [0, 1, 17, 39]
ALL = {"target_modules": "all-linear", "r": 2, "lora_alpha": 3}
PATTERNS = {
    "target_modules": ["q_proj", "v_proj", "mlp.down_proj", "model.layers.0.mlp.up_proj"],
    "exclude_modules": ["layers.1.self_attn.v_proj"],
    "layers_to_transform": [1],
    "layers_pattern": "layers",
    "r": 3,
    "lora_alpha": 2.5,
    "use_rslora": True,
    "rank_pattern": {r"^model\.layers\.1\..*q_proj": 9, "q_proj": 1, "p_proj": 7},
    "alpha_pattern": {"down_proj": 1},
}
GPT2 = {"target_modules": ["c_attn", "c_proj", "c_fc", "lm_head"], "fan_in_fan_out": True}
REGEX = {"target_modules": r".*\.0\..*(k|o|gate)_proj|lm_head", "exclude_modules": r".*o_proj"}
VISION = {"target_modules": r".*language_model.*\.(q|v)_proj"}

# The model, PEFT's settings, and whether its copy of the embeddings is saved.
CASES: dict[str, tuple[str, dict[str, Any], bool]] = {
    "gpt2": ("gpt2", ALL | GPT2, False),
    "llama": ("llama", ALL | {"r": 5}, False),
    "llama-patterns": ("llama", PATTERNS, False),
    "llama-head": ("llama", ALL | REGEX, True),
    "qwen2": ("qwen2", ALL, False),
    "qwen3": ("qwen3", ALL, False),
    "mistral": ("mistral", ALL, False),
    "gemma2": ("gemma2", ALL | {"target_modules": ["o_proj", "down_proj", "lm_head"]}, False),
    "gemma3": ("gemma3", ALL, False),
    "gemma3-vision": ("gemma3-vision", ALL | VISION, False),
    "phi3": ("phi3", ALL, False),
    "bloom": ("bloom", ALL, False),
}


def load_base(name: str, dtype: Any = torch.float32) -> Any:
    folder = FIXTURES / "models" / name
    return AutoModelForCausalLM.from_pretrained(
        folder, torch_dtype=dtype, attn_implementation="eager"
    )


def prompt_of(name: str) -> list[int]:
    tokens = json.loads((FIXTURES / "models" / f"{name}.json").read_text())["prompt_tokens"]
    return list(tokens[: POSITIONS[-1] + 1])


def logits_of(model: Any, name: str) -> Any:
    logits = model.eval()(torch.tensor([prompt_of(name)])).logits[0, POSITIONS]
    # The multimodal class leaves out its language model's cap, which make_models.py applies.
    cap = model.config.text_config.final_logit_softcapping if "vision" in name else None
    return cap * torch.tanh(logits / cap) if cap else logits


def write_case(name: str, base: str, settings: dict[str, Any], with_embeddings: bool) -> None:
    torch.manual_seed(0)
    config = LoraConfig(task_type="CAUSAL_LM", **settings)
    model = get_peft_model(load_base(base, "auto"), config, autocast_adapter_dtype=False)
    for key, parameter in model.named_parameters():
        if "lora_B" in key:
            parameter.normal_(0, 0.15)
    folder = FOLDER / name
    model.save_pretrained(folder, save_embedding_layers=with_embeddings)
    (folder / "README.md").unlink()
    path = folder / "adapter_config.json"
    saved = json.loads(path.read_text()) | {"base_model_name_or_path": base}
    if isinstance(saved["target_modules"], list):
        saved["target_modules"].sort()
    path.write_text(json.dumps(saved) + "\n")
    logits = logits_of(PeftModel.from_pretrained(load_base(base), folder), base)
    logits.numpy().astype("<f4").tofile(FOLDER / f"{name}.logits")
    change = (logits - logits_of(load_base(base), base)).std()
    assert change > 0.1
    print(f"{name}: the adapter moves the logits by {change:.2f}")


def read_ours() -> None:
    warnings.filterwarnings("error", "(?i).*(missing adapter keys|unexpected keyword)")
    with tempfile.TemporaryDirectory() as parent:
        subprocess.run([BUILD / "tests" / "decode_adapters", "--write", parent], check=True)
        for folder in sorted(Path(parent).iterdir()):
            model = PeftModel.from_pretrained(load_base(folder.name), folder)
            logits = logits_of(model, folder.name).numpy()
            logits.astype("<f4").tofile(FOLDER / f"ours-{folder.name}.logits")


def main() -> None:
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    shutil.rmtree(FOLDER, ignore_errors=True)
    for name, case in CASES.items():
        write_case(name, *case)
    read_ours()
    listed = {"positions": POSITIONS, "models": {name: case[0] for name, case in CASES.items()}}
    (FOLDER / "cases.json").write_text(json.dumps(listed) + "\n")


if __name__ == "__main__":
    main()
