"""The Windows build, under Wine, does what this machine's does. `make test-windows` runs this."""

import json
import re
import shutil
import subprocess

import pytest
from batching import jsonl, lasting
from compare_arm import BENCH, SAMPLE, parsed
from conftest import ROOT, Command, find_command
from installed import build_with_cmake, output_of, pkg_config
from test_guide import *  # noqa: F403 - its tests run here with this file's `tokenloom`

BUILD = ROOT / "build-windows"
DIST = BUILD / "dist"
TOOLS = "x86_64-w64-mingw32-"
WINE = {
    "WINEPREFIX": str(BUILD / "wine"),
    "WINEDEBUG": "-all",
    "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe=",
    "WINEPATH": str(DIST / "bin"),
    "LC_ALL": "C.UTF-8",
}
NAME = "Grüße 日本語 😀"


class UnderWine(Command):
    def __init__(self, path, scratch):
        super().__init__(path, scratch)
        self.environment |= WINE

    def line(self, arguments):
        return ["wine", *super().line(arguments)]


@pytest.fixture(scope="session", autouse=True)
def wine_server():
    """Started by a test instead, Wine's services would hold that test's pipes open."""
    quiet = {"env": WINE, "timeout": 600, "stdout": None, "stderr": None}
    (BUILD / "wine").mkdir(exist_ok=True)
    Command("wineserver", BUILD)("--persistent", **quiet)
    try:
        assert Command("wine", BUILD)("wineboot", **quiet).returncode == 0
        yield
    finally:
        Command("wineserver", BUILD)("--kill", **quiet)


@pytest.fixture
def tokenloom(tmp_path):
    return UnderWine(DIST / "bin" / "tokenloom.exe", tmp_path)


@pytest.fixture
def linux(tmp_path):
    return find_command(tmp_path)


@pytest.fixture
def both(tokenloom, linux):
    """The standard output, which must be the same bytes on both systems."""

    def run(*words, **options):
        done, expected = (system(*words, text=False, **options) for system in (tokenloom, linux))
        assert (done.returncode, expected.returncode) == (0, 0), done.stderr
        assert done.stdout == expected.stdout
        return done.stdout

    return run


def on_drive(path):
    return "Z:" + str(path).replace("/", "\\")


@pytest.mark.parametrize(
    "model", ["gpt2", "gemma2", "llama-q8_0.gguf", "llama-q4_0.gguf", "split-00001-of-00003.gguf"]
)
def test_the_logits_are_those_of_linux(tokenloom, linux, models, model):
    words = ["bench", models / model, *BENCH.split()]
    expected = parsed(linux(*words))
    for isa, name in (("auto", expected["isa"]), ("scalar", "scalar")):
        got = parsed(tokenloom(*words, "--isa", isa))
        assert (got["isa"], got["logits_hash"]) == (name, expected["logits_hash"])


def test_a_seed_gives_the_same_tokens_from_a_prompt_outside_any_code_page(tokenloom, linux, models):
    words = ["run", models / "qwen3.gguf", "--raw", NAME, *SAMPLE.split()]
    got, expected = parsed(tokenloom(*words)), parsed(linux(*words))
    assert len(set(expected["tokens"])) > 5
    for field in ("text", "tokens", "logprobs"):
        assert got[field] == expected[field]


def test_no_vector_move_needs_more_alignment_than_the_stack_has():
    code = output_of(TOOLS + "objdump", "-d", "--no-show-raw-insn", DIST / "bin" / "tokenloom.exe")
    moves = re.findall(r"\bvmov(ap[sd]|dqa\d*|up[sd]|dqu\d*) (?=.*\().*%[yz]mm", code)
    assert moves
    assert not [move for move in moves if "a" in move]


def test_streams_are_binary(both, models):
    text = f"a\r\nb\n\x1a{NAME}\n".encode()
    ids = both("tokenize", models / "gpt2", input=text)
    assert both("tokenize", models / "gpt2", "--decode", input=ids) == text


