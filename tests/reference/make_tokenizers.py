"""Trains the small tokenizers of tests/fixtures/tokenizers, and records what references do.

NAME.json and NAME.gguf are tokenizers. Each line of NAME.cases holds a `text`, its `ids` with
special tokens added and parsed, their `offsets` in bytes, its `plain` ids with neither, and the
text of `ids` with special tokens (`decoded`) and without (`skipped`). They come from `tokenizers`,
but for sentencepiece*.cases from `sentencepiece`, which has only `plain` and its text.
"""

import io
import json
import random
from collections.abc import Callable, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

import gguf
import sentencepiece
from tokenizers import (
    AddedToken,
    Regex,
    Tokenizer,
    decoders,
    models,
    normalizers,
    pre_tokenizers,
    processors,
    trainers,
)

FOLDER = Path(__file__).resolve().parent.parent / "fixtures" / "tokenizers"
SIZE = 560
MARK = "▁"
PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|DIGITS| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
BLOOM_STOPS = ".,!?\u2026\u3002\uff0c\u3001\u0964\u06d4\u060c"
LINES = [
    "The weaver's loom isn't new: she'll thread it, we've seen, and THEY'RE sure I'd help.",
    "In 2024 the mill wove 1200345 metres, 12.5% more than in 2023 (1066973); 120 + 345 = 465.",
    "def weave(warp, weft):\n    for row in weft:\n\n        yield warp[row] * 2  # over\r\n",
    "Le métier à tisser est très vieux. Über den Webstuhl läuft ein Faden.",
    "Ткацкий станок стоит у окна. 织布机在窗边。 베틀이 창가에 있다. 🧵🧵",
    "a   b    c\t\td \n\n e... f!!! $x=y+z; <a> |b| aaaaaaaa",
]
EDGES = [
    "",
    " ",
    "  the",
    "the loom  ",
    "\n",
    " \u180e\u180ethe \u00a0\u0085\u2003 x",
    "me\u0301tier a\u0300 \u212b q\u0307\u0323 \u1107\u1166\u1110\u1173\u11af \uac00\u11a7 \u0958",
    "nul\0byte ☃☃ \U0001f9f6 ½²٣",
    f"{MARK}the {MARK}",
    "a" * 300,
    " " * 99 + "1" * 70,
    "<s>the loom</s> the <s> <s",
    "a  <left>  b  <right>  c <left><right>",
    "Weft Wefts _Weft (Weft) éWeft Weft",
    "<tool> <tool>call <tool x<tool>> me\u0301tier! métier!",
]


def texts() -> list[str]:
    generator = random.Random(1)
    parts = [*" ".join(LINES).split(" "), *[" "] * 40, "\n", "<s>", "</s>", "<left>", "Weft"]
    return [*LINES, *EDGES, *("".join(generator.choices(parts, k=6)) for _ in range(8))]


def train(pre_tokenizer: Any, alphabet: list[str], specials: list[str], **options: Any) -> Any:
    """Learns merges across the final pre-tokenizer's cuts, so that a wrong cut changes ids."""
    tokenizer = Tokenizer(models.BPE(**options))
    tokenizer.pre_tokenizer = pre_tokenizer
    trainer = trainers.BpeTrainer(
        vocab_size=SIZE,
        initial_alphabet=alphabet,
        special_tokens=specials,
        max_token_length=7,
        show_progress=False,
    )
    tokenizer.train_from_iterator([*LINES, EDGES[5]], trainer)
    return tokenizer


def byte_level(*cuts: Any, use_regex: bool = False, prefix: bool = False, **options: Any) -> Any:
    whole = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    tokenizer = train(whole, sorted(whole.alphabet()), ["<s>", "</s>"], **options)
    last = pre_tokenizers.ByteLevel(add_prefix_space=prefix, use_regex=use_regex)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([*cuts, last]) if cuts else last
    tokenizer.decoder = decoders.ByteLevel()
    return tokenizer


