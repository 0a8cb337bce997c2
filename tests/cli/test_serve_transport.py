"""Who may call the server, its limits, clients that leave or dawdle, and how it stops."""

import json
import signal
import socket

import openai
import pytest
from served import ENDLESS, HELLO, data_of, eventually

PATH = "/v1/completions"
SHORT = {"prompt": "Once", "max_tokens": 4, "ignore_eos": True}
LIMIT = 8 << 20


def test_it_listens_on_loopback_and_knows_its_paths(server):
    assert server.url.startswith("http://127.0.0.1:")
    assert json.loads(server.fetch("/health")[2]) == {"status": "ok"}
    assert server.fetch("/health", method="HEAD")[::2] == (200, b"")
    assert server.refusal("/chat/completions", SHORT)["status"] == 404
    status, headers, _ = server.fetch(PATH)
    assert (status, headers["Allow"]) == (405, "POST")


@pytest.mark.parametrize(
    "body",
    [b"", b"{", b"[]", b'{"prompt": "\xff"}', b'{"prompt": "\\ud800"}', b"[" * 100_000],
    ids=lambda body: repr(body[:20]),
)
def test_a_malformed_body_is_a_400(server, body):
    error = server.refusal(PATH, body)
    assert (error["status"], error["type"]) == (400, "invalid_request_error")


def test_a_body_may_have_a_bom_and_come_in_chunks(server):
    text = b"\xef\xbb\xbf" + json.dumps(SHORT, indent=1).replace("\n", "\r\n").encode() + b"\r\n"
    assert server.fetch(PATH, iter([text[:9], text[9:]]))[0] == 200


def test_a_body_above_the_limit_is_a_413(server):
    full = json.dumps(SHORT).encode().ljust(LIMIT)
    assert server.fetch(PATH, full)[0] == 200
    assert server.refusal(PATH, full + b" ")["status"] == 413
    assert server.refusal(PATH, iter([full, b" "]))["status"] == 413
    unsent = {"Content-Length": str(LIMIT + 1), "Expect": "100-continue"}
    assert server.refusal(PATH, headers=unsent, method="POST")["status"] == 413


@pytest.mark.parametrize("by_flag", [True, False])
def test_a_key_is_needed_for_all_but_health(serve, by_flag):
    flags = ["--api-key=sesame"] if by_flag else []
    with serve(*flags, env={"TOKENLOOM_API_KEY": "other" if by_flag else "sesame"}) as server:
        assert server.client_with("sesame").models.list().data
        for wrong in ("other", "sesam", "sesame2"):
            with pytest.raises(openai.AuthenticationError):
                server.client_with(wrong).models.list()
        for request in ([PATH, SHORT], ["/metrics"], ["/tokenize", {"prompt": "a"}]):
            assert server.refusal(*request)["code"] == "invalid_api_key"
        assert server.fetch("/health")[0] == 200
    assert "sesam" not in server.log


def test_an_empty_key_is_refused_rather_than_taken_for_none(tokenloom, served_model):
    done = tokenloom("serve", served_model, "--port=0", env={"TOKENLOOM_API_KEY": ""})
    assert done.returncode == 2
    assert "TOKENLOOM_API_KEY" in done.stderr


