"""Downloads over a poor line, onto a poor disk, beside other processes, and with a token."""

import fcntl
import resource
import signal
import ssl
import subprocess

import pytest
from mock_hub import Fault, Hub
from pulling import MODEL, NAME, WEIGHTS, User, contents, serving, wait_until

CONTENT = MODEL[WEIGHTS]


@pytest.fixture
def other_host():
    yield from serving(Hub())


@pytest.fixture
def secure_hub(tmp_path):
    """Its certificate is tmp_path / "hub.pem"."""
    request = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=hub"
    output = "-addext subjectAltName=IP:127.0.0.1 -keyout hub.key -out hub.pem"
    subprocess.run(["openssl", *request.split(), *output.split()], cwd=tmp_path, check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "hub.pem", tmp_path / "hub.key")
    yield from serving(Hub(tls))


def ranges(hub):
    return [request.range for request in hub.requests_for(WEIGHTS)]


def holds(path, size):
    return path.exists() and path.stat().st_size == size


def test_a_line_that_keeps_dropping_is_resumed_while_it_advances(user, hub):
    hub.faults[WEIGHTS] = [Fault(cut_after=1000)] * 6
    assert contents(user.pull()) == MODEL
    assert ranges(hub) == [None, *(f"bytes={size}000-" for size in range(1, 7))]


@pytest.mark.parametrize(
    "fault",
    [
        Fault(ignores_range=True),
        Fault(status=416),
        Fault(status=206, headers={"Content-Range": "bytes 5-17/300000"}),
    ],
)
def test_a_server_that_cannot_resume_sends_it_all_again(user, hub, fault):
    user.leave_part(CONTENT[:1000])
    hub.faults[WEIGHTS] = [fault]
    assert contents(user.pull()) == MODEL


@pytest.mark.parametrize(
    ("part", "asked"),
    [
        pytest.param(CONTENT[:70_000], ["bytes=70000-"], id="right"),
        pytest.param(CONTENT, [], id="whole"),
        pytest.param(b"x" * 1000, ["bytes=1000-", None], id="stale"),
        pytest.param(CONTENT + b"x", [None], id="too long"),
    ],
)
def test_a_part_from_an_earlier_run_is_used_as_far_as_it_is_right(user, hub, part, asked):
    user.leave_part(part)
    assert contents(user.pull()) == MODEL
    assert ranges(hub) == asked
    assert not user.part.exists()


@pytest.mark.parametrize(
    ("path", "content", "words"),
    [
        pytest.param(WEIGHTS, CONTENT[::-1], "hash", id="sha256"),
        pytest.param("config.json", MODEL["config.json"].upper(), "hash", id="sha1"),
        pytest.param(WEIGHTS, CONTENT + b"x", "more than the 300000 bytes", id="size"),
    ],
)
def test_wrong_bytes_are_discarded(user, hub, path, content, words):
    hub.faults[path] = [Fault(content=content)]
    message = user.refusal()
    assert f"{path}: " in message
    assert words in message
    assert set(contents(user.folder / "blobs").values()) < set(MODEL.values())
    assert contents(user.pull()) == MODEL


def test_a_busy_hub_is_retried_a_bounded_number_of_times(user, hub):
    hub.faults["config.json"] = [Fault(status=429)]
    hub.faults[WEIGHTS] = [Fault(status=503)] * 20
    assert "HTTP 503" in user.refusal()
    assert len(ranges(hub)) == 5


def test_a_stall_times_out_and_is_retried(user, hub):
    hub.faults[WEIGHTS] = [Fault(hold_after=0)]
    assert contents(user.pull(HF_HUB_DOWNLOAD_TIMEOUT=1)) == MODEL
    assert len(ranges(hub)) == 2


def test_a_hub_that_is_down_is_named(user, hub):
    hub.stop()
    assert "cannot reach the hub" in user.refusal()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_ended_download_is_incomplete_and_then_resumed(user, hub, ending):
    hub.faults[WEIGHTS] = [Fault(hold_after=5000)]
    with user.start() as process:
        wait_until(lambda: holds(user.part, 5000))
        process.send_signal(ending)
        assert process.wait(5) != 0
    assert f"incomplete: {WEIGHTS} is missing" in user.refusal(HF_HUB_OFFLINE="1")
    assert contents(user.pull()) == MODEL
    assert ranges(hub) == [None, "bytes=5000-"]


