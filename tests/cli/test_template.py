"""tokenloom template, and how run uses a chat template."""

import json

import pytest

MESSAGES = [{"role": "user", "content": "hi"}]


@pytest.fixture
def report(tokenloom, instruct):
    def run(*words):
        flags = ["--report", "--max-tokens", 2, "--logprobs", 0, "--seed", 1]
        done = tokenloom("run", instruct, *flags, *words)
        assert done.returncode == 0, done.stderr
        result = json.loads(done.stdout)
        assert result.pop("timings")["load_ms"] > 0
        return result

    return run


def test_run_uses_the_template_unless_raw(report):
    assert report("hi") == report("--raw", "user:hi<|endoftext|>assistant:")
    assert report("hi") != report("--raw", "hi")


def test_run_takes_a_system_message_and_variables(report):
    got = report("hi", "--system", "s", "--chat-template-kwargs", '{"mood": 1}')
    assert got == report("--raw", "system:s<|endoftext|>user:hi<|endoftext|>1assistant:")


def test_run_takes_a_template_as_a_file_or_as_text(report, tmp_path):
    source = "Q {{ messages[0].content }}{{ eos_token }}"
    (tmp_path / "t.jinja").write_bytes(f"\ufeff{source}\r\n".encode())
    expected = report("--raw", "Q hi<|endoftext|>")
    assert report("hi", "--chat-template", source) == expected
    assert report("hi", "--chat-template", tmp_path / "t.jinja") == expected


def test_a_special_token_in_the_prompt_stays_text(tokenloom, instruct, report):
    typed = tokenloom("tokenize", instruct, "user:<|endoftext|>", "--no-parse-special", "--count")
    rest = tokenloom("tokenize", instruct, "<|endoftext|>assistant:", "--count")
    assert report("<|endoftext|>")["usage"]["prompt_tokens"] == int(typed.stdout) + int(rest.stdout)


def test_an_end_token_of_the_tokenizer_alone_stops_unprinted(report, instruct):
    (instruct / "tokenizer_config.json").write_text('{"eos_token": "a"}')
    got = report("hi", "--logit-bias", "65=100")
    assert (got["text"], got["tokens"], got["finish_reason"]) == ("", [], "stop")


def test_a_broken_template_fails_only_what_needs_it(tokenloom, instruct, report):
    (instruct / "chat_template.jinja").write_text("\n{{ 1 + }}")
    done = tokenloom("run", instruct, "hi")
    assert (done.returncode, done.stdout) == (1, "")
    assert "chat_template.jinja:2: " in done.stderr
    assert "--raw" in done.stderr
    assert report("--raw", "hi") == report("hi", "--chat-template", "{{ messages[0].content }}")


def test_a_system_message_needs_a_template(tokenloom, models):
    done = tokenloom("run", models / "llama", "hi", "--system", "s")
    assert done.returncode == 1
    assert "--system needs a chat template" in done.stderr


def test_template_renders_a_models_own_exactly(tokenloom, instruct):
    (instruct / "model.safetensors").unlink()
    done = tokenloom("template", instruct, input="\ufeff" + json.dumps(MESSAGES) + "\r\n")
    assert (done.returncode, done.stdout, done.stderr) == (0, "user:hi<|endoftext|>", "")


def test_template_prints_the_ids_of_transformers(tokenloom, models):
    folder = models.parent / "chat"
    case = json.loads((folder / "cases.jsonl").read_text().splitlines()[12])
    done = tokenloom(
        "template", folder / "vocabulary.gguf", "--ids", input=json.dumps(case["context"])
    )
    assert [int(word) for word in done.stdout.split()] == case["ids"]


def test_a_file_alone_gets_the_context_unchanged_and_the_given_time(tokenloom, tmp_path):
    file = tmp_path / "t.jinja"
    file.write_text("{{ x }} {{ tools is defined }} {{ strftime_now('%a %d %b %Y %H:%M') }}")
    done = tokenloom("template", "--file", file, "--now", "2026-01-15T12:30:00", input='{"x": 1}')
    assert done.stdout == "1 False Thu 15 Jan 2026 12:30"


@pytest.mark.parametrize(
    ("source", "context", "message"),
    [
        ("a{{ raise_exception('no tools') }}", "{}", "no tools"),
        ("{% if %}", "{}", "t.jinja:1: "),
        ("a", '{\n"x": }', "line 2"),
        ("a", "", "the conversation"),
    ],
)
def test_a_failed_rendering_prints_only_its_cause(tokenloom, tmp_path, source, context, message):
    (tmp_path / "t.jinja").write_text(source)
    done = tokenloom("template", "--file", tmp_path / "t.jinja", input=context)
    assert (done.returncode, done.stdout) == (1, "")
    assert message in done.stderr
    assert done.stderr.count("\n") == 1