def test_a_port_in_use_is_named(server, tokenloom, served_model):
    done = tokenloom("serve", served_model, "--port", server.port)
    assert done.returncode == 1
    assert f"port {server.port}: Address already in use" in done.stderr


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "LocalHost:1"}, 200),
        ({"Host": "[::1]:1"}, 200),
        ({"Host": "localhost:1", "Origin": "http://localhost:1"}, 200),
        ({"Host": "example.test"}, 403),
        ({"Host": "localhost.example.test"}, 403),
        ({"Host": "127.0.0.1.example.test"}, 403),
        ({"Origin": "https://example.test"}, 403),
        ({"Origin": "http://localhost:3000"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_a_foreign_host_or_origin_is_refused(server, headers, status):
    answer = server.fetch(PATH, SHORT, headers)
    assert (answer[0], answer[1]["Access-Control-Allow-Origin"]) == (status, None)


def test_listed_origins_and_hosts_may_call(serve):
    flags = ["--cors=https://a.test/, https://b.test", "--allow-host=box", "--api-key=k"]
    with serve(*flags) as server:
        status, headers, _ = server.fetch(PATH, None, {"Origin": "https://a.test"}, "OPTIONS")
        assert (status, headers["Access-Control-Allow-Origin"]) == (204, "https://a.test")
        assert "Authorization" in headers["Access-Control-Allow-Headers"]
        sent = {"Origin": "https://b.test", "Host": "box:1", "Authorization": "Bearer k"}
        status, headers, _ = server.fetch(PATH, SHORT, sent)
        assert (status, headers["Access-Control-Allow-Origin"]) == (200, "https://b.test")
        assert server.fetch(PATH, SHORT, sent | {"Origin": "https://b.test.c"})[0] == 403


def test_the_log_has_counts_and_nothing_that_a_client_wrote(serve):
    with serve() as server:
        count = server.post(PATH, SHORT | {"prompt": "secret"})["usage"]["prompt_tokens"]
        server.fetch(PATH, {"secret": 1})
        server.fetch("/secret%0A%1B[2J")
        server.fetch("/v1/models/secret")
    assert "secret" not in server.log
    assert f"{count} prompt tokens (0 cached), 4 generated\n" in server.log
    assert len(server.log.splitlines()) == 5


def test_metrics_count_tokens_and_responses(serve):
    with serve("--quiet") as server:
        usages = [server.post(PATH, SHORT)["usage"] for _ in range(2)]
        server.fetch(PATH, b"{")
        server.wait_for(**{'responses_total{status="400"}': 1})
        metrics = server.metrics()
    assert metrics["prompt_tokens_total"] == 2 * usages[0]["prompt_tokens"]
    assert metrics["cached_tokens_total"] == usages[1]["prompt_tokens_details"]["cached_tokens"]
    assert metrics["completion_tokens_total"] == 8
    assert metrics['first_token_seconds_bucket{le="+Inf"}'] == metrics["request_seconds_count"] == 2
    assert len(server.log.splitlines()) == 1


def test_a_full_queue_is_a_429_and_the_waiting_are_served(serve):
    with serve("--parallel=1", "--queue=1") as server:
        running = server.send(PATH, ENDLESS)
        server.wait_for(sequences_running=1)
        waiting = server.send(PATH, SHORT)
        server.wait_for(requests_waiting=1)
        status, headers, _ = server.fetch(PATH, SHORT)
        assert (status, headers["Retry-After"]) == (429, "1")
        running.close()
        assert waiting.getresponse().status == 200
        waiting.close()


def test_a_long_list_of_prompts_shuts_nobody_out(serve):
    with serve("--parallel=2") as server:
        many = server.send(PATH, SHORT | {"prompt": ["a"] * 256, "max_tokens": 2000})
        server.wait_for(sequences_running=2)
        server.post(PATH, SHORT)
        assert server.metrics()["requests_open"] == 1
        many.close()


def test_a_connection_beyond_the_limit_is_a_429(serve):
    with serve("--max-connections=2") as server:
        with server.connect(), server.connect():
            assert server.refusal("/health")["code"] == "too_many_connections"
        eventually(lambda: server.fetch("/health")[0] == 200)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("prompt", ["Once", [5] * 400_000], ids=["generating", "long prompt"])
def test_a_client_that_leaves_frees_its_slot(serve, stream, prompt):
    with serve("--parallel=1") as server:
        connection = server.send(PATH, ENDLESS | {"stream": stream, "prompt": prompt})
        server.wait_for(sequences_running=1)
        queued = server.send(PATH, ENDLESS | {"stream": stream})
        server.wait_for(requests_waiting=1)
        queued.close()
        server.wait_for(requests_waiting=0)
        connection.close()
        server.wait_for(requests_open=0, kv_live_bytes=0, requests_abandoned_total=2)
        server.post(PATH, SHORT)


def test_a_client_that_stops_reading_stalls_nobody_and_is_dropped(serve):
    with serve("--timeout=1") as server, socket.socket() as slow:
        slow.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        slow.connect(("127.0.0.1", server.port))
        body = {"messages": HELLO, "stream": True, "logprobs": True, "top_logprobs": 20}
        text = json.dumps(body | {"ignore_eos": True, "max_tokens": 5000, "n": 8})
        head = f"POST /v1/chat/completions HTTP/1.1\r\nContent-Length: {len(text)}\r\n"
        slow.sendall(f"{head}Host: localhost\r\n\r\n{text}".encode())
        server.wait_for(sequences_running=8)
        server.post(PATH, SHORT)
        server.wait_for(requests_open=0, connections=1)


def test_an_idle_client_is_dropped_but_not_one_that_waits_for_its_answer(serve):
    with serve("--timeout=1", "--parallel=1") as server:
        running = server.send(PATH, ENDLESS)
        server.wait_for(sequences_running=1)
        waiting = [server.send(PATH, SHORT | {"stream": stream}) for stream in (False, True)]
        server.wait_for(requests_waiting=2)
        with server.connect() as idle:
            idle.sendall(b"POST /v1/completions HTTP/1.1\r\nContent-Length: 9\r\n\r\n{")
            assert idle.recv(1) == b""
        running.close()
        for connection in waiting:
            assert b'"finish_reason":"length"' in connection.getresponse().read()
            connection.close()


def test_sigterm_lets_open_requests_finish_and_turns_new_ones_away(serve):
    with serve("--parallel=1") as server:
        running = server.send(PATH, ENDLESS)
        server.wait_for(sequences_running=1)
        waiting = server.send(PATH, SHORT | {"stream": True})
        server.wait_for(requests_waiting=1)
        server.process.send_signal(signal.SIGTERM)
        eventually(lambda: server.fetch("/health")[0] == 503)
        assert server.refusal(PATH, SHORT)["code"] == "shutting_down"
        running.close()
        *_, last, done = data_of(waiting.getresponse().read())
        assert (last["choices"][0]["finish_reason"], done) == ("length", "[DONE]")
        assert server.process.wait(30) == 0


@pytest.mark.parametrize("flags", [[], ["--drain-timeout=0"]])
def test_requests_that_are_cut_off_are_told(serve, flags):
    with serve(*flags) as server:
        whole = server.send(PATH, ENDLESS)
        endless = {"model": "any", "extra_body": {"ignore_eos": True, "max_tokens": 500_000}}
        streams = [
            server.client.chat.completions.create(messages=HELLO, stream=True, **endless),
            server.client.responses.create(input="Hello", stream=True, **endless),
        ]
        server.wait_for(sequences_running=3)
        server.process.send_signal(signal.SIGTERM)
        if not flags:
            eventually(lambda: "stopping after" in server.log)
            server.process.send_signal(signal.SIGINT)
        assert whole.getresponse().status == 503
        for stream in streams:
            with pytest.raises(openai.APIError, match="shutting down"):
                list(stream)
        assert server.process.wait(30) == 0
