"""tokenloom tokenize, against the ids that `tokenizers` recorded for the small vocabularies."""

import base64
import json
import resource
import signal
import subprocess

import pytest
from conftest import ROOT
from mock_hub import Hub

FOLDER = ROOT / "tests" / "fixtures" / "tokenizers"
GPT2 = FOLDER / "gpt2.json"
PLAIN = ["--no-add-special", "--no-parse-special"]


def cases_of(name):
    return [json.loads(line) for line in (FOLDER / f"{name}.cases").read_bytes().splitlines()]


def spelt(ids):
    return " ".join(map(str, ids))


def answers(tokenloom, vocabulary, key, values, *flags):
    lines = "".join(json.dumps({key: value}) + "\n" for value in values)
    done = tokenloom("tokenize", vocabulary, "--jsonl", *flags, input=lines)
    assert done.returncode == 0, done.stderr
    return [next(iter(json.loads(line).values())) for line in done.stdout.split("\n")[:-1]]


def refusal(done, status=1):
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (status, "", 1)
    return done.stderr


@pytest.fixture
def ranks(tmp_path):
    pieces = [bytes([byte]) for byte in range(256)] + [b"ab", b"b ", b"abab"]
    path = tmp_path / "own.tiktoken"
    path.write_bytes(
        b"".join(b"%s %d\n" % (base64.b64encode(piece), rank) for rank, piece in enumerate(pieces))
    )
    return path


@pytest.mark.parametrize("file", ["gpt2.json", "llama2.json", "llama3.json"])
def test_each_line_gets_the_reference_answer(tokenloom, file):
    cases = cases_of(file.split(".")[0])
    column = {key: [case[key] for case in cases] for key in cases[0]}
    path, texts, ids = FOLDER / file, column["text"], column["ids"]
    assert answers(tokenloom, path, "text", texts) == ids
    assert answers(tokenloom, path, "text", texts, *PLAIN) == column["plain"]
    assert answers(tokenloom, path, "text", texts, "--count") == [len(row) for row in ids]
    assert answers(tokenloom, path, "ids", ids, "--decode") == column["decoded"]
    assert answers(tokenloom, path, "ids", ids, "--decode", "--skip-special") == column["skipped"]


def test_an_argument_and_a_pipe_give_the_same_ids(tokenloom):
    case = next(case for case in cases_of("gpt2") if "weaver" in case["text"])
    expected = spelt(case["ids"]) + "\n"
    assert tokenloom("tokenize", GPT2, case["text"]).stdout == expected
    assert tokenloom("tokenize", GPT2, input=case["text"]).stdout == expected
    assert tokenloom("tokenize", GPT2, case["text"], "--count").stdout == f"{len(case['ids'])}\n"


def test_decoding_undoes_encoding(tokenloom):
    text = "\ufeffone\r\n\0two ☃\n".encode() * 20_000
    ids = tokenloom("tokenize", GPT2, *PLAIN, input=text, text=False).stdout
    assert tokenloom("tokenize", GPT2, "--decode", input=ids, text=False).stdout == text


@pytest.mark.parametrize("ids", ["256 99", "[256, 99]", "\ufeff256\r\n\r\n99\r\n"])
def test_ids_are_read_as_people_write_them(tokenloom, ranks, ids):
    assert tokenloom("tokenize", ranks, "--pattern", "gpt2", "--decode", ids).stdout == "abc"


@pytest.mark.parametrize("bad", ["x", "-1", "1.5", "99999999999", "70000"])
def test_a_bad_id_is_named_and_nothing_is_printed(tokenloom, bad):
    assert bad in refusal(tokenloom("tokenize", GPT2, "--decode", f"5 {bad}"))


def test_lines_may_have_a_bom_crlf_and_gaps(tokenloom, ranks):
    lines = '\ufeff{"text": "ab"}\r\n\r\n{"id": 7, "text": ""}'
    done = tokenloom("tokenize", ranks, "--pattern", "gpt2", "--jsonl", input=lines)
    assert done.stdout == '{"ids":[256]}\n{"ids":[]}\n'


@pytest.mark.parametrize("bad", ["{", '{"text": 1}', '["text"]'])
def test_a_bad_line_is_named(tokenloom, bad):
    done = tokenloom("tokenize", GPT2, "--jsonl", input=f'{{"text": ""}}\n{bad}\n')
    assert (done.returncode, done.stdout) == (1, '{"ids":[]}\n')
    assert "stdin: line 2" in done.stderr


