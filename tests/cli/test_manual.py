"""The man page and the shells' completion say what --help does."""

import re
import shlex
import subprocess

import pytest


def output_of(*words, **options):
    return subprocess.run(words, check=True, capture_output=True, text=True, **options).stdout


def flags_in_help(tokenloom, command):
    return set(re.findall(r"^  (--[\w-]+)", tokenloom(*command.split(), "--help").stdout, re.M))


@pytest.mark.parametrize("command", ["run", "serve", "inspect", "train lora", "data fim"])
def test_the_man_page_has_each_flag_of_a_command_in_its_section(tokenloom, command):
    source = tokenloom("manual").stdout
    page = re.sub(".\b", "", output_of("mandoc", "-T", "ascii", "-W", "error", input=source))
    section = re.search(rf"^   tokenloom {command} .*?(?=^ {{0,3}}\S)", page, re.M | re.S)[0]
    assert flags_in_help(tokenloom, command) - {"--help"} <= set(re.findall(r"--[\w-]+", section))
    assert re.search(r"^ +--kv-type WORD\n +How the KV cache stores", page, re.M)


def in_bash(script, line):
    words = " ".join(map(shlex.quote, line.split(" ")))
    ask = f"COMP_WORDS=({words}); COMP_CWORD={line.count(' ')}; _tokenloom; echo ${{COMPREPLY[@]}}"
    return set(output_of("bash", "-c", f"source {script}; {ask}").split())


def in_fish(script, line):
    ask = f"source {script}; complete -C '{line}'"
    offers = output_of("fish", "--no-config", "-c", ask, cwd=script.parent / "empty")
    return {offer.split("\t")[0] for offer in offers.splitlines()}


@pytest.mark.parametrize(("shell", "complete"), [("bash", in_bash), ("fish", in_fish)])
def test_commands_flags_and_words_are_completed(tokenloom, tmp_path, shell, complete):
    script = tmp_path / "script"
    script.write_text(tokenloom("completion", shell).stdout)
    (tmp_path / "empty").mkdir()
    assert complete(script, "tokenloom be") == {"bench"}
    assert complete(script, "tokenloom train ") == {"lora", "medusa"}
    assert complete(script, "tokenloom run model --kv-type ") == {"f16", "f32", "q8_0"}
    assert complete(script, "tokenloom run model --device ") == {"cpu", "vulkan"}
    assert complete(script, "tokenloom run ") == set()
    for command in ("run", "bench", "train lora"):
        assert complete(script, f"tokenloom {command} --") == flags_in_help(tokenloom, command)


def test_another_shell_is_refused(tokenloom):
    done = tokenloom("completion", "csh")
    assert done.returncode == 2 and "expected bash, zsh or fish; got csh" in done.stderr