@pytest.mark.parametrize("word", ["*", 'a "b" \\', ""])
def test_arguments_arrive_as_they_were_given(both, models, word):
    both("tokenize", models / "gpt2", word, cwd=models)


@pytest.mark.parametrize("out", ["model.gguf", "folder"])
def test_long_paths_with_backslashes_and_any_letters(tokenloom, linux, models, tmp_path, out):
    source = shutil.copytree(models / "llama", tmp_path / NAME / "llama")
    deep = tmp_path.joinpath(*[NAME * 5] * 5)
    done = tokenloom("convert", on_drive(source), on_drive(deep / out))
    assert done.returncode == 0, done.stderr
    assert linux("convert", source, tmp_path / out).returncode == 0
    assert [path.name for path in deep.iterdir()] == [out]
    output_of("diff", "-r", deep / out, tmp_path / out)


def test_a_batch_resumes_and_never_writes_over_its_input(tokenloom, linux, models, tmp_path):
    requests, results = tmp_path / f"{NAME}.jsonl", tmp_path / f"{NAME}.out"
    requests.write_text(jsonl(*({"prompt": prompt, "max_tokens": 5} for prompt in "abc")))
    words = ["batch", models / "gpt2", requests, "--seed", 1]
    expected = linux(*words).stdout
    results.write_text(expected[: expected.index("\n") + 30])
    done = tokenloom(*words, "-o", results, "--resume")
    assert done.returncode == 0, done.stderr
    assert lasting(results.read_text()) == lasting(expected)
    assert "is the input itself" in tokenloom(*words, "-o", requests, "--overwrite").stderr


def test_a_prompt_cache_is_written_read_and_replaced(tokenloom, instruct, tmp_path):
    flags = ["--raw", "--report", "--max-tokens", 1, "--prompt-cache", tmp_path / NAME]
    reports = [parsed(tokenloom("run", instruct, "a b " * n, *flags)) for n in (20, 90, 91)]
    first, second, third = (report["usage"]["cached_tokens"] for report in reports)
    assert 0 == first < second < third


def test_training_gives_the_same_adapter(tokenloom, linux, models, tmp_path):
    data = tmp_path / "data.jsonl"
    data.write_text(jsonl(*({"text": f"{NAME} {number}"} for number in range(8))))
    words = ["train", "lora", models / "llama", data, "--max-steps", 3, "--save-steps", 1]
    for system, out in ((tokenloom, "got"), (linux, "expected")):
        done = system(*words, "--seed", 1, "-o", tmp_path / out)
        assert done.returncode == 0, done.stderr
    weights = [tmp_path / out / "adapter_model.safetensors" for out in ("got", "expected")]
    assert weights[0].read_bytes() == weights[1].read_bytes()


def test_a_chat_is_saved(both, tokenloom, instruct, tmp_path):
    flags = ["--seed", 1, "--max-tokens", 4]
    both("chat", instruct, *flags, input=f"{NAME}\r\nmore\n".encode())
    saved = tmp_path / NAME
    saved.write_text("old")
    assert tokenloom("chat", instruct, *flags, input=f"{NAME}\n/save {saved}\n").returncode == 0
    assert json.loads(saved.read_text())["messages"][0]["content"] == NAME


@pytest.mark.parametrize("now", ["2027-01-03T00:05:09", "2024-12-30T13:00:00", "1950-02-28"])
def test_templates_write_dates_alike(both, tmp_path, now):
    letters = [*"aAbBcCdDeFgGhHIjklmMnpPrRStTuUVwWxXyY%", "-d", "_m", "0e", "^b", "4d", "Ey", "Q"]
    formats = "|".join("%" + letter for letter in letters)
    (tmp_path / "date.jinja").write_text("{{ strftime_now('" + formats + "') }}")
    both("template", "--file", tmp_path / "date.jinja", "--now", now, input=b"{}")


