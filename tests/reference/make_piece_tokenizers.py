"""Writes the fixtures for Unigram, WordPiece and the components that make_tokenizers.py leaves out.

The files have the forms that make_tokenizers.py describes.
"""

import json
import tempfile
from pathlib import Path
from typing import Any

import gguf
import make_tokenizers as make
from make_tokenizers import FOLDER, MARK
from tokenizers import (
    AddedToken,
    Regex,
    Tokenizer,
    decoders,
    models,
    normalizers,
    pre_tokenizers,
    processors,
)

# A character map with keys that start one another, and values of no, one and several characters.
RULES = {
    "\t": " ",
    "\n": " ",
    "\xa0": " ",
    "\x01": "",
    "ﬁ": "fi",
    "½": "1/2",
    "ａ": "a",
    "e\u0301": "é",
    "\u0344": "a",
    "ｶ": "к",
    "ｶﾞ": "т",
}
TEXTS = [
    "ﬁll ½ ａ\u0301 ｶ ｶﾞ ｶﾞﾞ e\u0301\u0323 the\x01loom \ufff4\u0344\u0310 \u2065\u0344\u0310",
    "İSTANBUL ΟΔΟΣ Métier ÜBER 织布 a\u200bb\ufffdc\x7fd\u2028e",
    "[CLS] the [MASK] , it ' s ; do not ? [SEP] [UNK] <mask> a \t<mask> <unk>",
    "a" * 100 + " " + "a" * 101 + " " + "é" * 100,
    "  a" + "\u0301\u0323\u0334" * 9 + " snake_case ⓐ‿b ... ¿the?!  ",
]


def hexadecimal(text: str) -> str:
    return " ".join(f"{ord(character):X}" for character in text)


def train_unigram() -> Any:
    with tempfile.TemporaryDirectory() as folder:
        rules = Path(folder) / "rules.tsv"
        lines = (f"{hexadecimal(key)}\t{hexadecimal(value)}\n" for key, value in RULES.items())
        rules.write_text("".join(lines))
        return make.train_sentencepiece(
            model_type="unigram",
            vocab_size=200,
            hard_vocab_limit=False,
            num_threads=1,
            normalization_rule_tsv=str(rules),
            unk_surface="<unk>",
        )


def field(message: bytes, number: int) -> bytes:
    """Reads a protocol buffer whose fields, up to this one, each have a size."""
    while True:
        last = next(at for at in range(1, len(message)) if message[at] < 0x80)
        size = sum((byte & 0x7F) << 7 * i for i, byte in enumerate(message[1 : last + 1]))
        if message[0] >> 3 == number:
            return message[last + 1 :][:size]
        message = message[last + 1 + size :]


def character_map(reference: Any) -> bytes:
    normalizer = field(reference.serialized_model_proto(), 3)
    return field(normalizer, 2)


def unigram(reference: Any, byte_fallback: bool = False) -> Any:
    pieces = [(reference.id_to_piece(i), reference.get_score(i)) for i in range(len(reference))]
    pieces += [(f"<0x{byte:02X}>", 0.0) for byte in range(256) if byte_fallback]
    tokenizer = Tokenizer(models.Unigram(pieces, 0, byte_fallback))
    tokenizer.add_special_tokens(["<unk>", "<s>", "</s>"])
    tokenizer.decoder = decoders.Metaspace()
    return tokenizer


def t5(reference: Any) -> Any:
    tokenizer = unigram(reference)
    tokenizer.normalizer = normalizers.Precompiled(character_map(reference))
    steps = [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()]
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(steps)
    tokenizer.post_processor = make.template(tokenizer, "$A </s>")
    return tokenizer


def xlm_roberta(reference: Any) -> Any:
    tokenizer = unigram(reference)
    tokenizer.normalizer = normalizers.Sequence(
        [
            normalizers.Precompiled(character_map(reference)),
            normalizers.Strip(left=False),
            normalizers.Replace(Regex(" {2,}"), MARK),
        ]
    )
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.post_processor = make.template(tokenizer, "<s> $A </s>")
    tokenizer.add_tokens([AddedToken("<mask>", lstrip=True, normalized=False)])
    return tokenizer


def unigram_bytes(reference: Any) -> Any:
    tokenizer = unigram(reference, byte_fallback=True)
    steps = [normalizers.Nmt(), normalizers.NFKC(), normalizers.Strip()]
    tokenizer.normalizer = normalizers.Sequence(steps)
    cuts = [pre_tokenizers.Metaspace(), pre_tokenizers.Punctuation("contiguous")]
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(cuts)
    tokenizer.decoder = make.characters(True).decoder
    return tokenizer