def isolate(pattern: str) -> Any:
    return pre_tokenizers.Split(Regex(pattern), "isolated")


def template(tokenizer: Any, single: str) -> Any:
    specials = [(name, tokenizer.token_to_id(name)) for name in ("<s>", "</s>")]
    return processors.TemplateProcessing(single=single, special_tokens=specials)


def edit(tokenizer: Any, change: Callable[[Any], None]) -> Any:
    document = json.loads(tokenizer.to_str())
    change(document)
    return Tokenizer.from_str(json.dumps(document))


def add_flagged_tokens(tokenizer: Any) -> Any:
    tokenizer.add_tokens(
        [
            AddedToken("<left>", lstrip=True, normalized=False),
            AddedToken("<right>", rstrip=True, normalized=False),
            AddedToken("Weft", single_word=True, normalized=False),
            AddedToken("<tool", normalized=False),
            AddedToken("<tool>", normalized=False),
            AddedToken("me\u0301tier!", normalized=True),
        ]
    )
    return tokenizer


def gpt2() -> Any:
    tokenizer = byte_level(use_regex=True)
    tokenizer.post_processor = processors.ByteLevel()
    return tokenizer


def smollm() -> Any:
    return byte_level(pre_tokenizers.Digits(individual_digits=True), use_regex=True)


def llama3() -> Any:
    def add_unmerged_word(document: Any) -> None:
        vocab = document["model"]["vocab"]
        vocab["Ġweaver"] = vocab.get("Ġweaver", len(vocab))

    tokenizer = byte_level(isolate(PATTERN.replace("DIGITS", r"\p{N}{1,3}")), ignore_merges=True)
    steps = [processors.ByteLevel(), template(tokenizer, "<s> $A")]
    tokenizer.post_processor = processors.Sequence(steps)
    return edit(tokenizer, add_unmerged_word)


def qwen2() -> Any:
    tokenizer = byte_level(isolate(PATTERN.replace("DIGITS", r"\p{N}")))
    tokenizer.add_tokens([AddedToken("<tool>", normalized=False)])
    return tokenizer


def qwen2_nfc() -> Any:
    tokenizer = qwen2()
    tokenizer.normalizer = normalizers.NFC()
    return add_flagged_tokens(tokenizer)


def bloom() -> Any:
    return byte_level(isolate(rf" ?[^(\s|[{BLOOM_STOPS}])]+"))


def write_bloom() -> None:
    """Z merges with the first byte of each mark, unless the pattern cuts between them."""

    def add_merges(document: Any) -> None:
        vocab, merges = document["model"]["vocab"], document["model"]["merges"]
        spell = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False).pre_tokenize_str
        for first in sorted({spell(mark)[0][0][0] for mark in marks}):
            if f"Z{first}" not in vocab:
                vocab[f"Z{first}"] = len(vocab)
                merges.insert(0, ["Z", first])

    marks = BLOOM_STOPS + "()|[]-;\u2025\u3003"
    tokenizer = edit(bloom(), add_merges)
    write_json("bloom", tokenizer)
    write_byte_level_gguf("bloom", tokenizer, tokenizer_pre="bloom")
    write_cases("bloom", tokenizer, ["".join(f"Z{mark}" for mark in marks)])


def unnamed() -> Any:
    """The cuts of a GGUF file that names no pre-tokenizer."""
    gpt2_cuts = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
    return byte_level(*map(isolate, [r"[\p{P}$+<=>^~|]+", gpt2_cuts, r"\p{N}+", "[0-9]{3}"]))


def splits() -> Any:
    tokenizer = byte_level(
        pre_tokenizers.Split(Regex(r"[^\t]+"), "removed", invert=True),
        pre_tokenizers.Split("!", "removed"),
        pre_tokenizers.Split("e", "merged_with_previous"),
        pre_tokenizers.Split(".", "merged_with_next"),
        pre_tokenizers.Split("a", "contiguous"),
        isolate("(?=[oт])"),
        pre_tokenizers.Digits(),
        prefix=True,
    )
    tokenizer.normalizer = normalizers.Replace(Regex(" {2,}"), " ")
    tokenizer.post_processor = template(tokenizer, "</s> <s> $A </s>")
    return tokenizer