def test_a_template_that_fails_unwinds_the_stack(tokenloom, tmp_path):
    (tmp_path / "t.jinja").write_text("{% for i in [1] %}{{ raise_exception('no') }}{% endfor %}")
    done = tokenloom("template", "--file", tmp_path / "t.jinja", input="{}")
    assert (done.returncode, done.stderr[-3:]) == (1, "no\n")


def test_a_reader_that_leaves_is_no_failure(tokenloom, instruct):
    flags = ["--ignore-eos", "--max-tokens", 900000, "--seed", 1]
    process = tokenloom.start("run", instruct, "hi", *flags, stderr=subprocess.DEVNULL)
    try:
        process.stdout.read(1)
        process.stdout.close()
        assert process.wait(60) == 0
    finally:
        process.kill()


def test_the_server_is_refused_by_name(tokenloom, models):
    done = tokenloom("serve", models / "llama", "--port", 0)
    assert done.returncode == 2
    assert "leaves out the server (TOKENLOOM_SERVER)" in done.stderr


def test_the_cache_is_read_and_downloads_are_refused_by_name(tokenloom, models, tmp_path, hub):
    repository = tmp_path / NAME / "hub" / "models--owner--tiny"
    shutil.copytree(models / "gpt2", repository / "snapshots" / ("a" * 40))
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text("a" * 40)
    env = {"HF_HOME": on_drive(tmp_path / NAME), "HF_HUB_OFFLINE": None, "HF_ENDPOINT": hub.address}
    assert tokenloom("tokenize", "owner/tiny", "hi", env=env).returncode == 0
    done = tokenloom("run", "owner/other", "hi", env=env)
    assert done.returncode == 1
    assert "leaves out downloads (TOKENLOOM_DOWNLOADS)" in done.stderr


def test_the_libraries_export_the_public_functions_and_need_only_windows():
    headers = "".join(path.read_text() for path in (DIST / "include").rglob("*.h"))
    declared = set(re.findall(r"^TL_API [^(;]*\b(tl_\w+)\(", headers, re.MULTILINE))
    dll, command = (
        output_of(TOOLS + "objdump", "-p", DIST / "bin" / name)
        for name in ("libtokenloom.dll", "tokenloom.exe")
    )
    assert set(re.findall(r"^\t\[ *\d+\] (\w+)$", dll, re.MULTILINE)) == declared
    names = output_of(TOOLS + "nm", "-gj", "--defined-only", DIST / "lib" / "libtokenloom.a")
    assert {name for name in names.split() if not name.startswith("tl__")} == declared
    needed = {name.lower() for name in re.findall(r"DLL Name: (\w+)", dll + command)}
    assert needed <= {"advapi32", "kernel32", "msvcrt"}


def test_the_examples_build_with_cmake(linux, models, tmp_path):
    flags = [f"-DCMAKE_TOOLCHAIN_FILE={ROOT}/cmake/mingw.cmake", "-DCMAKE_EXE_LINKER_FLAGS=-static"]
    build_with_cmake(DIST, tmp_path, *flags)
    for name, words in (("generate", ["Hello"]), ("guide", [])):
        expected = output_of(linux.path.with_name(f"example_{name}"), models / "gpt2", *words)
        done = UnderWine(tmp_path / f"{name}.exe", tmp_path)(models / "gpt2", *words)
        assert (done.returncode, done.stdout.rstrip()) == (0, expected.rstrip())


def test_what_stands_in_for_the_c_library(models, tmp_path):
    sources = [ROOT / "tests/base/on_windows.c", ROOT / "src/base/windows/library.c"]
    flags = ["-O1", "-D_CRT_RAND_S", "-I", ROOT / "src", "-include", "base/windows/library.h"]
    flags += pkg_config(DIST, "--cflags", "--libs")
    output_of(TOOLS + "gcc-posix", *sources, *flags, "-o", tmp_path / "check.exe")
    shutil.copy(models / "gpt2" / "tokenizer.json", tmp_path / "日本語.json")
    done = UnderWine(tmp_path / "check.exe", tmp_path)(cwd=tmp_path)
    assert done.stdout == "memmem 1, fmaf 1, paths 1"
