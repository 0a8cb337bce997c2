"""What the tests of batch share."""

import json
import time


def jsonl(*requests):
    return "".join(json.dumps(request) + "\n" for request in requests)


def parsed(text):
    assert text == "" or text.endswith("\n")
    return [json.loads(line) for line in text.split("\n")[:-1]]


def answer(result):
    """A result without its place in the batch, and without what depends on the clock or cache."""
    varying = {"line", "input_hash", "id", "timings", "drafts"}
    kept = {name: value for name, value in result.items() if name not in varying}
    if "usage" in kept:
        kept["usage"] = kept["usage"] | {"cached_tokens": None}
    if "sequences" in kept:
        kept["sequences"] = [answer(sequence) for sequence in kept["sequences"]]
    return kept


def lasting(text):
    """All that two runs with one seed must agree on."""
    return [(r["line"], r["input_hash"], r.get("id"), answer(r)) for r in parsed(text)]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.001)
