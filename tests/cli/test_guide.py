"""tokenloom guide: the line protocol, on the tiny vocabularies."""

import json
import re
import subprocess
from collections import Counter

import pytest

END = 0
SIZE = 331
FLAG = {
    "type": "object",
    "properties": {"ok": {"type": "boolean"}},
    "required": ["ok"],
    "additionalProperties": False,
}


class Peer:
    def __init__(self, process):
        self.process = process

    def line(self, text):
        self.process.stdin.write(text + "\n")
        self.process.stdin.flush()
        return json.loads(self.process.stdout.readline())

    def __call__(self, op, **fields):
        return self.line(json.dumps({"op": op, **fields}))

    def accepts(self, text):
        return self("check", text=text)["accepted"]


@pytest.fixture
def start(tokenloom):
    processes = []

    def open_peer(*arguments):
        processes.append(tokenloom.start("guide", *arguments, stdin=subprocess.PIPE))
        return Peer(processes[-1])

    yield open_peer
    for process in processes:
        assert process.communicate(timeout=10)[0] == ""
        assert process.returncode == 0


@pytest.fixture
def ask(start, models):
    return start(models / "llama")


@pytest.fixture(scope="session")
def ids(models):
    return json.loads((models / "llama" / "tokenizer.json").read_text())["model"]["vocab"]


def logits(scores, others=0.0):
    return [scores.get(token, others) for token in range(SIZE)]


def test_the_end_token_is_allowed_exactly_when_accepting(ask, ids):
    assert ask("init", regex="[0-2]+")["compile_ns"] > 0
    digits = [ids[digit] for digit in "012"]
    assert ask("allowed") == {"tokens": digits, "accepting": False}
    assert ask("advance", token=ids["1"]) == {"accepting": True, "dead": False}
    assert ask("allowed") == {"tokens": [END, *digits], "accepting": True}
    ask("advance", token=END)
    assert ask("allowed")["tokens"] == []
    expected = {"bytes": [49], "text": "1", "accepting": True, "ended": True, "valid": True}
    assert ask("result") == expected


def test_a_forbidden_token_reaches_the_dead_state_until_reset(ask, ids):
    ask("init", regex="a+")
    ask("advance", token=ids["a"])
    assert ask("advance", token=ids["b"]) == {"accepting": False, "dead": True}
    assert ask("advance", token=ids["a"])["dead"]
    assert ask("allowed") == {"tokens": [], "accepting": False}
    assert ask("greedy", logits=logits({}))["token"] is None
    result = ask("result")
    assert (result["text"], result["valid"]) == ("aba", False)
    ask("reset")
    assert ask("allowed")["tokens"] == [ids["a"]]
    assert ask("result")["text"] == ""


def test_valid_comes_from_the_validator_and_not_from_the_guide(ask, ids):
    ask("init", schema=FLAG, whitespace=False)
    for piece in [*'{"ok":', "Ġ", *"true}"]:
        ask("advance", token=ids[piece])
    result = ask("result")
    assert (result["accepting"], result["valid"]) == (False, True)


def test_bytes_are_exact_inside_a_character(ask, ids):
    ask("init", choice=["é"])
    ask("advance", token=ids["Ã"])
    result = ask("result")
    assert (result["bytes"], result["text"]) == ([0xC3], "\ufffd")


def test_greedy_takes_the_best_allowed_token(ask, ids):
    ask("init", regex="[ab]+")
    row = logits({ids["x"]: 9, ids["b"]: 2, ids["a"]: 1})
    reply = ask("greedy", logits=row, raw_token=ids["x"])
    assert reply == {"token": ids["b"], "allowed_count": 2, "raw_allowed": False, "ended": False}
    assert ask("greedy", logits=logits({ids["x"]: 1}, None))["token"] is None
    reply = ask("greedy", logits=row + [0] * 21, raw_token=ids["b"], finish=True)
    assert reply == {"token": END, "allowed_count": 3, "raw_allowed": True, "ended": True}
    assert ask("result")["text"] == "b"


def test_max_tokens_makes_greedy_close_the_document(ask, ids):
    ask("init", schema={"type": "string"}, max_tokens=5)
    while not ask("greedy", logits=logits({ids["x"]: 9}))["ended"]:
        pass
    assert ask("result")["text"] == '"xxx"'


@pytest.mark.parametrize(
    ("whitespace", "expected"),
    [
        (None, [False, True, False]),
        ("compact", [True, False, False]),
        (False, [True, False, False]),
        (True, [True, True, True]),
    ],
)
def test_whitespace(ask, whitespace, expected):
    ask("init", schema=FLAG, whitespace=whitespace)
    texts = ['{"ok":true}', '{"ok": true}', '{\n  "ok": true\n}']
    assert [ask.accepts(text) for text in texts] == expected


def test_check_times_each_step_and_leaves_the_state_alone(ask, ids):
    ask("init", regex="1234")
    ask("advance", token=ids["1"])
    for text, accepted, steps in [("1234", True, 5), ("12", False, 3), ("1934", False, 2)]:
        reply = ask("check", text=text)
        assert (reply["accepted"], len(reply["mask_ns"])) == (accepted, steps)
    assert ask("allowed")["tokens"] == [ids["2"]]


