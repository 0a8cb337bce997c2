"""tokenloom train lora: what it learns, stopping and resuming, and what it refuses."""

import contextlib
import json
import os
import pty
import re
import signal
import time

import pytest

FILES = ["adapter_config.json", "adapter_model.safetensors", "training.json"]
LONG = ["--max-steps", 150, "--block-size", 48, "--accumulation-steps", 2, "--neftune-alpha", 5]
LINES = [
    {"prompt": f"Row {i} of the {colour} wool:", "completion": f" over {i % 3}, under one."}
    for i, colour in enumerate(["red", "green", "blue", "plain"] * 5)
]
TEXT = "".join(json.dumps(line) + "\n" for line in LINES)


@pytest.fixture
def data(tmp_path):
    (tmp_path / "data.jsonl").write_text(TEXT)
    return tmp_path / "data.jsonl"


@pytest.fixture
def train(models, data, tmp_path):
    def words(out, *flags, model=models / "gpt2"):
        return ["train", "lora", model, data, "-o", tmp_path / out, "--threads", 1, *flags]

    return words


def contents(folder):
    assert sorted(path.name for path in folder.iterdir()) == FILES
    return [(folder / name).read_bytes() for name in FILES]


def stop_at_a_new_checkpoint(tokenloom, words, checkpoint, how):
    def stamp():
        return checkpoint.exists() and checkpoint.stat().st_mtime_ns

    before = stamp()
    with tokenloom.start(*words) as process:
        while stamp() == before and process.poll() is None:
            time.sleep(0.001)
        process.send_signal(how)
        errors = process.communicate()[1]
    assert process.returncode == -how
    return errors


def test_an_adapter_teaches_run_an_answer(tokenloom, train, instruct, data, tmp_path):
    said = [{"role": "user", "content": "Weft?"}, {"role": "assistant", "content": "Red wool."}]
    data.write_text(json.dumps({"messages": said}))
    flags = ["--max-steps", 40, "--learning-rate", 0.01, "--target-modules", "all-linear"]
    assert tokenloom(*train("out", *flags, model=instruct)).returncode == 0
    ask = ["run", instruct, "Weft?", "--max-tokens", 20]
    assert tokenloom(*ask, "--lora", tmp_path / "out").stdout.strip() == "Red wool."
    assert tokenloom(*ask).stdout.strip() != "Red wool."


def test_messages_are_learnt_as_a_request_shows_them(tokenloom, train, instruct, data, tmp_path):
    for role in ("developer", "system"):
        said = [{"role": role, "content": "Weft?"}, {"role": "assistant", "content": "Red."}]
        data.write_text(json.dumps({"messages": said}))
        assert tokenloom(*train(role, "--max-steps", 2, model=instruct)).returncode == 0
    assert contents(tmp_path / "developer")[1] == contents(tmp_path / "system")[1]


def test_the_held_out_loss_falls_on_a_quantised_base(tokenloom, train, models, tmp_path):
    flags = ["--eval-ratio", 0.2, "--block-size", 64, "--learning-rate", 0.005]
    done = tokenloom(*train("out", *flags, model=models / "llama-q4_0.gguf"))
    assert (done.returncode, done.stdout) == (0, "")
    assert "on 16 examples, with 4 held out" in done.stderr
    assert "\r" not in done.stderr
    losses = [float(loss) for loss in re.findall(r"held-out loss ([\d.]+)", done.stderr)]
    assert len(losses) == 4
    assert losses[-1] < losses[0] / 2
    record = json.loads((tmp_path / "out" / "training.json").read_text())
    assert record["eval_loss"] == pytest.approx(losses[-1], abs=1e-4)


