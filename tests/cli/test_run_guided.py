"""tokenloom run under a guide. A bias makes the tiny model want what each test needs."""

import json
import re

import pytest

STRING = {"type": "string"}
UNENFORCEABLE = {"type": "array", "prefixItems": [STRING] * 2, "minItems": 2, "uniqueItems": True}


def record(**properties):
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


@pytest.fixture
def run(tokenloom, models):
    ids = json.loads((models / "llama" / "tokenizer.json").read_text())["model"]["vocab"]

    def call(*flags, wants=(), model=models / "llama"):
        """`wants` lists pieces of the vocabulary, the most wanted first."""
        words = [json.dumps(flag) if isinstance(flag, dict) else flag for flag in flags]
        for place, piece in enumerate(wants):
            words += ["--logit-bias", f"{ids[piece]}={100 - 25 * place}"]
        return tokenloom("run", model, "The loom", *words)

    return call


@pytest.fixture
def report(run):
    def call(*flags, **settings):
        done = run("--report", *flags, **settings)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return call


@pytest.mark.parametrize("whitespace", ["spaced", "compact", "free"])
def test_a_model_that_favours_newlines_still_ends_at_the_closing_brace(report, whitespace):
    result = report("--json-object", "--whitespace", whitespace, wants=["Ċ", "{", "}"])
    assert re.fullmatch(r"\{\n{0,40}\}", result["text"])
    assert result["finish_reason"] == "stop"


def test_two_required_strings_are_closed_within_twenty_tokens(report):
    result = report("--schema", record(a=STRING, b=STRING), "--max-tokens", 20, wants="x")
    assert json.loads(result["text"]) == {"a": "xx", "b": ""}
    assert (result["finish_reason"], result["budget_steered"]) == ("length", True)


def test_a_shortened_answer_is_pointed_out(run):
    done = run("--schema", STRING, "--max-tokens", 4, wants="x")
    assert (done.returncode, done.stdout) == (0, '"xx"\n')
    assert "closed early" in done.stderr


def test_a_limit_below_the_shortest_document_is_refused_before_generating(run):
    done = run("--regex", "[0-9]{12}", "--max-tokens", 5)
    assert (done.returncode, done.stdout) == (1, "")
    assert re.search("max_tokens.* 12 ", done.stderr)


def test_max_length_holds_against_a_model_that_keeps_writing(report):
    assert report("--schema", STRING | {"maxLength": 5}, wants="x")["text"] == '"xxxxx"'


def test_a_broken_pattern_is_refused_by_name(run):
    done = run("--schema", STRING | {"pattern": "(a"})
    assert (done.returncode, done.stdout) == (1, "")
    assert "pattern" in done.stderr


def test_thirty_tools_with_long_strings_are_enforced(report):
    long = STRING | {"maxLength": 50000}
    tools = [record(name={"const": f"tool{number}"}, text=long) for number in range(30)]
    result = report("--schema", {"anyOf": tools}, "--max-tokens", 48, wants="x")
    assert re.fullmatch(r'\{"name": "tool[12]?\d", "text": "x+"\}', result["text"])


def test_shorthand_classes_work_inside_brackets(report):
    schema = STRING | {"pattern": r"^\d{3}-[\w-]+$"}
    result = report("--schema", schema, "--max-tokens", 9, wants="-7")
    assert result["text"] == '"777----"'


def test_a_left_recursive_grammar(report):
    grammar = 'root ::= root "," [a-z] | [a-z]'
    assert report("--grammar", grammar, "--max-tokens", 6, wants=",x")["text"] == "x,x,x"


def test_only_the_escapes_of_json_are_allowed(report):
    flags = ["--schema", STRING, "--max-tokens", 12, "--presence-penalty", 60]
    assert json.loads(report(*flags, wants="\\'n")["text"]).startswith("\n'")


def test_keys_come_in_the_schemas_order(report):
    result = report("--schema", record(why={"type": "null"}, answer={"type": "boolean"}))
    assert list(json.loads(result["text"])) == ["why", "answer"]


def test_choices_repeat_and_tokens_add_up(report):
    assert report("--choice", "red", "--choice", "blue", wants="b")["text"] == "blue"
    flags = ["--allowed-tokens", "65,66", "--allowed-tokens", "[67]", "--temperature", 100]
    assert set(report(*flags, "--seed", 1, "--max-tokens", 40)["tokens"]) == {65, 66, 67}


def test_a_leading_space_survives_a_detokenizer_that_drops_it(report, instruct):
    tokenizer = json.loads((instruct / "tokenizer.json").read_text())
    pieces = ["<|endoftext|>", "▁", "a", "▁a"]
    metaspace = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always"}
    tokenizer |= {"pre_tokenizer": metaspace, "decoder": metaspace, "post_processor": None}
    tokenizer["model"] = {"type": "Unigram", "unk_id": 0, "vocab": [[p, -1.0] for p in pieces]}
    (instruct / "tokenizer.json").write_text(json.dumps(tokenizer))
    assert report("--choice", " a a", model=instruct)["text"] == " a a"


@pytest.mark.parametrize(
    ("flag", "text", "broken"),
    [("--schema", '{"const":\r\n 7}', '{"const": }'), ("--grammar", 'root ::= "7"', "root ::= (")],
)
def test_a_flag_takes_a_file_and_messages_name_it(run, tmp_path, flag, text, broken):
    path = tmp_path / "order {1}.txt"
    path.write_bytes(f"\ufeff{text}\r\n".encode())
    assert run(flag, path).stdout == run(flag, text).stdout == "7\n"
    path.write_text(broken)
    for name in (path, tmp_path / "absent.json"):
        done = run(flag, name)
        assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
        assert str(name) in done.stderr


def test_a_keyword_that_cannot_be_enforced_is_refused_or_checked_afterwards(run, report):
    done = run("--schema", UNENFORCEABLE)
    assert (done.returncode, done.stdout) == (1, "")
    assert "uniqueItems" in done.stderr

    flags = ["--schema", UNENFORCEABLE, "--unenforced", "warn", "--max-tokens", 10]
    done = run(*flags, "--report", wants='"]')
    result = json.loads(done.stdout)
    assert (done.returncode, result["text"], result["valid"]) == (1, '["", ""]', False)
    assert result["finish_reason"] == "error"
    assert "uniqueItems" in result["error"]
    assert "uniqueItems" in result["notes"][0]
    assert done.stderr.count("uniqueItems") >= 2

    assert report(*flags, wants="x")["valid"] is True


def test_trace_goes_to_stderr_without_report(run, report):
    flags = ["--regex", "[0-9]{2}", "--trace"]
    lines = run(*flags).stderr.splitlines()
    steps = [json.loads(line) for line in lines if line.startswith("{")]
    assert [step["token"] for step in steps] == report(*flags)["tokens"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--json-object --regex a", "regex does not go with json_object"),
        ("--regex a --whitespace free", "whitespace needs schema or json_object, and does not go"),
        ("--property-order any", "property_order needs schema or json_object"),
        ("--choice a --ignore-eos", "ignore_eos does not go with choice"),
        ("--budget cut", "budget needs a guide"),
        ("--allowed-tokens 1,x", "allowed_tokens: expected token ids"),
        ("--draft psychic", "draft: expected one of"),
    ],
)
def test_options_that_cannot_work_are_refused_before_the_model_is_sought(tokenloom, line, message):
    done = tokenloom("run", "absent/model", "x", *line.split())
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
