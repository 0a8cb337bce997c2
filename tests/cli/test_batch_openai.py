"""tokenloom batch on the lines of an OpenAI batch file."""

import json

import pytest
from batching import jsonl, parsed

CHAT = {"model": "any", "messages": [{"role": "user", "content": "Hello"}]}
FLAGS = ("--seed", 7, "--temperature", 1, "--max-tokens", 6)


def call(body=CHAT, url="/v1/chat/completions", **more):
    return {"custom_id": "a", "method": "POST", "url": url, "body": body} | more


def test_each_endpoint_answers_what_run_does(tokenloom, instruct):
    text = jsonl(
        call(),
        call({"prompt": ["Hello", "Bye"], "seed": 8}, "/v1/completions", custom_id="b"),
        call({"input": "Hello"}, "/v1/responses", custom_id="c"),
    )
    done = tokenloom("batch", instruct, *FLAGS, input=text)
    assert done.returncode == 0
    results = parsed(done.stdout)
    assert [(r["custom_id"], r["response"]["status_code"], r["error"]) for r in results] == [
        (name, 200, None) for name in "abc"
    ]
    assert len({r["id"] for r in results}) == 3

    def run(*words):
        return json.loads(tokenloom("run", instruct, *FLAGS, "--report", *words).stdout)["text"]

    chat, completion, response = (r["response"]["body"] for r in results)
    assert chat["choices"][0]["message"]["content"] == run("Hello")
    assert response["output"][0]["content"][0]["text"] == run("Hello")
    assert [choice["text"] for choice in completion["choices"]] == [
        run(prompt, "--raw", "--seed", 8) for prompt in ("Hello", "Bye")
    ]


@pytest.mark.parametrize(
    ("line", "code"),
    [
        (call(url="/v1/embeddings"), "invalid_url"),
        (call(method="GET"), "invalid_method"),
        (call(body=None), "invalid_request"),
        (call(temperature=0), "invalid_request"),
    ],
)
def test_a_bad_envelope_gets_an_error_and_no_response(tokenloom, instruct, line, code):
    done = tokenloom("batch", instruct, *FLAGS, input=jsonl(line, call()))
    bad, good = parsed(done.stdout)
    assert done.returncode == 1
    assert (bad["custom_id"], bad["response"], bad["error"]["code"]) == ("a", None, code)
    assert good["response"]["status_code"] == 200


@pytest.mark.parametrize("field", [{"stream": True}, {"top_p": 2}, {"draft_model": "m.gguf"}])
def test_a_bad_body_gets_a_400_that_resuming_remembers(tokenloom, instruct, tmp_path, field):
    words = ("batch", instruct, *FLAGS, "-o", tmp_path / "out", "--resume")
    for _ in range(2):
        done = tokenloom(*words, input=jsonl(call(CHAT | field), call()))
        assert (done.returncode, ", 1 failed" in done.stderr) == (1, True)
    response = parsed((tmp_path / "out").read_text())[0]["response"]
    assert (response["status_code"], response["body"]["error"]["param"]) == (400, *field)