def wordpiece(prefix: str, **options: Any) -> Any:
    """Has the pieces of a SentencePiece vocabulary, and each of its letters in both places."""
    source = make.train_sentencepiece(model_type="bpe", vocab_size=300)
    pieces = [source.id_to_piece(i) for i in range(3, len(source))]
    pieces += [MARK + piece for piece in pieces if len(piece) == 1 and piece != MARK]
    spelt = [piece[1:] if piece[0] == MARK else prefix + piece for piece in pieces if piece != MARK]
    specials = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    vocab = {piece: i for i, piece in enumerate(dict.fromkeys([*specials, *spelt]))}
    model = models.WordPiece(vocab, unk_token="[UNK]", continuing_subword_prefix=prefix, **options)
    tokenizer = Tokenizer(model)
    tokenizer.add_special_tokens(specials)
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    return tokenizer


def bert() -> Any:
    tokenizer = wordpiece("##")
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.decoder = decoders.WordPiece()
    return tokenizer


def bert_cased() -> Any:
    tokenizer = wordpiece("@@", max_input_chars_per_word=9)
    steps = [normalizers.BertNormalizer(lowercase=False), normalizers.NFD()]
    tokenizer.normalizer = normalizers.Sequence(steps)
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.decoder = decoders.WordPiece("@@", cleanup=False)
    return tokenizer


def roberta() -> Any:
    tokenizer = make.byte_level(use_regex=True, prefix=True)
    steps = [normalizers.NFKD(), normalizers.StripAccents(), normalizers.Lowercase()]
    tokenizer.normalizer = normalizers.Sequence(steps)
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 1), ("<s>", 0))
    tokenizer.add_special_tokens([AddedToken("<mask>", lstrip=True)])
    return tokenizer


def gemma() -> Any:
    tokenizer = make.characters(True)
    tokenizer.normalizer = normalizers.Replace(" ", MARK)
    tokenizer.pre_tokenizer = make.isolate(r"\n+")
    steps = [decoders.Replace(MARK, " "), decoders.ByteFallback(), decoders.Fuse()]
    tokenizer.decoder = decoders.Sequence(steps)
    return tokenizer


def write_gguf(name: str, model: str, tokenizer: Any, tokens: list[str], **keys: Any) -> None:
    kind = gguf.TokenType
    added = tokenizer.get_added_tokens_decoder()
    types = [kind.CONTROL if i in added else kind.NORMAL for i in range(len(tokens))]
    make.write_gguf(name, model, tokens, token_types=types, **keys)


def spellings(tokenizer: Any) -> list[str]:
    return [tokenizer.id_to_token(i) for i in range(tokenizer.get_vocab_size())]


def marked(piece: str) -> str:
    """GGUF marks the pieces that start a word, where WordPiece marks all others."""
    if piece.startswith("[") and piece.endswith("]"):
        return piece
    return piece[2:] if piece.startswith("##") else MARK + piece


def main() -> None:
    reference = train_unigram()
    tokenizers = {build.__name__: build(reference) for build in (t5, xlm_roberta, unigram_bytes)}
    tokenizers |= {build.__name__: build() for build in (bert, bert_cased, roberta, gemma)}
    for name, tokenizer in tokenizers.items():
        make.write_json(name, tokenizer)
        make.write_cases(name, Tokenizer.from_file(str(FOLDER / f"{name}.json")), TEXTS)

    tokens = list(map(marked, spellings(bert())))
    write_gguf("bert", "bert", bert(), tokens, bos_token_id=2, sep_token_id=3)
    merges = [" ".join(pair) for pair in json.loads(gemma().to_str())["model"]["merges"]]
    write_gguf("gemma", "gemma4", gemma(), spellings(gemma()), token_merges=merges, bos_token_id=1)
    keys = {"precompiled_charsmap": character_map(reference), "remove_extra_whitespaces": True}
    # SentencePiece takes a typed mark at the end for a space and drops it; llama.cpp keeps it.
    inputs = [text for text in [*make.texts(), *TEXTS] if not text.endswith(MARK)]
    make.write_sentencepiece("sentencepiece_unigram", "t5", reference, inputs, **keys)


if __name__ == "__main__":
    main()