def characters(byte_fallback: bool) -> Any:
    def keep_bytes_in_model(document: Any) -> None:
        del document["added_tokens"][3:]

    specials = ["<unk>", "<s>", "</s>", *(f"<0x{b:02X}>" for b in range(256) if byte_fallback)]
    words = pre_tokenizers.Metaspace(split=False)
    options = {"unk_token": "<unk>", "fuse_unk": True, "byte_fallback": byte_fallback}
    tokenizer = edit(train(words, [], specials, **options), keep_bytes_in_model)
    tokenizer.post_processor = template(tokenizer, "<s> $A")
    tokenizer.decoder = decoders.Sequence(
        [
            decoders.Replace(MARK, " "),
            decoders.ByteFallback(),
            decoders.Fuse(),
            decoders.Strip(" ", left=1),
        ]
    )
    return tokenizer


def llama2() -> Any:
    tokenizer = edit(characters(True), lambda document: document.update(pre_tokenizer=None))
    steps = [normalizers.Prepend(MARK), normalizers.Replace(" ", MARK)]
    tokenizer.normalizer = normalizers.Sequence(steps)
    return tokenizer


def mistral() -> Any:
    tokenizer = characters(True)
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
    return add_flagged_tokens(tokenizer)


def metaspace() -> Any:
    tokenizer = characters(False)
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.decoder = decoders.Metaspace()
    return tokenizer


def write_lines(name: str, values: list[Any]) -> None:
    lines = (json.dumps(value, ensure_ascii=False, separators=(",", ":")) for value in values)
    (FOLDER / name).write_text("".join(line + "\n" for line in lines), encoding="utf-8")


def byte_offsets(text: str, offsets: list[tuple[int, int]]) -> list[tuple[int, int]]:
    places = [0, *accumulate(len(character.encode()) for character in text)]
    return [(places[start], places[end]) for start, end in offsets]


def without_special_tokens(document: Any) -> None:
    """Unigram would still find them among its pieces, so they get a spelling that no text has."""
    special = [token["id"] for token in document["added_tokens"] if token["special"]]
    if document["model"]["type"] == "Unigram":
        for token in special:
            document["model"]["vocab"][token][0] += "\uffff"
        for token in document["added_tokens"]:
            token["content"] += "\uffff" * token["special"]


def write_cases(name: str, tokenizer: Any, more_texts: Sequence[str] = ()) -> None:
    plain = edit(tokenizer, without_special_tokens)
    plain.encode_special_tokens = True
    cases = []
    for text in [*texts(), *more_texts]:
        encoding = tokenizer.encode(text)
        cases.append(
            {
                "text": text,
                "ids": encoding.ids,
                "offsets": byte_offsets(text, encoding.offsets),
                "plain": plain.encode(text, add_special_tokens=False).ids,
                "decoded": tokenizer.decode(encoding.ids, skip_special_tokens=False),
                "skipped": tokenizer.decode(encoding.ids, skip_special_tokens=True),
            }
        )
    write_lines(f"{name}.cases", cases)


def write_json(name: str, tokenizer: Any) -> None:
    document = json.loads(tokenizer.to_str())
    if name in ("gpt2", "llama2"):  # the older spelling of merges
        document["model"]["merges"] = [" ".join(pair) for pair in document["model"]["merges"]]
    write_lines(f"{name}.json", [document])


