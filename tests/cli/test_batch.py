"""tokenloom batch: lines, options, order, streams, and files as people save them."""

import json
import os
import pty
import re
import signal
import subprocess

import pytest
from batching import answer, jsonl, lasting, parsed, wait_until
from served import KEPT, TIDIED

SAMPLED = ("--seed", 7, "--temperature", 1, "--max-tokens", 6)
ENDLESS = {"prompt": "a", "max_tokens": 900_000, "ignore_eos": True}


@pytest.fixture
def batch(tokenloom, instruct):
    def run(text, *flags, status=0):
        data = text if isinstance(text, bytes) else text.encode()
        done = tokenloom("batch", instruct, *SAMPLED, *flags, input=data, text=False)
        assert done.returncode == status, done.stderr
        return parsed(done.stdout.decode())

    return run


@pytest.fixture
def report(tokenloom, instruct):
    def run(prompt, *flags):
        done = tokenloom("run", instruct, prompt, "--report", *SAMPLED, *flags)
        return answer(json.loads(done.stdout))

    return run


def test_each_result_equals_the_report_of_run(batch, report):
    cases = [
        ({"prompt": "Hello"}, []),
        ({"messages": [{"role": "user", "content": "Hello"}]}, []),
        ({"prompt": "Hello", "raw": True}, ["--raw"]),
        ({"prompt": "Hello", "seed": 8, "top_k": 5}, ["--seed", 8, "--top-k", 5]),
        ({"prompt": "Hello", "seed": None, "messages": None}, []),
        ({"prompt": "Hello", "system": "Hi", "logprobs": 2}, ["--system", "Hi", "--logprobs", 2]),
        ({"prompt": "Hello", "n": 3}, ["--n", 3]),
        ({"prompt": "Hello", "schema": {"enum": [1, 2]}}, ["--schema", '{"enum": [1, 2]}']),
    ]
    results = batch(jsonl(*(line for line, _ in cases)))
    assert [answer(r) for r in results] == [report("Hello", *flags) for _, flags in cases]
    assert [r["line"] for r in results] == list(range(1, len(cases) + 1))


def test_ids_are_taken_as_they_are(batch, report, tokenloom, instruct):
    ids = [int(word) for word in re.findall(r"\d+", tokenloom("tokenize", instruct, "Hi").stdout)]
    assert answer(batch(jsonl({"prompt": ids}))[0]) == report("Hi", "--raw")


def test_a_lines_list_or_guide_replaces_the_command_lines(batch):
    lines = [{}, {"choice": ["c"]}, {"regex": "d"}, {"schema": {"const": 5}}]
    text = jsonl(*({"prompt": "x"} | line for line in lines))
    results = batch(text, "--choice", "a", "--logit-bias", "1=1")
    assert [r["text"] for r in results] == ["a", "c", "d", "5"]
    results = batch(text, "--schema", '{"const": [1, 2]}', "--whitespace", "compact")
    assert [r["text"] for r in results] == ["[1,2]", "c", "d", "5"]


def test_a_line_can_force_a_tool_call(batch):
    parameters = {"type": "object", "properties": {"n": {"const": 3}}, "required": ["n"]}
    tool = {"type": "function", "function": {"name": "count", "parameters": parameters}}
    line = {"prompt": "x", "tools": [tool], "tool_choice": "required", "max_tokens": 80}
    call = batch(jsonl(line))[0]["tool_calls"][0]["function"]
    assert (call["name"], json.loads(call["arguments"])["n"]) == ("count", 3)
    flags = ("--tools", json.dumps([tool]), "--tool-choice", "required", "--max-tokens", 80)
    assert batch(jsonl({"prompt": "x"}), *flags)[0]["tool_calls"][0]["function"] == call


def test_an_id_comes_back_as_it_was_written(tokenloom, instruct):
    ids = ["123456789012345678901234567890", '"007"', "1.10", '{"row": [1, "é"]}']
    text = "".join(f'{{"id": {value}, "prompt": "x"}}\n' for value in ids)
    lines = tokenloom("batch", instruct, *SAMPLED, input=text).stdout.split("\n")
    assert all(f'"id": {value}, ' in lines[i] for i, value in enumerate(ids))