def test_killed_and_resumed_gives_the_bytes_of_an_unbroken_run(tokenloom, train, tmp_path):
    assert tokenloom(*train("whole", *LONG)).returncode == 0
    checkpoint = tmp_path / "out" / "checkpoint.bin"
    words = train("out", *LONG, "--resume", "--save-steps", 3)
    stop_at_a_new_checkpoint(tokenloom, words, checkpoint, signal.SIGKILL)
    errors = stop_at_a_new_checkpoint(
        tokenloom, [*words, "--threads", 2], checkpoint, signal.SIGINT
    )
    assert "resuming after step" in errors
    assert "add --resume" in errors
    stop_at_a_new_checkpoint(tokenloom, [*words, "--isa", "scalar"], checkpoint, signal.SIGKILL)
    assert "resuming after step" in tokenloom(*train("out", *LONG, "--resume")).stderr
    assert contents(tmp_path / "out") == contents(tmp_path / "whole")
    again = tokenloom(*words)
    assert again.returncode == 0
    assert "already finished" in again.stderr
    assert contents(tmp_path / "out") == contents(tmp_path / "whole")


def test_only_the_same_run_is_resumed(tokenloom, train, data, tmp_path):
    checkpoint = tmp_path / "out" / "checkpoint.bin"
    words = train("out", "--max-steps", 100000, "--save-steps", 1)
    stop_at_a_new_checkpoint(tokenloom, words, checkpoint, signal.SIGKILL)
    saved = checkpoint.read_bytes()

    def refusal(*flags):
        done = tokenloom(*words, *flags)
        assert done.returncode == 1
        return done.stderr

    assert "unfinished run" in refusal()
    assert "in rank, which was 16" in refusal("--resume", "--rank", 4)
    assert "in learning_rate, which was 0.0005" in refusal("--resume", "--learning-rate", 0.1)
    assert "in eval_ratio, which was 0.05" in refusal("--resume", "--eval-ratio", 0.3)
    assert "in max_steps, which was 100000" in refusal("--resume", "--max-steps", 7)
    assert "in block_size, which was 384" in refusal("--resume", "--block-size", 99)
    assert "differs in model" in refusal("--resume", "--weights", "q8_0")
    data.write_text(TEXT.replace("green", "grey"))
    assert "differs in data" in refusal("--resume")
    assert checkpoint.read_bytes() == saved
    data.write_text(TEXT)
    for damaged in [b"", saved[:-1], saved[:-50] + bytes([saved[-50] ^ 1]) + saved[-49:]]:
        checkpoint.write_bytes(damaged)
        assert "checkpoint is damaged" in refusal("--resume")


def test_two_runs_do_not_share_a_folder(tokenloom, train):
    words = train("out", "--max-steps", 100000, "--resume")
    with tokenloom.start(*words) as first:
        first.stderr.readline()
        second = tokenloom(*words)
        first.kill()
    assert second.returncode == 1
    assert "another run is using" in second.stderr


def test_each_flag_changes_the_adapter(tokenloom, train, data, tmp_path):
    base = ["--max-steps", 6, "--block-size", 48]
    changes = [
        [],
        ["--seed", 1],
        ["--rank", 2],
        ["--lora-alpha", 3],
        ["--use-rslora"],
        ["--neftune-alpha", 5],
        ["--target-modules", "c_attn"],
        ["--accumulation-steps", 2],
        ["--learning-rate", 0.1],
        ["--schedule", "linear"],
        ["--warmup-ratio", 0],
        ["--weight-decay", 0.1],
        ["--max-grad-norm", 0],
        ["--eval-ratio", 0.5],
        ["--eval-data", data],
    ]
    adapters = set()
    for index, flags in enumerate(changes):
        assert tokenloom(*train(str(index), *base, *flags)).returncode == 0
        adapters.add(contents(tmp_path / str(index))[1])
    assert len(adapters) == len(changes)


def test_a_file_as_users_save_it_gives_the_same_adapter(tokenloom, train, data, tmp_path):
    tokenloom(*train("clean", "--max-steps", 2))
    data.write_bytes(b"\xef\xbb\xbf" + TEXT.strip().replace("\n", "\r\n\r\n").encode())
    tokenloom(*train("saved", "--max-steps", 2))
    assert contents(tmp_path / "saved") == contents(tmp_path / "clean")


def test_cut_examples_are_mentioned(tokenloom, train):
    done = tokenloom(*train("out", "--max-steps", 30, "--block-size", 4))
    assert done.returncode == 0
    assert "20 of the examples" in done.stderr