def test_two_processes_download_each_file_once(user, hub):
    hub.faults[WEIGHTS] = [Fault(hold_after=5000)]
    with user.start() as first, user.start() as second:
        wait_until(lambda: holds(user.part, 5000) and len(hub.requests_for("main")) == 2)
        with pytest.raises(subprocess.TimeoutExpired):
            second.wait(0.3)
        hub.release.set()
        assert (first.wait(20), second.wait(20)) == (0, 0)
    assert user.blob.read_bytes() == CONTENT
    assert ranges(hub) == [None]


def test_the_lock_of_the_python_client_is_waited_for(user, hub):
    path = user.folder.parent / ".locks" / user.folder.name / f"{user.blob.name}.lock"
    path.parent.mkdir(parents=True)
    with path.open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with user.start() as process:
            wait_until(lambda: hub.requests_for("tokenizer.json"))
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.3)
            user.blob.write_bytes(CONTENT)
            fcntl.flock(lock, fcntl.LOCK_UN)
            assert process.wait(20) == 0
    assert ranges(hub) == []


def test_a_file_larger_than_the_disk_is_refused_before_it_starts(user, hub):
    huge = {"lfs": {"oid": "a" * 64, "size": 1 << 62}}
    hub.edit_entry = lambda entry: entry | huge if "lfs" in entry else entry
    assert "MB free" in user.refusal()
    assert ranges(hub) == []


def test_a_write_that_fails_keeps_what_was_written(user, hub, tokenloom):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    result = tokenloom("pull", NAME, preexec_fn=limit_files)
    assert result.returncode == 1
    assert f"{user.part}: File too large" in result.stderr
    assert contents(user.pull()) == MODEL
    assert ranges(hub) == [None, "bytes=100000-"]


@pytest.mark.parametrize(
    ("env", "sent"),
    [
        ({}, "Bearer hf_file"),
        ({"HF_TOKEN": "hf_variable\n"}, "Bearer hf_variable"),
        ({"HF_TOKEN_PATH": "~/missing"}, None),
        ({"HF_HUB_DISABLE_IMPLICIT_TOKEN": "1"}, None),
    ],
)
def test_the_token_comes_from_the_variable_or_else_the_file(user, hub, tokenloom, env, sent):
    tokenloom.home.mkdir()
    (tokenloom.home / "token").write_bytes(b"\xef\xbb\xbfhf_file\r\n")
    user.pull(**env)
    assert {request.authorization for request in hub.requests} == {sent}


def test_the_token_does_not_follow_a_redirect_or_a_page_to_another_host(user, hub, other_host):
    other_host.publish(NAME, MODEL)
    hub.elsewhere = other_host.address
    user.leave_part(CONTENT[:1000])
    assert contents(user.pull(HF_TOKEN="hf_secret")) == MODEL
    assert {request.authorization for request in hub.requests} == {"Bearer hf_secret"}
    assert {request.authorization for request in other_host.requests} == {None}
    assert any("/tree/" in request.path for request in other_host.requests)
    assert ranges(other_host) == ["bytes=1000-"]


def test_the_token_follows_a_redirect_within_the_hub(user, hub):
    moved = {"Location": f"/{NAME}/resolve/{user.commit}/config.json"}
    hub.faults["config.json"] = [Fault(status=307, headers=moved)]
    assert contents(user.pull(HF_TOKEN="hf_secret")) == MODEL
    assert {request.authorization for request in hub.requests} == {"Bearer hf_secret"}


def test_a_redirect_to_a_local_file_is_refused(user, hub, tmp_path):
    (tmp_path / "local").write_bytes(CONTENT)
    hub.faults[WEIGHTS] = [Fault(status=302, headers={"Location": (tmp_path / "local").as_uri()})]
    assert "the download failed" in user.refusal()


@pytest.mark.parametrize("name", ["REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"])
def test_a_private_certificate_is_trusted_only_when_named(tokenloom, secure_hub, tmp_path, name):
    user = User(tokenloom, secure_hub)
    unset = dict.fromkeys(["REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"])
    assert "cannot trust the hub" in user.refusal(**unset)
    assert contents(user.pull(**unset | {name: tmp_path / "hub.pem"})) == MODEL