def test_a_line_is_answered_before_the_next_is_sent(tokenloom):
    with tokenloom.start("tokenize", GPT2, "--jsonl", stdin=subprocess.PIPE) as process:
        process.stdin.write('{"text": ""}\n')
        process.stdin.flush()
        assert process.stdout.readline() == '{"ids":[]}\n'


def test_unknown_ranks_need_a_pattern(tokenloom, ranks):
    assert "--pattern" in refusal(tokenloom("tokenize", ranks, "b ab"))
    assert tokenloom("tokenize", ranks, "b ab", "--pattern", "cl100k").stdout == "98 32 256\n"
    assert tokenloom("tokenize", ranks, "b ab", "--pattern", r"\S+ ?").stdout == "257 256\n"
    assert "pattern applies only" in refusal(tokenloom("tokenize", GPT2, "a", "--pattern", "gpt2"))


@pytest.mark.parametrize(
    "words",
    [
        ["--decode", "--count"],
        ["--skip-special"],
        ["--jsonl", "text"],
        ["--export", "a.json", "text"],
        ["--export", "a.json", "--count"],
    ],
    ids=" ".join,
)
def test_flags_that_cannot_apply_are_refused(tokenloom, words):
    assert words[0] in refusal(tokenloom("tokenize", GPT2, *words), 2)


def test_a_hub_model_is_tokenized_without_its_weights(tokenloom):
    case = cases_of("gpt2")[2]
    files = {"config.json": b"{}", "tokenizer.json": GPT2.read_bytes(), "model.safetensors": b"w"}
    hub = Hub()
    try:
        hub.publish("acme/tiny", files)
        online = {"HF_ENDPOINT": hub.address, "HF_HUB_OFFLINE": "0"}
        done = tokenloom("tokenize", "acme/tiny", case["text"], env=online)
    finally:
        hub.stop()
    assert done.stdout == spelt(case["ids"]) + "\n"
    assert not any("safetensors" in request.path for request in hub.requests)


def test_a_gguf_file_without_a_pre_tokenizer_gets_a_warning(tokenloom):
    done = tokenloom("tokenize", FOLDER / "tiny-hi.gguf", "hi")
    assert (done.returncode, done.stdout) == (0, "2\n")
    assert "tokenizer.ggml.pre" in done.stderr


def test_flags_override_the_settings_of_wordpiece(tokenloom, tmp_path):
    model = {"type": "WordPiece", "vocab": {"[UNK]": 0, "play": 1, "@ing": 2, "?": 3}}
    path = tmp_path / "tokenizer.json"
    path.write_text(json.dumps({"model": model}))
    flags = ["--unk-token", "?", "--continuing-subword-prefix", "@"]
    for longest, expected in (("7", "1 2\n"), ("6", "3\n")):
        done = tokenloom("tokenize", path, "playing", *flags, "--max-input-chars-per-word", longest)
        assert done.stdout == expected


def test_an_exported_rank_file_comes_with_its_pattern_and_special_tokens(tokenloom, tmp_path):
    path = tmp_path / "out.tiktoken"
    rest = json.loads(tokenloom("tokenize", FOLDER / "smollm.json", "--export", path).stdout)
    added = json.loads((FOLDER / "smollm.json").read_bytes())["added_tokens"]
    assert rest["special_tokens"] == {token["content"]: token["id"] for token in added}
    cases = cases_of("smollm")
    got = answers(
        tokenloom, path, "text", [case["text"] for case in cases], "--pattern", rest["pat_str"]
    )
    assert got == [case["plain"] for case in cases]


@pytest.mark.parametrize("name", ["gpt2", "bert", "t5", "llama2"])
def test_a_tokenizer_json_is_exported_as_tokenizers_saved_it(tokenloom, tmp_path, name):
    source, path = FOLDER / f"{name}.json", tmp_path / "OUT.JSON"
    done = tokenloom("tokenize", source, "--export", path)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    ours, theirs = (json.loads(file.read_bytes(), parse_float=str) for file in (path, source))
    if "merges" in theirs["model"]:  # these files have the older form
        theirs["model"]["merges"] = [merge.split(" ") for merge in theirs["model"]["merges"]]
    assert ours == theirs


def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(tokenloom, tmp_path):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    path = tmp_path / "out" / "tokenizer.json"
    path.parent.mkdir()
    path.write_text("old")
    done = tokenloom("tokenize", GPT2, "--export", path, preexec_fn=limit_file_size)
    assert f"cannot write {path}" in refusal(done)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]
