"""tokenloom data: each line is taken apart here, and must give back the document's tokens."""

import json
import os
import signal
from pathlib import Path

import pytest

TOKENIZERS = Path(__file__).resolve().parents[1] / "fixtures" / "tokenizers"
BERT = TOKENIZERS / "bert.json"
GPT2 = TOKENIZERS / "gpt2.json"
CLS, SEP, MASK = 2, 3, 4
END = 1
TEXTS = ["the loom weaves a long thread " * count for count in (1, 9, 4)]
LINES = "".join(json.dumps({"text": text}) + "\n" for text in TEXTS)


def records(done):
    assert (done.returncode, done.stderr) == (0, "")
    return [json.loads(line) for line in done.stdout.splitlines()]


def plain_ids(tokenloom, vocabulary):
    done = tokenloom("tokenize", vocabulary, "--jsonl", "--no-add-special", input=LINES)
    return [line["ids"] for line in records(done)]


def ids_lines(*documents):
    return "".join(json.dumps({"input_ids": list(ids)}) + "\n" for ids in documents)


def with_tokens(folder, spellings):
    """GPT2 with these special tokens from id 544."""
    content = json.loads(GPT2.read_text(encoding="utf-8"))
    model = content["added_tokens"][0]
    content["added_tokens"] += [
        model | {"id": 544 + i, "content": spelling} for i, spelling in enumerate(spellings)
    ]
    path = folder / "tokenizer.json"
    path.write_text(json.dumps(content), encoding="utf-8")
    return path


def fill_spans(inputs, labels, first, count=100):
    spans = {}
    for token in labels:
        if first - count < token <= first:
            span = spans[token] = []
        else:
            span.append(token)
    assert list(spans) == list(range(first, first - len(spans), -1)) and span == []
    return [part for token in inputs for part in spans.get(token, [token])]


def test_mlm_takes_berts_mask_and_never_selects_its_special_tokens(tokenloom):
    lines = records(tokenloom("data", "mlm", BERT, "--rate", 1, input=LINES))
    for line, ids in zip(lines, plain_ids(tokenloom, BERT), strict=True):
        assert (line["input_ids"][0], line["input_ids"][-1]) == (CLS, SEP)
        assert MASK in line["input_ids"]
        assert line["labels"] == [-100, *(-100 if token <= MASK else token for token in ids), -100]


def test_protected_tokens_get_no_label(tokenloom):
    flags = ["--rate", 1, "--mask-token", 544, "--protected-tokens", "11,12"]
    (line,) = records(tokenloom("data", "mlm", GPT2, *flags, input=ids_lines([11, 10, 12])))
    assert line["labels"] == [-100, 10, -100]


def test_a_long_document_is_cut_and_nothing_is_lost(tokenloom):
    lines = records(tokenloom("data", "mlm", BERT, "--block-size", 10, input=LINES))
    assert max(len(line["input_ids"]) for line in lines) == 10
    restored = [
        token if label == -100 else label
        for line in lines
        for token, label in zip(line["input_ids"][1:-1], line["labels"][1:-1], strict=True)
    ]
    assert restored == [token for ids in plain_ids(tokenloom, BERT) for token in ids]


def test_span_and_ul2_take_their_tokens_from_the_tokenizer(tokenloom, tmp_path):
    sentinels = [f"<extra_id_{i}>" for i in reversed(range(100))]
    vocabulary = with_tokens(tmp_path, [*sentinels, "[R]", "[S]", "[X]"])
    documents = plain_ids(tokenloom, vocabulary)
    lines = records(tokenloom("data", "span", vocabulary, input=LINES))
    assert [fill_spans(*line.values(), 643) for line in lines] == documents
    assert all(643 in line["input_ids"] for line in lines)
    lines = records(tokenloom("data", "ul2", vocabulary, input=LINES * 20))
    assert {line["input_ids"].pop(0) for line in lines} == {644, 645, 646}
    assert [fill_spans(*line.values(), 643) for line in lines] == documents * 20


def test_denoisers_and_tokens_come_from_flags(tokenloom):
    flags = ["--sentinel-token", 999, "--mode-token", 1000, "--denoisers", "R:3:0.15:0,S:0.5"]
    lines = records(tokenloom("data", "ul2", GPT2, *flags, input=ids_lines(range(10, 16))))
    assert lines == [{"input_ids": [1001, 10, 11, 12, 999], "labels": [999, 13, 14, 15, 998]}]


def test_span_follows_its_rate_and_mean(tokenloom):
    flags = ["--sentinel-token", 999, "--rate", 0.5, "--mean-span", 10]
    (line,) = records(tokenloom("data", "span", GPT2, *flags, input=ids_lines(range(100))))
    assert (len(line["input_ids"]), len(line["labels"])) == (50 + 5, 50 + 6)


@pytest.mark.parametrize("spelling", ["<|fim_{}|>", "<fim_{}>"])
def test_fim_finds_its_tokens_and_ends_each_document(tokenloom, tmp_path, spelling):
    parts = ["prefix", "suffix", "middle"]
    vocabulary = with_tokens(tmp_path, [*map(spelling.format, parts), "<|endoftext|>"])
    lines = records(tokenloom("data", "fim", vocabulary, "--spm-rate", 1, input=LINES))
    for line, ids in zip(lines, plain_ids(tokenloom, vocabulary), strict=True):
        *tokens, end = line["input_ids"]
        middle = tokens.index(546)
        assert (tokens[:2], end) == ([544, 545], 547)
        assert tokens[middle + 1 :] + tokens[2:middle] == ids


