"""tokenloom batch: the output file is never harmed, and a stopped run is continued."""

import os
import resource
import signal
import subprocess

import pytest
from batching import jsonl, lasting, wait_until

FLAGS = ("--seed", 7, "--temperature", 1, "--ignore-eos", "--threads", 1)


class Job:
    def __init__(self, tokenloom, model, folder):
        self.tokenloom = tokenloom
        self.input = folder / "in.jsonl"
        self.output = folder / "out.jsonl"
        self.words = ("batch", model, self.input, "-o", self.output, *FLAGS)
        self.fill(4)

    def fill(self, count):
        lines = ({"id": i, "prompt": f"n{i}", "max_tokens": 1 + i * 7 % 30} for i in range(count))
        self.input.write_text(jsonl(*lines))

    def __call__(self, *flags, **options):
        return self.tokenloom(*self.words, *flags, **options)

    def results(self):
        return lasting(self.output.read_text())

    def expected(self):
        assert self().returncode == 0
        results = self.results()
        self.output.unlink()
        return results

    def size(self):
        return self.output.stat().st_size if self.output.exists() else 0


@pytest.fixture
def job(tokenloom, instruct, tmp_path):
    return Job(tokenloom, instruct, tmp_path)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT, signal.SIGTERM])
def test_resuming_after_signals_loses_and_repeats_nothing(job, number):
    job.fill(400)
    expected = job.expected()
    kept = b""
    stops = 0
    for parallel in (1, 16, 3, 8, 2):
        with job.tokenloom.start(*job.words, "--resume", "--parallel", parallel) as process:
            goal = len(kept) + 3000
            wait_until(lambda goal=goal: job.size() > goal or process.poll() is not None)
            process.send_signal(number)
            stops += process.wait(60) == -number
        written = job.output.read_bytes()
        assert written.startswith(kept)
        kept = written[: written.rindex(b"\n") + 1]
    assert stops > 0
    assert job("--resume").returncode == 0
    assert job.output.read_bytes().startswith(kept)
    assert job.results() == expected


@pytest.mark.parametrize("tail", [b"", b"\0" * 500])
def test_a_torn_last_line_is_done_again(job, tail):
    job()
    expected = job.results()
    whole = job.output.read_bytes()
    second = whole.index(b"\n") + 1
    for size in (0, 1, 20, second - 1, second, second + 9, second + 70, len(whole) - 1):
        job.output.write_bytes(whole[:size] + tail)
        assert job("--resume").returncode == 0
        assert job.results() == expected


def test_a_full_disk_leaves_whole_lines_to_resume(job):
    job.fill(20)
    expected = job.expected()
    done = job(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)))
    assert done.returncode == 1
    assert "out.jsonl: File too large; --resume continues it" in done.stderr
    assert 0 < len(job.results()) < 20
    assert job("--resume").returncode == 0
    assert job.results() == expected


def test_a_full_device_is_a_failure(job):
    done = job("-o", "/dev/full")
    assert (done.returncode, "No space left" in done.stderr) == (1, True)
    with open("/dev/full", "w") as full:
        done = job("-o", "-", stdout=full)
    assert (done.returncode, "No space left" in done.stderr) == (1, True)


def test_resuming_takes_added_lines_and_remembers_failures(job):
    job.input.write_text('{}\n{"prompt": "x", "max_tokens": 1}\n')
    assert job().returncode == 1
    before = job.output.read_text()
    job.input.write_bytes(job.input.read_bytes().replace(b"\n", b"\r\n") + b'{"prompt": [5]}')
    done = job("--resume", "--max-tokens", 1)
    assert done.returncode == 1
    assert "3 results (2 from before), 1 failed" in done.stderr
    assert job.output.read_text().startswith(before)


def test_resuming_reads_a_pipe_past_what_is_done(job, instruct):
    expected = job.expected()
    lines = job.input.read_text().splitlines(keepends=True)
    for count in (2, 4):
        words = ("batch", instruct, "-o", job.output, "--resume", *FLAGS)
        assert job.tokenloom(*words, input="".join(lines[:count])).returncode == 0
    assert job.results() == expected


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda i, o: (i.replace("n2", "n9"), o), "its line 3 does not answer line 3"),
        (lambda i, o: (i[: i.index("\n")], o), "line 2 is past the last request"),
        (lambda i, o: (i, o[o.index("\n") + 1 :]), "different input"),
        (lambda i, o: (i, o.replace('"text"', "\0", 1)), "line 1 is damaged"),
        (lambda i, o: (i, "my notes, with no newline"), "different input"),
        (lambda i, o: (i, i), "different input"),
    ],
)
def test_resuming_refuses_another_output_and_leaves_it_alone(job, change, message):
    job()
    given, found = change(job.input.read_text(), job.output.read_text())
    job.input.write_text(given)
    job.output.write_text(found)
    done = job("--resume")
    assert (done.returncode, job.output.read_text()) == (1, found)
    assert message in done.stderr


def test_an_output_that_exists_is_replaced_only_on_request(job, tmp_path):
    job.output.write_text("mine\n")
    done = job()
    assert (done.returncode, job.output.read_text()) == (1, "mine\n")
    assert "--resume" in done.stderr
    job.tokenloom("batch", tmp_path / "absent.gguf", job.input, "-o", job.output, "--overwrite")
    assert job.output.read_text() == "mine\n"
    assert job("--overwrite").returncode == 0
    assert len(job.results()) == 4


def test_a_missing_model_leaves_no_output(job, tmp_path):
    job.tokenloom("batch", tmp_path / "absent.gguf", job.input, "-o", job.output)
    assert not job.output.exists()


def test_the_input_is_refused_as_the_output_under_any_name(job, instruct):
    text = job.input.read_text()
    os.link(job.input, job.output)
    with open(job.input) as reading, open(job.input, "a") as adding:
        attempts = [
            job("--overwrite"),
            job("-o", "-", stdout=adding),
            job.tokenloom("batch", instruct, "-o", job.input, "--overwrite", stdin=reading),
        ]
    assert all(done.returncode == 1 and "the input itself" in done.stderr for done in attempts)
    assert job.input.read_text() == text


def test_two_runs_cannot_write_one_file(job, instruct):
    words = ("batch", instruct, "-o", job.output, *FLAGS)
    with job.tokenloom.start(*words, stdin=subprocess.PIPE) as first:
        first.stdin.write(job.input.read_text())
        first.stdin.flush()
        wait_until(lambda: job.size() > 0)
        done = job("--resume")
    assert (done.returncode, "another batch is writing it" in done.stderr) == (1, True)
    assert len(job.results()) == 4
