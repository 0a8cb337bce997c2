"""examples/distilgpt2_suite.py, with a tiny model in place of DistilGPT-2."""

import importlib
import json

import pytest
from batching import parsed
from conftest import ROOT


@pytest.fixture
def suite(tokenloom, served_model, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    flags = [f"--command={tokenloom.path}", f"--model={served_model}", "--budget=steer"]
    monkeypatch.setattr("sys.argv", ["suite", *flags, f"--results={tmp_path / 'results'}"])
    return importlib.import_module("distilgpt2_suite")


def test_another_vocabulary_is_refused(suite):
    with pytest.raises(SystemExit, match="are not GPT-2's"):
        suite.main()


def test_every_guided_answer_is_valid_and_counted(suite, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(suite, "check_model", lambda *_: None)
    suite.main()
    results = parsed((tmp_path / "results").read_text())
    assert len(results) == 24
    kinds = {task.name: type(task.expected) for task in suite.TASKS}
    for result in results:
        if result["mode"] != "unmasked":
            assert isinstance(json.loads(result["text"]), kinds[result["task"]])
    valid = [line.split()[-4] for line in capsys.readouterr().out.splitlines()[-6:]]
    assert valid == ["4", "4", "4", "4", "0", "0"]
