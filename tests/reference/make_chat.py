"""Writes a chat vocabulary to tests/fixtures/chat, and its ids for the templates there.

The vocabulary is the tiny llama's with markers added, and it puts BOS before a text. It is saved as
a folder and as GGUF, with tools.jinja for conversations with tools and roles.jinja for others.
"""

import json
from pathlib import Path
from typing import Any

import gguf
from conversations import Reference, make_conversation
from tokenizers import Tokenizer, processors
from transformers import PreTrainedTokenizerFast

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"
FOLDER = FIXTURES / "chat"
BOS = "<s>"
EOS = "<|im_end|>"
MARKERS = [BOS, EOS, "<|im_start|>", "<|system|>", "<|user|>", "<|assistant|>", "<|tool|>"]
ORDINARY = ["<think>", "</think>"]


def make_tokenizer(templates: dict[str, str]) -> Any:
    rules = Tokenizer.from_file(str(FIXTURES / "models" / "llama" / "tokenizer.json"))
    rules.add_special_tokens(MARKERS)
    rules.add_tokens(ORDINARY)
    rules.post_processor = processors.TemplateProcessing(
        single=f"{BOS} $A", special_tokens=[(BOS, rules.token_to_id(BOS))]
    )
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=rules, bos_token=BOS, eos_token=EOS, chat_template=templates
    )
    tokenizer.save_pretrained(FOLDER / "vocabulary")
    rules.save(str(FOLDER / "vocabulary" / "tokenizer.json"), pretty=False)
    return tokenizer


def write_gguf(reference: Reference, templates: dict[str, str]) -> None:
    tokenizer = reference.tokenizer
    tokens = tokenizer.convert_ids_to_tokens(range(len(tokenizer)))
    kinds = dict.fromkeys(reference.markers, gguf.TokenType.CONTROL)
    kinds |= dict.fromkeys(ORDINARY, gguf.TokenType.USER_DEFINED)
    merges = json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"]
    writer = gguf.GGUFWriter(FOLDER / "vocabulary.gguf", "llama")
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.get(token, gguf.TokenType.NORMAL) for token in tokens])
    writer.add_token_merges([" ".join(pair) for pair in merges])
    writer.add_bos_token_id(tokenizer.bos_token_id)
    writer.add_eos_token_id(tokenizer.eos_token_id)
    writer.add_add_bos_token(True)
    writer.add_chat_template([{"name": name, "template": templates[name]} for name in templates])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()


def main() -> None:
    sources = {path.name: path.read_text() for path in sorted(FOLDER.glob("*.jinja"))}
    templates = {"default": sources["roles.jinja"], "tool_use": sources["tools.jinja"]}
    reference = Reference(make_tokenizer(templates))
    write_gguf(reference, templates)
    with (FOLDER / "cases.jsonl").open("w") as cases:
        for seed in range(32):
            name = [None, *sources][seed % 4]
            context = make_conversation(seed, reference.markers if seed >= 12 else [])
            ids = reference.ids(context, sources[name] if name else None)
            case = {"template": name, "context": context, "ids": ids}
            print(json.dumps(case, separators=(",", ":")), file=cases)


if __name__ == "__main__":
    main()
