"""What all commands share: help, wrong usage, exit statuses and where output goes."""

import os
import pty
import re

import pytest
from mock_hub import Hub
from pulling import NAME, User, serving

COMMANDS = [
    "run",
    "chat",
    "batch",
    "serve",
    "template",
    "tokenize",
    "guide",
    "validate",
    "detect",
    "bench",
    "inspect",
    "convert",
    "perplexity",
    "pull",
]


def test_version(tokenloom):
    assert re.fullmatch(r"tokenloom \d+\.\d+\.\d+\n", tokenloom("--version").stdout)


@pytest.mark.parametrize("word", ["--help", "-h", "help"])
def test_help_lists_the_commands(tokenloom, word):
    done = tokenloom(word)
    assert (done.returncode, done.stderr) == (0, "")
    assert all(f"\n  {command} " in done.stdout for command in COMMANDS)


def test_no_command_is_wrong_usage(tokenloom):
    done = tokenloom()
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("Usage: ")


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_with_an_example(tokenloom, command):
    done = tokenloom(command, "--help")
    assert (done.returncode, done.stderr) == (0, "")
    assert f"Example:\n  tokenloom {command} " in done.stdout
    assert tokenloom("help", command).stdout == done.stdout


def test_help_lists_only_the_options_that_apply(tokenloom):
    assert "--top-p X" in tokenloom("run", "--help").stdout
    bench = tokenloom("bench", "--help").stdout
    assert "--threads N" in bench
    assert "--top-p" not in bench


@pytest.mark.parametrize("command", ["bench", "perplexity"])
@pytest.mark.parametrize("flag", ["--draft-model", "--amateur-model", "--prompt-cache"])
def test_a_command_that_makes_no_request_refuses_what_only_they_use(tokenloom, command, flag):
    done = tokenloom(command, "absent/model", flag, "x")
    assert done.returncode == 2
    assert flag in done.stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("rnu a/b", 'unknown command "rnu"; did you mean run?'),
        ("run", "run takes MODEL [PROMPT]"),
        ("run a/b one two", 'unexpected argument "two"'),
        ("run a/b x --temprature 1", "did you mean --temperature?"),
        ("run a/b x --temp 1", "unknown flag --temp; did you mean --temperature?"),
        ("run a/b x --top_p=1", "unknown flag --top_p; did you mean --top-p?"),
        ("run a/b x -seed 1", "did you mean --seed?"),
        ("run a/b x --reprot", "did you mean --report?"),
        ("run a/b -x", "put -- before text that starts with a dash"),
        ("run a/b x --seed", "--seed needs a value"),
        ("run a/b x --revision=", "--revision needs a value"),
        ("run a/b x --raw=1", "takes no value"),
        ("run a/b x --top-p 1.5", "top_p: expected a number from 0 to 1; got 1.5"),
        ("run a/b x --device cuda", "device: expected one of cpu, vulkan, vulkan:N; got cuda"),
        ("run a/b x --device vulkan:", "got vulkan:"),
        ("run a/b x --device vulkan:N", "got vulkan:N"),
        ("run a/b x --device vulkan:-1", "got vulkan:-1"),
        ("train lora a/b d -o o --device vulkan", "training runs only on the cpu"),
        ("inspect", "inspect takes MODEL or --devices"),
        ("inspect a/b --devices", "inspect takes MODEL or --devices"),
        ("inspect --devices --tensors", "--tensors describes a model"),
        ("run a/b x --prompt-file p", "not both"),
        ("run a/b x --logprobs 1", "--logprobs needs --report"),
        ("run a/b x --json", "--json does not apply to run"),
        ("run a/b x --raw --system s", "--system does not apply with --raw"),
        ("run a/b x --chat-template-kwargs [1]", "expected a JSON object"),
        ("chat", "chat takes MODEL"),
        ("chat a/b --raw", "--raw does not apply to chat"),
        ("batch a/b in --resume", "--resume needs a file"),
        ("batch a/b in -o out --resume --overwrite", "not both"),
        ("batch a/b in -o", "needs a value"),
        ("batch a/b in --parallel 0", "--parallel: expected an integer from 1 to 256"),
        ("template", "template takes a MODEL, --file or both"),
        ("template --file t --ids", "--ids needs a MODEL"),
        ("template --file t --now 2026-02-30T12:00:00", "--now: expected a time"),
        ("bench a/b --top-p 0.5", "--top-p does not apply to bench"),
        ("bench a/b --repeat 0", "--repeat: expected an integer from 1 to 1000; got 0"),
        ("bench a/b --depth 1k", "got 1k"),
        ("bench a/b --prompt-tokens 0 --new-tokens 0", "nothing is timed"),
        ("convert a/b", "convert takes MODEL OUT"),
        ("perplexity a/b", "perplexity takes MODEL FILE"),
        ("inspect a/b --threads 1", "--threads does not apply to inspect"),
        ("pull a/b --weights q8_0", "--weights does not apply to pull"),
    ],
)
def test_wrong_usage_gets_one_line_and_status_2(tokenloom, line, message):
    done = tokenloom(*line.split())
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
    assert done.stderr.count("\n") == 1


@pytest.mark.parametrize("command", COMMANDS)
def test_a_missing_model_gets_one_line_and_status_1(tokenloom, tmp_path, command):
    second = {"convert": [tmp_path / "out.gguf"], "perplexity": [__file__]}.get(command, [])
    done = tokenloom(command, tmp_path / "absent.gguf", *second)
    assert (done.returncode, done.stdout) == (1, "")
    assert "absent.gguf" in done.stderr
    assert done.stderr.count("\n") == 1


def test_a_full_disk_is_a_failure(tokenloom):
    with open("/dev/full", "w") as full:
        done = tokenloom("--version", stdout=full)
    assert done.returncode == 1
    assert "No space left" in done.stderr


@pytest.fixture
def hub():
    yield from serving(Hub())


def test_a_terminal_gets_a_progress_bar_that_is_erased(tokenloom, hub):
    User(tokenloom, hub)
    leader, follower = pty.openpty()
    with os.fdopen(leader, "rb", buffering=0) as screen, os.fdopen(follower, "wb") as terminal:
        assert tokenloom("pull", NAME, stderr=terminal).returncode == 0
        os.write(follower, b"$")
        shown = b""
        while not shown.endswith(b"$"):
            shown += screen.read(4096)
    assert re.search(rb"model\.safetensors +\[#{20}\] 100% of 0\.3 MB", shown)
    assert shown.endswith(b"\r\x1b[K$")


def test_a_pipe_gets_no_progress_bar(tokenloom, hub):
    User(tokenloom, hub)
    done = tokenloom("pull", NAME)
    assert (done.returncode, done.stderr) == (0, "")