def write_gguf(name: str, model: str, tokens: list[str], **keys: Any) -> None:
    """Each of `keys` names a method of GGUFWriter, without its "add_"."""
    writer = gguf.GGUFWriter(FOLDER / f"{name}.gguf", "llama")
    writer.add_tokenizer_model(model)
    writer.add_token_list(tokens)
    for key, value in keys.items():
        getattr(writer, f"add_{key}")(value)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def write_byte_level_gguf(name: str, tokenizer: Any, **keys: Any) -> None:
    tokens = [tokenizer.id_to_token(i) for i in range(tokenizer.get_vocab_size())]
    types = [gguf.TokenType.NORMAL] * len(tokens)
    for i, added in tokenizer.get_added_tokens_decoder().items():
        types[i] = gguf.TokenType.CONTROL if added.special else gguf.TokenType.USER_DEFINED
    merges = [" ".join(pair) for pair in json.loads(tokenizer.to_str())["model"]["merges"]]
    write_gguf(name, "gpt2", tokens, token_types=types, token_merges=merges, bos_token_id=0, **keys)


def train_sentencepiece(**options: Any) -> Any:
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(LINES), model_writer=model, minloglevel=2, **options
    )
    return sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())


def write_sentencepiece(
    name: str, model: str, reference: Any, inputs: list[str], **keys: Any
) -> None:
    ids = list(range(len(reference)))
    kind = gguf.TokenType
    types = [kind.UNKNOWN, kind.CONTROL, kind.CONTROL]
    types += [kind.BYTE if reference.is_byte(i) else kind.NORMAL for i in ids[3:]]
    tokens, scores = reference.id_to_piece(ids), reference.get_score(ids)
    write_gguf(name, model, tokens, token_types=types, token_scores=scores, **keys)
    cases = [{"text": text, "plain": reference.encode(text)} for text in inputs]
    for case in cases:
        case["plain_decoded"] = reference.decode(case["plain"])
    write_lines(f"{name}.cases", cases)


def write_tiny_ggufs() -> None:
    """Files whose few tokens are written out here, and files that must be refused."""
    kind = gguf.TokenType
    tokens = ["<unk>", "<s>", "</s>", "h", "i", "hi", MARK, "<|end|>", "[PAD]", "<", "s", ">", "<s"]
    types = [kind.UNKNOWN, kind.CONTROL, kind.CONTROL, *[kind.NORMAL] * 10]
    types[7:9] = [kind.USER_DEFINED, kind.UNUSED]
    switches = {"add_bos_token": False, "add_eos_token": True, "add_space_prefix": False}
    write_gguf("tiny-switches", "llama", tokens, token_types=types, **switches)
    hi = ["h", "i", "hi"]
    write_gguf("tiny-hi", "gpt2", hi, token_merges=["h i"])
    write_gguf("bad-model", "rwkv", hi)
    write_gguf("bad-pre", "gpt2", hi, token_merges=["h i"], tokenizer_pre="tapestry")
    write_gguf("bad-merge", "gpt2", hi, token_merges=["i h"])
    write_gguf("bad-no-merges", "gpt2", hi)
    write_gguf("bad-scores", "llama", hi, token_scores=[0.0])
    write_gguf("bad-bos", "llama", hi, bos_token_id=3)
    write_gguf("bad-spaces", "llama", hi, remove_extra_whitespaces=True)


def main() -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    for make in (gpt2, smollm, llama3, qwen2_nfc, splits, llama2, mistral, metaspace):
        write_json(make.__name__, make())
        write_cases(make.__name__, Tokenizer.from_file(str(FOLDER / f"{make.__name__}.json")))
    for make, pre in ((gpt2, "gpt-2"), (smollm, "smollm"), (llama3, "llama-bpe"), (qwen2, "qwen2")):
        write_byte_level_gguf(make.__name__, make(), tokenizer_pre=pre)
    write_byte_level_gguf("unnamed", unnamed())
    write_cases("qwen2", qwen2())
    write_cases("unnamed", unnamed())
    write_bloom()
    reference = train_sentencepiece(
        model_type="bpe",
        vocab_size=SIZE,
        byte_fallback=True,
        normalization_rule_name="identity",
        remove_extra_whitespaces=False,
        allow_whitespace_only_pieces=True,
    )
    write_sentencepiece("sentencepiece", "llama", reference, texts())
    write_tiny_ggufs()


if __name__ == "__main__":
    main()
