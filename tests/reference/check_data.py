"""Loads each output of `tokenloom data` with datasets, and takes a tiny model's loss on it.

A packed block must also give, under transformers, the logits of its documents run one by one.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import datasets
import torch
import transformers

ROOT = Path(__file__).resolve().parents[2]
BERT = "google-bert/bert-base-uncased"
T5 = "google-t5/t5-small"
GPT2 = "openai-community/gpt2"
FIM = ["--prefix-token", "50257", "--suffix-token", "50258", "--middle-token", "50259"]


def prepare(folder: Path, objective: str, vocabulary: str, *flags: str) -> Any:
    paragraphs = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8").split("\n\n")
    lines = "".join(json.dumps({"text": text}) + "\n" for text in paragraphs)
    path = folder / f"{objective}.jsonl"
    with path.open("w", encoding="utf-8") as out:
        line = [str(ROOT / "build" / "tokenloom"), "data", objective, vocabulary, *flags]
        subprocess.run(line, input=lines, stdout=out, encoding="utf-8", check=True)
    rows = datasets.load_dataset("json", data_files=str(path), split="train", cache_dir=str(folder))
    print(f"{objective}: {rows.num_rows} rows of {', '.join(rows.column_names)}")
    return rows.with_format("torch")


def check_loss(model: Any, rows: Any) -> None:
    longest = max(rows, key=lambda it: len(it["input_ids"]))
    row = {name: column[None] for name, column in longest.items()}
    if not torch.isfinite(model(**{"labels": row["input_ids"]} | row).loss):
        sys.exit("the loss is not finite")


def check_packing(model: Any, rows: Any) -> None:
    row = max(rows, key=lambda it: int(it["document_ids"][-1]))
    ids, documents = row["input_ids"], row["document_ids"]
    sees = (documents[:, None] == documents[None, :]).tril()
    mask = torch.where(sees, 0.0, -torch.inf)[None, None]
    packed = model(ids[None], position_ids=row["position_ids"][None], attention_mask=mask).logits
    alone = [model(ids[documents == it][None]).logits for it in documents.unique()]
    difference = float((packed - torch.cat(alone, 1)).abs().max())
    print(f"{len(alone)} packed documents differ from single ones by {difference:.1e}")
    if len(alone) < 2 or difference > 1e-5:
        sys.exit("attention leaves a document")


def main() -> None:
    torch.set_grad_enabled(False)
    datasets.disable_progress_bars()
    small = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    bert = transformers.BertForMaskedLM(transformers.BertConfig(**small))
    t5 = transformers.T5ForConditionalGeneration(
        transformers.T5Config(d_model=32, num_layers=1, decoder_start_token_id=0)
    )
    llama = transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=50260, **small))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        check_loss(bert, prepare(folder, "mlm", BERT))
        check_loss(t5, prepare(folder, "span", T5))
        check_loss(t5, prepare(folder, "ul2", T5, "--mode-token", "32100"))
        check_loss(llama, prepare(folder, "fim", GPT2, *FIM))
        check_packing(llama, prepare(folder, "pack", GPT2, "--block-size", "256"))


if __name__ == "__main__":
    main()