def test_a_cut_example_is_placed_in_its_own_file(tokenloom, train, tmp_path):
    held_out = tmp_path / "held-out.jsonl"
    held_out.write_text('{"text": "a b"}\n' + json.dumps({"text": "wool " * 100}))
    done = tokenloom(*train("out", "--max-steps", 1, "--block-size", 64, "--eval-data", held_out))
    assert f"1 of the examples, such as line 2 of {held_out}," in done.stderr


def test_a_terminal_gets_a_bar_with_the_loss_and_the_time_left(tokenloom, train):
    reader, writer = pty.openpty()
    shown = b""
    with tokenloom.start(*train("out", "--max-steps", 100000), stderr=writer) as process:
        os.close(writer)
        with contextlib.suppress(OSError):
            while b" left" not in shown:
                shown += os.read(reader, 4096)
        process.kill()
    os.close(reader)
    assert re.search(rb"\r\[ +\] +0% step \d+/100000, loss \d+\.\d+, \d+:\d\d:\d\d left", shown)


def weighted(weight):
    answer = {"role": "assistant", "content": "b", "weight": weight}
    return json.dumps({"messages": [{"role": "user", "content": "a"}, answer]}).encode()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"\n", "there are no examples"),
        (TEXT.encode("utf-16"), "UTF-16"),
        (b'{"text": "a"}\n\n{"text": ', "line 3: column"),
        (b'{"text": "caf\xe9"}', "line 1: column"),
        (b'{"input": "a"}', "line 1: expected an object with one of"),
        (b'{"text": "a", "messages": []}', "line 1: expected an object with one of"),
        (b'{"text": 5}', '"text" must be a string'),
        (b'{"prompt": "a"}', "must both be text"),
        (b'{"messages": [{"role": "user", "content": "a"}]}', "no answer to learn"),
        (b'{"messages": [5]}', "line 1: "),
        (json.dumps(LINES)[:-1].encode(), "line 1: expected a comma, or the end"),
        (json.dumps(LINES).encode() * 2, "line 1: there is more after the end"),
        (json.dumps([LINES[0], {"text": 1}], indent=2).encode(), "line 6: "),
        (b'[\n{"text":\n}]', "line 3: unexpected token"),
        (b"[]", "no examples"),
        (weighted(0.5), "messages[1]: weight: expected 0 or 1"),
        (weighted(False), "messages[1]: weight: expected 0 or 1"),
    ],
    ids=range(17),
)
def test_bad_data_is_named_and_leaves_nothing(tokenloom, train, instruct, data, text, message):
    data.write_bytes(text)
    done = tokenloom(*train("out", model=instruct))
    assert done.returncode == 1
    assert done.stderr.startswith(f"tokenloom: {data}: ")
    assert message in done.stderr
    assert not (data.parent / "out").exists()


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (["--epochs", 2, "--max-steps", 2], 2, "give one of them"),
        (["--learning-rate", "nan"], 2, "--learning-rate: expected a number"),
        (["--schedule", "step"], 2, "cosine, linear or constant"),
        (["--top-p", 0.5], 2, "does not apply to train lora"),
        (["--eval-data", "absent.jsonl"], 1, "absent.jsonl"),
        (["--block-size", 385], 1, "trained on 384"),
        (["--target-modules", "q_proj"], 1, "attn.c_attn"),
    ],
)
def test_wrong_flags_are_named(tokenloom, train, flags, status, message):
    done = tokenloom(*train("out", *flags))
    assert done.returncode == status
    assert message in done.stderr


@pytest.mark.parametrize("flags", [[], ["--resume"]])
def test_a_folder_with_other_files_is_left_alone(tokenloom, train, data, flags):
    before = sorted(data.parent.iterdir())
    done = tokenloom(*train(".", *flags))
    assert done.returncode == 1
    assert "not empty" in done.stderr
    assert sorted(data.parent.iterdir()) == before


def test_train_lists_its_commands(tokenloom):
    assert "\n  lora " in tokenloom("train", "--help").stdout
    assert "--rank N" in tokenloom("help", "train", "lora").stdout
    for words in [[], ["laura"], ["lora", "model"]]:
        assert tokenloom("train", *words).returncode == 2
