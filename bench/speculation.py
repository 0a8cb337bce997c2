"""Times each drafter against `draft: none`, in alternating runs, and checks that no token changes.

With --tasks and --peer, also times whole extraction requests beside llama.cpp's server, on the GGUF
file that --model names. TASKS is a JSON list of {"instruction", "schema", "cases": [{"text"}]}.
"""

import argparse
import json
import socket
import statistics
import subprocess
import sys
import time
import urllib.request
from pathlib import Path
from typing import Any

TOKENLOOM = Path(__file__).resolve().parent.parent / "build" / "tokenloom"
PASSAGE = (
    "The mill stands where the river bends toward the sea. Its wheel was built in 1840 from oak "
    "that grew on the hill behind it, and it has been mended so often that little of the first "
    "timber remains. Each morning the miller opens the sluice, waits for the buckets to fill, and "
    "listens as the stones begin to turn. She can tell from the sound whether the grain is dry. "
    "Farmers bring wheat in August and rye in September, and they take home flour in the same "
    "sacks, less one part in sixteen as payment. In winter the pond freezes at its edges, so the "
    "work moves indoors, where belts are stitched, gears are greased and the accounts are brought "
    "up to date. Visitors come on Saturdays. They climb the ladder to the loft, watch the hoist "
    "lift a sack through two trap doors, and ask why nobody has fitted an electric motor. The "
    "answer is that the river costs nothing and has never missed a day. Below the weir, trout "
    "wait in the shade of a willow for whatever the current brings. A heron waits for the trout. "
    "When evening comes, the sluice is lowered, the wheel slows, and the last water drips from "
    "its paddles into the race. The dust settles on every beam and window, as it has for "
    "generations, and the cat comes down from the loft to see what the mice are planning."
)
REWRITE = f"Text:\n{PASSAGE}\n\nThe same text, with 1840 changed to 1862:\nThe mill stands"
PROSE = ["Write a story about a lighthouse keeper.", "--temperature", "0.9", "--seed", "1"]
CONTINUE = ["--raw", "The history of weaving begins", "--max-tokens", "128", "--ignore-eos"]


def report(given: argparse.Namespace, model: str, *flags: str) -> Any:
    line = [given.command, "run", model, "--report", "--threads", given.threads, *flags]
    done = subprocess.run(line, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if done.returncode != 0:
        sys.exit(done.stderr.decode())
    return json.loads(done.stdout)


def compare(given: argparse.Namespace, name: str, common: list[str], *drafting: str) -> None:
    ratios = []
    for _ in range(given.repeat):
        plain = report(given, *common, "--draft", "none")
        drafted = report(given, *common, *drafting)
        if plain["tokens"] != drafted["tokens"]:
            sys.exit(f"{name}: drafts changed the answer")
        ratios.append(plain["timings"]["generate_ms"] / drafted["timings"]["generate_ms"])
    counts = f"{len(plain['tokens'])} tokens in {drafted['timings']['forward_passes']} passes"
    landed = f"{drafted['drafts']['accepted']} of {drafted['drafts']['proposed']} drafts accepted"
    print(f"{name}: {statistics.median(ratios):.2f}x; {counts}, {landed}", flush=True)


def compare_drafters(given: argparse.Namespace) -> None:
    packed = [] if given.model.endswith(".gguf") else ["--weights", "q8_0"]
    model = [given.model, *packed]
    rewrite = [*model, "--raw", REWRITE, "--temperature", "0", "--max-tokens", "300"]
    compare(given, "rewriting, auto", rewrite)
    compare(given, "free prose, auto", [*model, *PROSE, "--ignore-eos", "--max-tokens", "256"])
    compare(given, "greedy prose, jacobi", [*model, *CONTINUE], "--draft", "jacobi")
    gpt2 = ["openai-community/gpt2", *CONTINUE]
    compare(given, "gpt2 by distilgpt2", gpt2, "--draft-model", "distilbert/distilgpt2")


def ask_peer(port: int, path: str, body: Any = None) -> Any:
    data = json.dumps(body).encode() if body else None
    with urllib.request.urlopen(f"http://127.0.0.1:{port}{path}", data, timeout=120) as reply:
        return json.load(reply)


def await_peer(server: "subprocess.Popen[bytes]", port: int) -> None:
    while server.poll() is None:
        try:
            ask_peer(port, "/health")
            return
        except OSError:
            time.sleep(0.1)
    sys.exit("the peer did not start")


def time_requests(given: argparse.Namespace, port: int) -> None:
    """Neither side reuses a prompt. Ours counts its masks twice, as part of two timings."""
    ours = theirs = 0.0
    our_tokens = their_tokens = 0
    for task in json.loads(given.tasks.read_text(encoding="utf-8")):
        for case in task["cases"]:
            prompt = f"{task['instruction']}\n\n{case['text']}"
            flags = ["--schema", json.dumps(task["schema"]), "--temperature", "0"]
            result = report(given, given.model, prompt, *flags, "--max-tokens", "200")
            ours += sum(result["timings"][f"{part}_ms"] for part in ("prompt", "generate", "guide"))
            our_tokens += len(result["tokens"])
            body = {"messages": [{"role": "user", "content": prompt}], "cache_prompt": False}
            body |= {"json_schema": task["schema"], "temperature": 0, "max_tokens": 200}
            start = time.perf_counter()
            reply = ask_peer(port, "/v1/chat/completions", body)
            theirs += 1000 * (time.perf_counter() - start)
            their_tokens += reply["usage"]["completion_tokens"]
    print(f"whole requests: {ours:.0f} ms for {our_tokens} tokens; the peer {theirs:.0f} ms")
    print(f"for {their_tokens} tokens; {theirs / ours:.2f}x")


def compare_peer(given: argparse.Namespace) -> None:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    line = [given.peer, "-m", given.model, "-t", given.threads, "-c", "4096", "--port", str(port)]
    with subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            await_peer(server, port)
            time_requests(given, port)
        finally:
            server.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--command", default=str(TOKENLOOM))
    parser.add_argument("--threads", default="2")
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--tasks", type=Path)
    parser.add_argument("--peer", metavar="LLAMA_SERVER")
    given = parser.parse_args()
    if bool(given.tasks) != bool(given.peer):
        parser.error("--tasks and --peer go together")
    (compare_peer if given.peer else compare_drafters)(given)


if __name__ == "__main__":
    main()