def test_results_keep_their_order_at_any_parallelism(tokenloom, instruct):
    lines = [{"id": i, "prompt": f"n{i}", "max_tokens": 40 - i, "logprobs": 1} for i in range(40)]
    runs = [
        lasting(tokenloom("batch", instruct, *SAMPLED, "--parallel", n, input=jsonl(*lines)).stdout)
        for n in (1, 3, 256)
    ]
    assert [entry[2] for entry in runs[0]] == list(range(40))
    assert runs[0] == runs[1] == runs[2]


BAD_LINES = [
    (b'{"prompt": "x"', "not JSON: column 14"),
    (b'{"prompt": "x"} {"prompt": "y"}', "not JSON"),
    (b"Hello", "pass --lines"),
    (b"[1, 2]", "expected a JSON object"),
    (b'{"prompt": "caf\xe9"}', "not valid UTF-8"),
    (b'{"prompt": "a\0b"}', "NUL bytes"),
    (b"{}", 'give "prompt" or "messages"'),
    (b'{"prompt": "x", "messages": []}', "not both"),
    (b'{"promt": "x"}', "did you mean prompt?"),
    (b'{"prompt": "x", "temprature": 1}', "did you mean temperature?"),
    (b'{"prompt": "x", "customer": 1}', 'can go in "id"'),
    (b'{"prompt": "x", "top_p": 2}', "top_p: expected a number from 0 to 1"),
    (b'{"prompt": 5}', "prompt: expected text or a list"),
    (b'{"prompt": ["a", "b"]}', "item 0 is not a token id"),
    (b'{"prompt": [1, 99999]}', "99999"),
    (b'{"prompt": "x", "raw": 1}', "raw: expected true or false"),
    (b'{"messages": "x"}', "messages: expected a list"),
    (b'{"prompt": "x", "regex": "a", "choice": ["b"]}', "give one guide"),
    (b'{"prompt": "x", "threads": 1}', "threads cannot be set by a line"),
    (b'{"prompt": "x", "draft_model": "m.gguf"}', "draft_model cannot be set by a line"),
    (b'{"prompt": "x", "id": ' + b"[" * 100_000 + b"]" * 100_000 + b"}", "not JSON"),
    (b'{"prompt": "' + b"a" * (17 << 20) + b'"}', "limited to 16 MiB"),
]


@pytest.mark.parametrize(("line", "message"), BAD_LINES, ids=[m for _, m in BAD_LINES])
def test_a_bad_line_gets_an_error_line_and_the_rest_go_on(batch, line, message):
    results = batch(line + b'\n\n{"prompt": "x"}\n' + line, status=1)
    assert [r["line"] for r in results] == [1, 3, 4]
    assert message in results[0]["error"]
    assert results[2]["error"] == results[0]["error"]
    assert "error" not in results[1]


def test_a_schema_in_a_line_is_never_a_file(batch, tmp_path):
    (tmp_path / "schema.json").write_text('{"const": 1}')
    line = {"id": "k", "prompt": "x", "schema": str(tmp_path / "schema.json")}
    result = batch(jsonl(line), status=1)[0]
    assert (result["id"], "text" in result) == ("k", False)


def test_stderr_names_the_first_failures_and_sums_up(tokenloom, instruct):
    done = tokenloom("batch", instruct, *SAMPLED, input='{"prompt": "x"}\n' + "{}\n" * 30)
    notes = done.stderr.splitlines()
    assert notes[0] == 'tokenloom: stdin: line 2: give "prompt" or "messages"'
    assert len(notes) == 11
    assert notes[-1].startswith("tokenloom: 31 results, 30 failed, 1 reached the token limit; ")


