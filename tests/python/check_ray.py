"""Batch jobs on a local Ray. `make test-python` runs this."""

import importlib.util
import json
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pyarrow.parquet
import pytest

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "ray_batch.py"
HELLO = [{"role": "user", "content": "Hello"}]


@pytest.fixture(scope="module")
def example():
    """Imported before Ray, which it confines to this machine."""
    specification = importlib.util.spec_from_file_location("ray_batch", EXAMPLE)
    module = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(module)
    return module


@pytest.fixture(scope="module")
def jobs(example, environment):
    with mock.patch.dict("os.environ", environment), example.local_ray(cpus=3):
        yield example.tokenloom.ray


def test_a_killed_worker_loses_and_repeats_no_row(folder, environment):
    line = [sys.executable, EXAMPLE, folder, "--rows=120", "--max-tokens=30"]
    output = subprocess.check_output(line, env=environment, text=True, timeout=600)
    assert "was killed in its row 41" in output
    assert output.count("results from") >= 2
    assert "equal to tokenloom batch" in output


def test_lines_are_read_as_the_command_reads_them(jobs, example, folder, command, tmp_path):
    rows = [
        {"id": {"a": 1}, "prompt": "one\u2028two", "logprobs": 1},
        {"messages": HELLO, "schema": {"enum": [1, "b"]}},
        {"id": 3, "prompt": "a", "top_p": 7},
    ]
    lines = [json.dumps(row, ensure_ascii=False) for row in rows]
    source = tmp_path / "in.jsonl"
    source.write_bytes("\r\n".join(["\ufeff" + lines[0], *lines[1:], " ", "{torn"]).encode())
    options = {"max_tokens": 9, "temperature": 1, "seed": 4, "rows_per_task": 2}
    summary = jobs.run(folder, source, tmp_path / "out", **options)
    assert len(list(tmp_path.glob("out/*.jsonl"))) == 2
    assert summary == jobs.Summary(rows=4, failures=2)
    results = sorted(example.read_results(tmp_path / "out"), key=lambda result: result["line"])
    expected = command("batch", folder, "--max-tokens=9", "--temperature=1", "--seed=4", lines=rows)
    for result, line in zip(results[:3], expected, strict=True):
        for name in ("line", "id", "text", "tokens", "logprobs", "error"):
            assert result.get(name) == line.get(name)
    assert (len(results), results[3]["line"], "error" in results[3]) == (4, 5, True)
    assert (tmp_path / "out/_SUCCESS").exists()


def test_parquet_rows_get_the_seeds_and_answers_of_lines(jobs, folder, command, tmp_path):
    named = [{"role": "user", "content": "Hi", "name": "a"}]
    rows = [{"id": 0, "prompt": "a"}, {"id": 1, "messages": HELLO}, {"id": 2, "messages": named}]
    table = pyarrow.Table.from_pylist(
        [{"prompt": None, "messages": None, "shelf": "top"} | row for row in rows]
    )
    pyarrow.parquet.write_table(table, tmp_path / "in.parquet")
    options = {"max_tokens": 9, "temperature": 1, "keep": ["shelf"], "rows_per_task": 2}
    jobs.run(folder, tmp_path / "in.parquet", tmp_path / "out", **options)
    results = pyarrow.parquet.read_table(tmp_path / "out").sort_by("id").to_pylist()
    seeded = [row | {"seed": jobs.row_seed(row)} for row in rows]
    expected = command("batch", folder, "--max-tokens=9", "--temperature=1", lines=seeded)
    assert [(row["id"], row["seed"], row["text"], row["shelf"]) for row in results] == [
        (line["id"], line["seed"], line["text"], "top") for line in expected
    ]


def test_a_prompt_that_is_kept_is_still_answered(jobs, folder, command, tmp_path):
    rows = [{"prompt": "a", "seed": 1}]
    (tmp_path / "in").mkdir()
    (tmp_path / "in/_SUCCESS").touch()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), tmp_path / "in/a.parquet")
    options = {"max_tokens": 9, "keep": ["prompt"], "workers": [1, 2]}
    jobs.run(folder, tmp_path / "in", tmp_path / "out", **options)
    [result] = pyarrow.parquet.read_table(tmp_path / "out").to_pylist()
    [line] = command("batch", folder, "--max-tokens=9", lines=rows)
    assert (result["prompt"], result["text"]) == ("a", line["text"])


def test_no_file_or_column_is_left_out_in_silence(jobs, folder, tmp_path):
    table, lines, out = tmp_path / "a.parquet", tmp_path / "b.jsonl", tmp_path / "out"
    pyarrow.parquet.write_table(pyarrow.table({"prompt": ["a"]}), table)
    lines.write_text('{"prompt": "a"}')
    with pytest.raises(ValueError, match=r"b\.jsonl is among Parquet files"):
        jobs.run(folder, tmp_path, out)
    with pytest.raises(ValueError, match="no column promt"):
        jobs.run(folder, table, out, keep=["promt"])
    with pytest.raises(ValueError, match="expected a list of columns"):
        jobs.run(folder, table, out, keep="prompt")
    with pytest.raises(ValueError, match="JSON lines have no columns"):
        jobs.run(folder, lines, out, keep=["shelf"])


def test_a_job_that_cannot_work_is_refused_before_it_starts(jobs, folder, tmp_path):
    source = tmp_path / "in.jsonl"
    source.write_text('{"prompt": "a"}')
    with pytest.raises(OSError, match="must be new or empty"):
        jobs.run(folder, source, tmp_path)
    with pytest.raises(OSError, match="no such file"):
        jobs.run(folder, tmp_path / "absent", tmp_path / "out")
    with pytest.raises(ValueError, match="did you mean max_tokens"):
        jobs.run(folder, source, tmp_path / "out", max_token=3)
    with pytest.raises(Exception, match=r"absent\.gguf"):
        jobs.run(tmp_path / "absent.gguf", source, tmp_path / "out")