def test_check_takes_a_special_tokens_spelling_as_text(ask):
    ask("init", json_object=True)
    assert ask.accepts('"<|endoftext|>"')


@pytest.mark.parametrize("name", ["llama2.json", "qwen2_nfc.json"])
def test_check_spells_the_text_exactly_whatever_the_encoder_adds(start, models, name):
    ask = start(models.parent / "tokenizers" / name)
    ask("init", choice=["the cafe\u0301 is open"])
    assert ask.accepts("the cafe\u0301 is open")
    assert not ask.accepts("the caf\u00e9 is open")
    assert not ask.accepts(" the cafe\u0301 is open")


def test_a_schemas_numbers_are_not_rounded(ask):
    huge = 123456789012345678901234567890
    assert "error" not in ask("init", schema={"type": "integer", "maximum": huge})
    assert (ask.accepts(str(huge)), ask.accepts(str(huge + 1))) == (True, False)


@pytest.mark.parametrize("schema", [True, "true", {}, '{"type": "null"}'])
def test_a_schema_is_an_object_a_boolean_or_text(ask, schema):
    assert "error" not in ask("init", schema=schema)
    assert ask.accepts("null")


def test_random_is_seeded_and_keeps_to_the_budget(ask):
    ask("init", regex="<[a-z ]*>")
    drawn = [ask("random", seed=seed, max_tokens=6) for seed in range(30)]
    assert all(re.fullmatch("<[a-z ]*>", one["text"]) and one["tokens"] <= 6 for one in drawn)
    assert len({one["text"] for one in drawn}) > 20
    assert ask("random", seed=3, max_tokens=6) == drawn[3]
    assert "2" in ask("random", seed=0, max_tokens=1)["error"]


def test_random_is_uniform_among_the_tokens_that_fit(ask):
    ask("init", regex="[0-2]|[A-Z]{9}")
    counts = Counter(ask("random", seed=seed, max_tokens=1)["text"] for seed in range(600))
    assert set(counts) == set("012")
    assert all(150 < count < 250 for count in counts.values())


def test_init_may_bring_the_tokenizer(start, models, ids):
    ask = start()
    assert "tokenizer" in ask("init", regex="a")["error"]
    ask("init", regex="a", tokenizer=(models / "llama" / "tokenizer.json").read_text())
    assert ask("allowed")["tokens"] == [ids["a"]]
    ask("init", allowed_tokens=[7, 5])
    assert ask("allowed")["tokens"] == [5, 7]


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ("{", "line 2, column 0"),
        ("[]", "expected a JSON object"),
        ({}, '"op"'),
        ({"op": "alowed"}, "did you mean allowed?"),
        ({"op": "init"}, "give one of schema"),
        ({"op": "init", "regex": "("}, "regex"),
        ({"op": "init", "shema": {}}, "did you mean schema?"),
        ({"op": "init", "schema": 3}, "expected a JSON Schema"),
        ({"op": "init", "regex": "a", "choice": ["a"]}, "choice does not go with regex"),
        ({"op": "init", "regex": "a", "whitespace": True}, "whitespace needs schema"),
        ({"op": "init", "regex": "1234", "max_tokens": 3}, "4"),
        ({"op": "init", "regex": "a", "tokenizer": "{"}, "line 1"),
        ({"op": "advance"}, 'advance needs "token"'),
        ({"op": "advance", "token": SIZE}, "from 0 to 330"),
        ({"op": "advance", "token": 10**30}, "token"),
        ({"op": "greedy", "logits": [0] * (SIZE - 1)}, "331 numbers"),
        ({"op": "greedy", "logits": [0] * (SIZE + 1)}, "331 numbers"),
        ({"op": "greedy", "logits": [1e39] * SIZE}, "item 0"),
        ({"op": "greedy", "logits": [float("nan")] * SIZE}, "column"),
        ({"op": "greedy", "logits": [0] * SIZE, "raw_token": -1}, "raw_token"),
        ({"op": "greedy", "logits": [0] * SIZE, "finish": 1}, "finish"),
        ({"op": "check", "text": 1}, "expected a string"),
        ({"op": "random", "seed": 1}, "max_tokens"),
    ],
)
def test_a_failure_changes_nothing(ask, ids, request_, message):
    ask("init", regex="12")
    ask("advance", token=ids["1"])
    reply = ask.line(request_ if isinstance(request_, str) else json.dumps(request_))
    assert list(reply) == ["error"]
    assert message in reply["error"]
    assert ask("allowed")["tokens"] == [ids["2"]]
    assert ask("result")["text"] == "1"


def test_a_bom_crlf_and_blank_lines_are_no_requests(tokenloom, models):
    lines = '\ufeff{"op": "allowed"}\r\n\r\n{"op": "init", "regex": "a"}\r\n{"op": "reset"}'
    done = tokenloom("guide", models / "llama", input=lines)
    replies = [json.loads(line) for line in done.stdout.splitlines()]
    assert (done.returncode, len(replies)) == (0, 3)
    assert "send init first" in replies[0]["error"]
    assert replies[2] == {"accepting": False}