REQUESTS = [{"id": [1], "prompt": 'a "}] \\'}, {"id": 2, "prompt": "é\u2028\n", "stop": ["]"]}]
CLEAN = "".join(json.dumps(request, ensure_ascii=False) + "\n" for request in REQUESTS)
SAVED = {
    "bom": "\ufeff" + CLEAN,
    "joined": "\ufeff" + CLEAN.replace("\n", "\n\ufeff"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "blank lines": "\n \t\n" + CLEAN.replace("\n", " \n\n"),
    "no last newline": CLEAN[:-1],
    "array": json.dumps(REQUESTS),
    "indented array": "\ufeff\r\n" + json.dumps(REQUESTS, indent=2).replace("\n", "\r\n"),
    "indented objects": "\n".join(json.dumps(request, indent=2) for request in REQUESTS),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_gives_the_clean_files_results(batch, form):
    assert [(r["id"], answer(r)) for r in batch(SAVED[form])] == [
        (r["id"], answer(r)) for r in batch(CLEAN)
    ]


def test_an_array_goes_on_after_a_bad_item_and_says_if_it_is_cut(batch):
    text = '[{"prompt": "a"},\n5,\n{"prompt" "b"},\n{"prompt": "c"}'
    results = batch(text, status=1)
    assert [(r["line"], "error" in r) for r in results[:4]] == [
        (1, False),
        (2, True),
        (3, True),
        (4, False),
    ]
    assert "before its array is closed" in results[4]["error"]
    assert "before this request is closed" in batch(text[:-3], status=1)[3]["error"]


@pytest.mark.parametrize("text", ["", "\n", "\ufeff", "[]\n"])
def test_no_requests_give_no_results(batch, text):
    assert batch(text) == []


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("flags", [[], ["--lines"]])
def test_utf16_is_named_as_the_cause(tokenloom, instruct, tmp_path, encoding, flags):
    (tmp_path / "in").write_text(CLEAN, encoding=encoding)
    done = tokenloom("batch", instruct, tmp_path / "in", "-o", tmp_path / "out", *flags)
    assert done.returncode == 1
    assert "UTF-16" in done.stderr
    assert not (tmp_path / "out").exists()


def test_lines_takes_a_prompt_a_line(batch, report):
    prompts = ["[{x", ' {"prompt": "y"} ', "é"]
    results = batch("\ufeff" + "\r\n\r\n".join(prompts), "--lines", "--raw")
    assert [answer(r) for r in results] == [report(prompt, "--raw") for prompt in prompts]
    assert [r["line"] for r in results] == [1, 3, 5]


def test_a_result_appears_without_more_input(tokenloom, instruct):
    with tokenloom.start("batch", instruct, *SAMPLED, stdin=subprocess.PIPE) as process:
        for i in range(3):
            process.stdin.write(f'"id": {i}, "prompt": "x"}}\n{{' if i else '{"prompt": "x"}\n{')
            process.stdin.flush()
            assert json.loads(process.stdout.readline())["line"] == i + 1
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT


def test_a_closed_pipe_ends_the_work(tokenloom, instruct, tmp_path):
    (tmp_path / "in").write_text(jsonl({"prompt": "x"}, ENDLESS))
    with tokenloom.start("batch", instruct, tmp_path / "in", *SAMPLED) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.wait(60) == 0


def test_reading_pauses_behind_a_slow_line(tokenloom, instruct, tmp_path):
    slow = ENDLESS | {"max_tokens": 300}
    (tmp_path / "in").write_text(jsonl(slow, *({"id": i, "prompt": 0} for i in range(3000))))
    results = parsed(tokenloom("batch", instruct, tmp_path / "in").stdout)
    assert [r.get("id") for r in results] == [None, *range(3000)]

    (tmp_path / "in").write_text(jsonl(ENDLESS) + "{}\n" * 1_000_000)
    with (
        open(tmp_path / "in") as shared,
        tokenloom.start("batch", instruct, stdin=shared) as process,
    ):
        wait_until(lambda: os.lseek(shared.fileno(), 0, os.SEEK_CUR) > 0)
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(1)
        process.kill()
        assert os.lseek(shared.fileno(), 0, os.SEEK_CUR) <= 1 << 16


def test_a_terminal_gets_a_bar_that_is_erased(tokenloom, instruct, tmp_path):
    (tmp_path / "in").write_text(CLEAN)
    leader, follower = pty.openpty()
    with os.fdopen(leader, "rb", buffering=0) as screen, os.fdopen(follower, "wb") as terminal:
        tokenloom("batch", instruct, tmp_path / "in", *SAMPLED, stderr=terminal)
        shown = b""
        while b"a second" not in shown:
            shown += screen.read(4096)
    assert re.match(rb"\r\[ {20}\] +0%, 0 done.*\r\x1b\[Ktokenloom: 2 results", shown)


def test_messages_as_clients_keep_them_give_the_servers_prompt(tokenloom, served_model, server):
    request = {"messages": KEPT, "prompt_logprobs": 0, "max_tokens": 0}
    (result,) = parsed(tokenloom("batch", served_model, input=jsonl(request)).stdout)
    expected = server.post("/tokenize", {"messages": TIDIED})["tokens"]
    assert [entry["id"] for entry in result["prompt_logprobs"][1:]] == expected[1:]
