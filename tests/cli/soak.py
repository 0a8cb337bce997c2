"""Puts a server of its own under mixed load, and fails on a crash, a stuck slot, growing memory or
a request that was accepted and not rightly answered. TOKENLOOM names the program."""

import argparse
import collections
import contextlib
import json
import os
import random
import socket
import statistics
import struct
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from conftest import ROOT, find_command
from served import ENDLESS, THINKS, Server, data_of, make_model

CHAT, COMPLETIONS, RESPONSES = "/v1/chat/completions", "/v1/completions", "/v1/responses"
FLAGS = ["--parallel=4", "--queue=6", "--max-connections=24", "--timeout=3", "--threads=2"]
MEMORY_FLAGS = ["--kv-memory=1", "--context=4000", "--quiet"]
SCHEMA = {"type": "object", "properties": {"a": {"enum": [1, 2]}}, "additionalProperties": False}
TOOLS = [{"type": "function", "name": "f", "parameters": SCHEMA}]
CLIENTS = 6
VARIANTS = 300
GROWTH_ALLOWED = 1.1


def request_of(number):
    """One of a fixed set of seeded requests, so that its answers can be compared."""
    draw = random.Random(number)
    text = "A shared start. " * draw.choice([0, 2, 20]) + str(number)
    body = {"seed": number, "max_tokens": draw.choice([60, 120])}
    body |= draw.choice([{}, {"regex": f"[a-z]{{1,{number + 1}}}"}, {"schema": SCHEMA}])
    path = draw.choice([CHAT, COMPLETIONS, RESPONSES])
    if path == COMPLETIONS:
        extra = draw.choice([{}, {"echo": True, "logprobs": 2}, {"n": 3}])
        if number % 10 == 0:  # more than the memory holds at once
            body, extra = {"seed": number, "max_tokens": 800}, {"n": 4, "ignore_eos": True}
        return path, body | extra | {"prompt": draw.choice([text, [text, "Two"]])}
    body |= draw.choice([{}, THINKS, {"tools": TOOLS}])
    if path == RESPONSES:
        return path, body | {"input": text}
    return path, body | {"messages": [{"role": "user", "content": text}], "n": draw.choice([1, 2])}


def tokens_of(path, streamed, text):
    answers = data_of(text) if streamed else [json.loads(text)]
    if path == RESPONSES:
        return [answers[-1].get("response", answers[-1])["tokenloom"]["tokens"]]
    assert not streamed or answers.pop() == "[DONE]"
    choices = [choice for answer in answers for choice in answer["choices"]]
    return [choice["tokenloom"]["tokens"] for choice in choices if choice["finish_reason"]]


