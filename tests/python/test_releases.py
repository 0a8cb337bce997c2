"""What each release in tests/releases promised still holds: names, programs and stored files."""

import json
import shutil
import subprocess
import sys

import pytest
import record

RELEASES = sorted(path.parent for path in record.ROOT.glob("tests/releases/*/names.txt"))
BUILD = record.ROOT / "build"


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def release(request):
    return request.param


@pytest.fixture
def stored(release, tmp_path):
    return shutil.copytree(release / "stored", tmp_path / "stored")


def test_every_name_keeps_its_type_and_place(release):
    promised = set((release / "names.txt").read_text().splitlines())
    assert len(promised) > 1000
    assert sorted(promised - record.public_names()) == []


def test_its_programs_give_the_tokens_of_transformers(
    release, fixtures, reference, environment, tmp_path
):
    flags = [f"-I{record.ROOT / 'include'}", f"-L{BUILD}", "-ltokenloom", f"-Wl,-rpath,{BUILD}"]
    built = tmp_path / "program"
    subprocess.run(["cc", "-Werror", release / "program.c", *flags, "-o", built], check=True)
    words = [fixtures / "models/llama", *map(str, reference["prompt_tokens"])]
    greedy = " ".join(map(str, reference["greedy_tokens"][:8]))
    for program in ([built], [sys.executable, release / "program.py"]):
        printed = subprocess.check_output([*program, *words], env=environment, text=True)
        assert printed.splitlines() == [greedy, greedy, greedy, '{"n":7}']


def run(folder, *flags, model=record.MODEL, prompt=record.PROMPT):
    words = ["run", model, prompt, "--report", "--max-tokens=2", "--logprobs=1", *flags]
    return json.loads(record.tokenloom(*words, folder=folder))


def test_its_prompt_cache_is_used_whole(stored):
    cached = run(stored, "--prompt-cache=prompt.cache")
    assert cached["usage"]["cached_tokens"] == cached["usage"]["prompt_tokens"] - 1
    assert cached["logprobs"] == run(stored)["logprobs"]


def test_its_converted_model_is_the_one_that_it_came_from(stored):
    converted = run(stored, model="model.gguf")
    assert converted["logprobs"] == run(stored, "--weights=q4_0")["logprobs"]


def test_its_adapter_and_heads_say_what_they_learnt(stored):
    assert run(stored, "--lora=lora", prompt="a is")["text"] != run(stored, prompt="a is")["text"]
    heads = run(stored, "--medusa-heads=medusa", "--max-tokens=8", "--draft-tokens=1")
    assert heads["drafts"]["proposed"] > 0


def test_its_checkpoint_is_resumed_to_the_adapter_that_it_would_have_given(stored):
    assert [path.name for path in (stored / "unfinished").iterdir()] == ["checkpoint.bin"]
    words = ["train", "lora", record.MODEL, "examples.jsonl", "-o", "unfinished", "--resume"]
    record.tokenloom(*words, *record.TRAINING, folder=stored)
    resumed, whole = (
        stored / name / "adapter_model.safetensors" for name in ("unfinished", "lora")
    )
    assert resumed.read_bytes() == whole.read_bytes()


def test_its_batch_job_is_resumed_and_gives_the_same_fields_and_tokens(stored):
    first, second = (stored / "results.jsonl").read_text().splitlines(keepends=True)
    (stored / "results.jsonl").write_text(first)
    words = ["batch", record.MODEL, "requests.jsonl", "-o", "results.jsonl", "--resume"]
    record.tokenloom(*words, "--max-tokens=4", "--seed=1", folder=stored)
    kept, added = (stored / "results.jsonl").read_text().splitlines(keepends=True)
    assert kept == first
    then, now = json.loads(second), json.loads(added)
    for field in ("usage", "drafts", "timings"):
        assert then.pop(field).keys() <= now[field].keys()
    assert then.items() <= now.items()
