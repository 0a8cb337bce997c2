"""A running `tokenloom serve`, and plain ways to talk to it."""

import http.client
import json
import re
import shutil
import signal
import socket
import time

import openai

HELLO = [{"role": "user", "content": "Hello"}]
# Messages as clients keep them, and what a template is to see of them.
KEPT = [
    {"role": "developer", "content": "Be brief."},
    {"role": "assistant", "content": None, "tool_calls": None, "reasoning_content": None},
    *HELLO,
]
TIDIED = [{"role": "system", "content": "Be brief."}, {"role": "assistant", "content": ""}, *HELLO]
# The tiny vocabulary has <think>, so a model may start with it unless it is told not to.
DIRECT = {"chat_template_kwargs": {"enable_thinking": False}}
THINKS = {"chat_template_kwargs": {"thinks": True}, "thinking_budget": 6}
# Goes on for far longer than any test waits.
ENDLESS = {"prompt": "Once", "max_tokens": 500_000, "ignore_eos": True}

TEMPLATE = (
    "{% for tool in tools or [] %}{{ tool | tojson }}{% endfor %}"
    "{% for m in messages %}{{ m.role }}:"
    "{{ raise_exception('no such role') if m.role == 'developer' }}"
    "{{ m.reasoning_content + '</think>' if m.reasoning_content is defined }}{{ m.content or '' }}"
    "{% if 'tool_calls' in m %}{% for call in m.tool_calls %}"
    '<tool_call>\n{"name": "{{ call.function.name }}", '
    '"arguments": {{ call.function.arguments | tojson }}}\n</tool_call>'
    "{% endfor %}{% endif %}{{ eos_token }}{% endfor %}"
    "{{ 'assistant:' if add_generation_prompt }}{{ '<think>' if thinks }}"
)


def make_model(models, parent):
    """The tiny llama with a long context, and a template that knows tools and thinking."""
    folder = shutil.copytree(models / "llama", parent / "tiny")
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"max_position_embeddings": 1_000_000}))
    (folder / "chat_template.jinja").write_text(TEMPLATE)
    return folder


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.005)
    return result


def data_of(stream):
    """The data of each server-sent event."""
    assert stream.endswith(b"\n\n")
    lines = [line for line in stream.decode().split("\n") if line.startswith("data: ")]
    return [line[6:] if line == "data: [DONE]" else json.loads(line[6:]) for line in lines]


class Server:
    def __init__(self, command, model, *flags, **options):
        self.log_path = command.home.parent / f"serve-{time.monotonic_ns()}.log"
        with self.log_path.open("w") as log:
            line = ["serve", model, "--port=0", "--threads=1", *flags]
            self.process = command.start(*line, stdout=log, stderr=log, **options)
        eventually(lambda: " at http" in self.log or self.process.poll() is not None)
        found = re.search(r" at (http://\S+:(\d+))\n", self.log)
        assert found, self.log
        self.url, self.port = found[1], int(found[2])
        self.client = self.client_with("none")

    def client_with(self, key):
        direct = openai.DefaultHttpxClient(trust_env=False)
        return openai.OpenAI(
            base_url=f"{self.url}/v1", api_key=key, max_retries=0, timeout=60, http_client=direct
        )

    @property
    def log(self):
        return self.log_path.read_text()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.close()
        self.process.send_signal(signal.SIGTERM)
        try:
            assert self.process.wait(30) == 0, self.log
        finally:
            self.process.kill()

    def send(self, path, body=None, headers=None, method=None):
        """Sends a request and gives its connection. A dict goes as JSON."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        data = json.dumps(body).encode() if isinstance(body, dict) else body
        connection.request(method or ("GET" if body is None else "POST"), path, data, headers or {})
        return connection

    def fetch(self, *request, **options):
        """The status, the headers and the body."""
        connection = self.send(*request, **options)
        try:
            response = connection.getresponse()
            return response.status, response.headers, response.read()
        finally:
            connection.close()

    def post(self, path, body):
        status, _, text = self.fetch(path, body)
        assert status == 200, text
        return data_of(text) if body.get("stream") else json.loads(text)

    def refusal(self, *request, **options):
        status, _, text = self.fetch(*request, **options)
        error = json.loads(text)["error"]
        assert set(error) == {"message", "type", "param", "code"}
        return error | {"status": status}

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=60)

    def metrics(self):
        lines = self.fetch("/metrics")[2].decode().splitlines()
        pairs = (line.removeprefix("tokenloom_").split() for line in lines if line[0] != "#")
        return {name: float(value) for name, value in pairs}

    def wait_for(self, **wanted):
        eventually(lambda: wanted.items() <= self.metrics().items())