class Load:
    def __init__(self, server):
        self.server = server
        self.answers = {}
        self.outcomes = collections.Counter()
        self.lock = threading.Lock()

    def count(self, outcome):
        with self.lock:
            self.outcomes[outcome] += 1

    def ask(self, draw, pause=0.0):
        number, streamed = draw.randrange(VARIANTS), draw.random() < 0.5
        path, body = request_of(number)
        with contextlib.closing(self.server.send(path, body | {"stream": streamed})) as connection:
            response = connection.getresponse()
            text = b""
            for _ in range(10 if pause else 0):
                time.sleep(pause)
                text += response.read(200)
            text += response.read()
        assert response.status in (200, 429), (number, text)
        if response.status == 200:
            tokens = tokens_of(path, streamed, text)
            assert tokens
            assert self.answers.setdefault(number, tokens) == tokens, number
        self.count("answered" if response.status == 200 else json.loads(text)["error"]["code"])

    def read_slowly(self, draw):
        self.ask(draw, pause=0.1)

    def overload(self, draw):
        draws = [random.Random(draw.random()) for _ in range(14)]
        with contextlib.ExitStack() as stack, ThreadPoolExecutor(len(draws)) as pool:
            for _ in range(draw.choice([0, 12])):
                stack.enter_context(self.server.connect())
            list(pool.map(self.ask, draws))

    def leave(self, draw):
        body = ENDLESS | {"max_tokens": 900, "stream": draw.random() < 0.5}
        body["prompt"] = [draw.randrange(300) for _ in range(draw.choice([3, 1500]))]
        with contextlib.closing(self.server.send(COMPLETIONS, body)) as connection:
            time.sleep(draw.choice([0, 0.002, 0.02]))
            if draw.random() < 0.5:  # by a reset
                linger = struct.pack("ii", 1, 0)
                connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
        self.count("left")

    def stall(self, draw):
        with self.server.connect() as connection:
            head = f"POST {CHAT} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 90\r\n\r\n{{"
            connection.sendall(head[: draw.randrange(len(head) + 1)].encode())
            with contextlib.suppress(ConnectionResetError):
                assert connection.recv(1) == b""
        self.count("timed out")

    def garble(self, draw):
        path, body = request_of(draw.randrange(VARIANTS))
        if draw.random() < 0.5:
            odd = [-1, 0.5, "", "é\0", [], [[]], [None], {}, {"type": 1}, True, 2**70]
            name = draw.choice([*body, "stop", "text", "response_format", "tool_choice", "echo"])
            text = json.dumps(body | {name: draw.choice(odd)}).encode()
        else:
            text = bytearray(json.dumps(body).encode())
            text[draw.randrange(len(text))] = draw.randrange(256)
        text = b" " * (9 << 20) if draw.random() < 0.01 else bytes(text)
        status, _, answer = self.server.fetch(path, text)
        assert status in (200, 400, 413, 429), (text[:500], answer)
        assert ("error" in json.loads(answer)) == (status != 200) or path == RESPONSES
        self.count(f"garbled, {status}")

    def run_client(self, seed, deadline, pause):
        draw = random.Random(seed)
        acts = [self.ask, self.garble, self.leave, self.read_slowly, self.overload, self.stall]
        while time.monotonic() < deadline:
            draw.choices(acts, [45, 25, 15, 8, 5, 2])[0](draw)
            time.sleep(draw.uniform(0, 2 * pause))


def status_of(process, name):
    lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"{name}:"))


def descriptors_of(process):
    return len(os.listdir(f"/proc/{process.pid}/fd"))


def soak(server, arguments):
    process, load = server.process, Load(server)
    idle_descriptors = descriptors_of(process)
    deadline = time.monotonic() + arguments.seconds
    megabytes = []
    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [
            pool.submit(load.run_client, i, deadline, arguments.pause) for i in range(CLIENTS)
        ]
        while time.monotonic() < deadline:
            assert process.poll() is None, server.log
            megabytes.append(status_of(process, "VmRSS") / 1024)
            time.sleep(0.25)
        for client in clients:
            client.result()
    time.sleep(1)
    server.wait_for(requests_open=0, sequences_running=0, sequences_waiting=0, kv_live_bytes=0)
    time.sleep(1)
    assert descriptors_of(process) <= idle_descriptors + 1
    metrics = server.metrics()
    assert not [name for name in metrics if 'status="5' in name]
    print(dict(sorted(load.outcomes.items())), f"{metrics['preemptions_total']:.0f} preemptions")
    size = len(megabytes) // 4
    quarters = [statistics.median(megabytes[i * size : (i + 1) * size]) for i in range(4)]
    print("median resident MB by quarter:", ", ".join(f"{value:.1f}" for value in quarters))
    assert arguments.sanitized or quarters[3] <= quarters[1] * GROWTH_ALLOWED


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--pause", type=float, default=0.5, help="a client's mean rest")
    parser.add_argument("--sanitized", action="store_true", help="do not judge the memory")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        model = make_model(ROOT / "tests" / "fixtures" / "models", Path(folder))
        with Server(find_command(Path(folder)), model, *FLAGS, *MEMORY_FLAGS) as server:
            soak(server, arguments)
        assert "Sanitizer" not in server.log, server.log
    print("passed")


if __name__ == "__main__":
    main()
