"""A full disk, or a kill, at each call that changes the disk in turn.

No finished file is damaged, and the command, run again, gives what an unbroken run gives.
"""

import itertools
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from batching import jsonl, lasting
from mock_hub import blob_name
from pulling import MODEL, NAME, WEIGHTS, contents

EXAMPLES = jsonl(
    *({"prompt": f"Row {i}:", "completion": " over one, under two."} for i in range(4))
)


@pytest.fixture(scope="module")
def failing_disk(tmp_path_factory):
    library = tmp_path_factory.mktemp("disk") / "failing_disk.so"
    source = Path(__file__).with_name("failing_disk.c")
    subprocess.run(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", library, source], check=True)
    return library


@pytest.fixture(params=["FULL_AT", "KILL_AT"])
def each_fault(request, tokenloom, failing_disk):
    """Yields whether the run was killed, after each that met the fault. Each finds `folder` as it
    was at first."""

    def runs(folder, *words):
        original = shutil.copytree(folder, folder.with_name("original"), symlinks=True)
        for call in itertools.count(1):
            shutil.rmtree(folder)
            shutil.copytree(original, folder, symlinks=True)
            done = tokenloom(*words, env={"LD_PRELOAD": failing_disk, request.param: call})
            if done.returncode == 0:
                assert call > 3
                return
            if request.param == "KILL_AT":
                assert done.returncode == -signal.SIGKILL
            else:
                assert done.returncode == 1
                assert "No space left on device" in done.stderr
            yield request.param == "KILL_AT"

    return runs


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "work").mkdir()
    return tmp_path / "work"


def finished(folder):
    """The files without those that are written under a hidden name."""
    return {name: data for name, data in contents(folder).items() if "/." not in f"/{name}"}


def test_pull_keeps_one_whole_commit_usable(user, hub, each_fault):
    old = user.pull()
    newer = MODEL | {WEIGHTS: MODEL[WEIGHTS][:5000], "config.json": b'{"model_type": "qwen2"}'}
    hub.publish(NAME, newer)
    blobs = {blob_name(*file): file[1] for file in [*MODEL.items(), *newer.items()]}
    for _ in each_fault(user.folder, "pull", NAME):
        assert contents(old) == MODEL
        for name, data in finished(user.folder / "blobs").items():
            assert name.endswith(".incomplete") or data == blobs[name]
        assert finished(user.pull(HF_HUB_OFFLINE=1)) in (MODEL, newer)
        assert finished(user.pull()) == newer
    assert contents(user.pull(HF_HUB_OFFLINE=1)) == newer


@pytest.mark.parametrize("name", ["model.gguf", "model"])
def test_convert_leaves_the_old_or_the_new(tokenloom, models, folder, each_fault, name):
    (folder / "model.gguf").write_bytes(b"the result of an earlier run")
    before = contents(folder)
    words = ["convert", models / "qwen2", "--threads=1"]
    unbroken = shutil.copytree(folder, folder.with_name("unbroken"))
    assert tokenloom(*words, unbroken / name).returncode == 0
    for killed in each_fault(folder, *words, folder / name):
        assert (finished if killed else contents)(folder) == before
        assert tokenloom(*words, folder / name).returncode == 0
        assert finished(folder) == contents(unbroken)
    assert contents(folder) == contents(unbroken)


def test_batch_keeps_its_results_and_resumes(tokenloom, models, folder, each_fault):
    requests, out = folder / "in.jsonl", folder / "out.jsonl"
    lines = [{"prompt": f"Row {i}", "seed": i} for i in range(6)]
    words = ["batch", models / "llama", requests, "--max-tokens=4", "--threads=1"]
    requests.write_text(jsonl(*lines[:2]))
    assert tokenloom(*words, "-o", out).returncode == 0
    earlier = out.read_bytes()
    requests.write_text(jsonl(*lines))
    expected = lasting(tokenloom(*words).stdout)
    words += ["-o", out, "--resume"]
    for killed in each_fault(folder, *words):
        assert out.read_bytes().startswith(earlier)
        assert killed or out.read_bytes().endswith(b"\n")
        assert tokenloom(*words).returncode == 0
        assert lasting(out.read_text()) == expected
    assert lasting(out.read_text()) == expected


@pytest.mark.parametrize("kind", ["lora", "medusa"])
def test_train_resumes_to_the_files_of_an_unbroken_run(tokenloom, models, folder, each_fault, kind):
    data, unbroken, out = folder.with_name("data.jsonl"), folder.with_name("whole"), folder / "out"
    data.write_text(EXAMPLES)
    words = ["train", kind, models / "qwen2", data, "--threads=1", "--block-size=32", "--resume"]
    words += ["--max-steps=2", "--save-steps=1", "-o"]
    assert tokenloom(*words, unbroken).returncode == 0
    expected = contents(unbroken)
    for _ in each_fault(folder, *words, out):
        assert all(contents(out).get(name, whole) == whole for name, whole in expected.items())
        assert tokenloom(*words, out).returncode == 0
        assert contents(out) == expected
    assert contents(out) == expected