def test_a_token_may_be_given_by_its_spelling(tokenloom):
    flags = ["--mask-token", "</s>", "--rate", 1]
    (line,) = records(tokenloom("data", "mlm", GPT2, *flags, input=ids_lines(range(10, 30))))
    assert END in line["input_ids"]


def test_pack_restarts_positions_and_learns_nothing_across_documents(tokenloom):
    done = tokenloom(
        "data", "pack", GPT2, "--block-size", 5, input=ids_lines([8, 9], [], [5, 6, 7])
    )
    assert records(done) == [
        {
            "input_ids": [5, 6, 7, 8, 9],
            "labels": [-100, 6, 7, -100, 9],
            "position_ids": [0, 1, 2, 0, 1],
            "document_ids": [0, 0, 0, 1, 1],
        }
    ]


def test_pack_writes_each_full_buffer_before_the_input_ends(tokenloom):
    flags = ["--block-size", 4, "--buffer-blocks", 1]
    reader, writer = os.pipe()
    with tokenloom.start("data", "pack", GPT2, *flags, stdin=reader) as process:
        os.close(reader)
        try:
            os.write(writer, ids_lines([5], [6, 7, 8]).encode())
            assert json.loads(process.stdout.readline())["input_ids"] == [6, 7, 8, 5]
            process.send_signal(signal.SIGINT)
            assert process.wait(10) == -signal.SIGINT
        finally:
            os.close(writer)


def test_the_seed_decides_the_bytes(tokenloom):
    first, again, other = (
        tokenloom("data", "mlm", BERT, "--seed", seed, input=LINES).stdout for seed in (5, 5, 6)
    )
    assert first == again != other


@pytest.mark.parametrize(
    ("content", "flags"),
    [
        ("\ufeff" + LINES.replace("\n", "\r\n\r\n").rstrip(), []),
        (json.dumps([{"text": text} for text in ["", *TEXTS]], indent=2), []),
        (LINES.replace('"text"', '"content"'), ["--field", "content"]),
        ("\n".join(TEXTS), ["--lines"]),
    ],
    ids=["windows", "array", "field", "lines"],
)
def test_other_forms_of_input_give_the_same_result(tokenloom, tmp_path, content, flags):
    path = tmp_path / "in"
    path.write_bytes(content.encode())
    expected = records(tokenloom("data", "mlm", BERT, input=LINES))
    assert records(tokenloom("data", "mlm", BERT, path, *flags)) == expected


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("mlm", "pass --mask-token"),
        ("span", "pass --sentinel-token"),
        ("ul2 --sentinel-token 999", "pass --mode-token"),
        ("fim --prefix-token 600", "pass --suffix-token"),
        ("mlm --mask-token [MASK]", 'no one token is spelt "[MASK]"'),
        ("mlm --mask-token -1", "--mask-token: expected an integer"),
        ("mlm --rate 15", "--rate: expected a number from 0 to 1"),
        ("span --sentinel-token 999 --rate 1", "rate must be above 0 and below 1"),
        ("ul2 --denoisers R:3", "--denoisers: expected"),
        ("ul2 --denoisers R:3:0.1,X:3:2", "denoiser 2: rate"),
        ("pack --rate 0.5", "--rate"),
        ("pack --seed 1", "--seed does not apply to data pack"),
        ("pack --lines --field a", "--field does not go with --lines"),
    ],
)
def test_wrong_usage_is_named(tokenloom, line, message):
    name, *flags = line.split()
    done = tokenloom("data", name, GPT2, *flags, input=LINES)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ("plain words", "pass --lines"),
        ('{"text": "cut', "column"),
        ('{"body": "a"}', "--field names another"),
        ('{"input_ids": [1, -1]}', "is not a token id"),
        ('{"input_ids": [1, 998]}', "reserved as a sentinel"),
        (ids_lines(range(100)), "lower --block-size"),
    ],
    ids=["prose", "cut", "field", "negative", "reserved", "long"],
)
def test_a_bad_line_ends_the_run_after_whole_lines(tokenloom, second, message):
    flags = ["--sentinel-token", 999, "--sentinel-count", 3]
    done = tokenloom("data", "span", GPT2, *flags, input=ids_lines([5, 6]) + second)
    assert done.returncode == 1
    assert "stdin: line 2" in done.stderr and message in done.stderr
    assert list(json.loads(done.stdout)) == ["input_ids", "labels"]


def test_an_empty_input_gets_a_note(tokenloom):
    done = tokenloom("data", "pack", GPT2, input="\n")
    assert (done.returncode, done.stdout) == (0, "")
    assert "stdin has no documents" in done.stderr


def test_the_output_cannot_be_the_input(tokenloom, tmp_path):
    path = tmp_path / "in.jsonl"
    path.write_text(LINES)
    with path.open("a") as same:
        done = tokenloom("data", "mlm", BERT, path, stdout=same)
    assert (done.returncode, path.read_text()) == (1, LINES)


def test_a_full_disk_is_a_failure(tokenloom):
    with open("/dev/full", "w") as full:
        done = tokenloom("data", "mlm", BERT, input=LINES * 100, stdout=full)
    assert done.returncode == 1
    assert "No space left" in done.stderr
