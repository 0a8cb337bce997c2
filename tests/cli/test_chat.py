"""tokenloom chat, through a pipe and on a terminal."""

import fcntl
import json
import os
import pty
import select
import termios
from contextlib import contextmanager

import pytest
from served import KEPT

SAYS_Z = ["--logit-bias", "90=100", "--threads", 1]  # token 90 is "z"


@pytest.fixture
def chat(tokenloom, instruct, tmp_path):
    def run(lines, *flags):
        return tokenloom(
            "chat", instruct, *SAYS_Z, "--max-tokens", 3, *flags, input=lines, cwd=tmp_path
        )

    return run


def saved(path):
    return [(each["role"], each["content"]) for each in json.loads(path.read_text())["messages"]]


def results(done):
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_each_piped_line_is_a_turn(chat, tmp_path):
    done = chat("\ufeffone\r\n\r\n/usr/bin is?\r\n/SAVE 'my talk.json'", "--system", "s")
    assert (done.returncode, done.stdout) == (0, "zzz\nzzz\n")
    assert saved(tmp_path / "my talk.json") == [
        ("system", "s"),
        ("user", "one"),
        ("assistant", "zzz"),
        ("user", "/usr/bin is?"),
        ("assistant", "zzz"),
    ]


def test_a_later_turn_reuses_the_prompt_and_the_answer(chat):
    first, second = (result["usage"] for result in results(chat("one\ntwo\n", "--report")))
    assert first["cached_tokens"] == 0
    assert second["cached_tokens"] == first["prompt_tokens"] + first["completion_tokens"] - 1


def test_reset_and_load_give_the_same_answers_again(chat):
    flags = ["--report", "--logprobs", 1]
    one, two, again = results(chat("one\n/save t.json\ntwo\n/reset\none\n", *flags))
    assert again["logprobs"] == one["logprobs"] != two["logprobs"]
    assert again["usage"]["cached_tokens"] == one["usage"]["prompt_tokens"] - 1
    (resumed,) = results(chat("/load t.json\ntwo\n", *flags))
    assert resumed["logprobs"] == two["logprobs"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("/rest", "did you mean /reset?"),
        ("/save", "/save takes the name of a file"),
        ("/save absent/t.json", "absent/t.json: No such file"),
        ("/load absent.json", "absent.json: No such file"),
        ("/load bad.json", 'bad.json: messages[0]: expected an object with a "role"'),
        pytest.param("1" * 100, "the message was not sent", id="past the context"),
    ],
)
def test_a_failure_leaves_the_conversation_as_it_was(chat, tmp_path, line, message):
    (tmp_path / "bad.json").write_text('[{"content": "a"}]')
    done = chat(f"one\n{line}\n/save t.json\n", "--context", 64)
    assert done.returncode == 1
    assert message in done.stderr
    assert saved(tmp_path / "t.json") == [("user", "one"), ("assistant", "zzz")]


def test_chat_needs_a_template(tokenloom, models):
    done = tokenloom("chat", models / "llama")
    assert done.returncode == 1
    assert "has no chat template" in done.stderr


class Terminal:
    def __init__(self, leader, process):
        self.leader = leader
        self.process = process
        self.unread = b""

    def type(self, keys, until="\x1b[?2004h>>> "):
        """Gives what is shown up to `until`: by default a new prompt, and not a redrawn one."""
        os.write(self.leader, keys.encode())
        while until.encode() not in self.unread:
            assert select.select([self.leader], [], [], 60)[0], self.unread
            self.unread += os.read(self.leader, 4096)
        shown, self.unread = self.unread.split(until.encode(), 1)
        return shown.decode()

    def save_and_leave(self):
        self.type("/save t.json\r")
        os.write(self.leader, b"\x04")
        assert self.process.wait(timeout=60) == 0
        assert termios.tcgetattr(self.leader)[3] & termios.ICANON


@pytest.fixture
def on_terminal(tokenloom, instruct, tmp_path):
    @contextmanager
    def start(*flags):
        leader, follower = pty.openpty()
        termios.tcsetwinsize(leader, (24, 80))
        settings = dict.fromkeys(["stdin", "stdout", "stderr"], follower) | {
            "env": {"TERM": "xterm"},
            "cwd": tmp_path,
            "start_new_session": True,
            "preexec_fn": lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        }
        with tokenloom.start("chat", instruct, *SAYS_Z, *flags, **settings) as process:
            try:
                terminal = Terminal(leader, process)
                terminal.type("")
                yield terminal
            finally:
                process.kill()
                os.close(leader)
                os.close(follower)

    return start


def test_lines_are_edited_recalled_continued_and_pasted(on_terminal, tmp_path):
    with on_terminal("--max-tokens", 3) as terminal:
        assert "zzz" in terminal.type("afé日\x7f\x01c\r")  # Backspace, Ctrl-A
        terminal.type("\x1b[A!\r")  # Up
        terminal.type("dropped\x03")
        terminal.type("one\\\r", until="... ")
        terminal.type("two\r")
        terminal.type("\x1b[200~three\rfour\x1b[201~\r")
        terminal.save_and_leave()
    asked = [text for role, text in saved(tmp_path / "t.json") if role == "user"]
    assert asked == ["café", "café!", "one\ntwo", "three\nfour"]


def test_ctrl_c_stops_each_answer_and_not_the_program(on_terminal, tmp_path):
    with on_terminal("--max-tokens", 900_000) as terminal:
        for _ in range(2):
            terminal.type("go\r", until="z")
            terminal.type("\x03")
        terminal.save_and_leave()
    messages = [(role, set(text)) for role, text in saved(tmp_path / "t.json")]
    assert messages == [("user", {"g", "o"}), ("assistant", {"z"})] * 2


def test_messages_as_clients_keep_them_are_loaded(chat, tmp_path):
    (tmp_path / "kept.json").write_text(json.dumps(KEPT))
    done = chat("/load kept.json\n")
    assert (done.returncode, "loaded 3 messages" in done.stderr) == (0, True)


@pytest.mark.parametrize("variable", ["HOME", "USERPROFILE"])
def test_a_tilde_is_the_home_folder(tokenloom, instruct, tmp_path, variable):
    (tmp_path / "home").mkdir()
    env = {"HOME": None} | {variable: tmp_path / "home"}
    assert tokenloom("chat", instruct, input="/save ~/t.json\n", env=env).returncode == 0
    assert saved(tmp_path / "home" / "t.json") == []
