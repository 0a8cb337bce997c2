"""Runs a batch job on a local Ray, kills one of its two workers midway, and checks the results.

Every row must be answered once, exactly as `tokenloom batch` answers it with the same seed.
"""

import argparse
import json
import os
import signal
import site
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

import tokenloom

# Ray reads these as it is imported. The first keeps it on loopback, on Linux too.
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"

import ray

import tokenloom.ray

TOPICS = ["a loom", "the sea", "a red kite", "winter", "an old map", "bread"]


@contextmanager
def local_ray(cpus: int) -> Iterator[None]:
    """A Ray of this process's own that calls no other machine."""
    with tempfile.TemporaryDirectory(prefix="ray") as home:
        # Even with usage statistics off, Ray asks the clouds' metadata addresses where it runs,
        # unless it finds this file in the home folder. It does so for TPUs unless given a count.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        with mock.patch.dict(os.environ, HOME=home, PYTHONUSERBASE=site.getuserbase()):
            ray.init(
                address="local",
                num_cpus=cpus,
                num_gpus=0,
                resources={"TPU": 0},
                include_dashboard=False,
                object_store_memory=200 << 20,
                _temp_dir=home,
            )
        try:
            yield
        finally:
            ray.shutdown()


def read_results(folder: Path) -> list[dict[str, Any]]:
    texts = [path.read_text() for path in folder.glob("*.jsonl")]
    return [json.loads(line) for text in texts for line in text.split("\n")[:-1]]


@dataclass
class Crash:
    """A logits processor that changes nothing, but kills the first worker to begin `rows` rows."""

    rows: int
    note: Path

    def __call__(self, _logits: object, _prompt: list[int], output: list[int]) -> None:
        self.rows -= not output
        if self.rows == 0:
            with suppress(FileExistsError):
                with self.note.open("x") as note:
                    note.write(str(os.getpid()))
                os.kill(os.getpid(), signal.SIGKILL)


def run_command(model: Path, requests: list[dict[str, Any]], max_tokens: int) -> list[Any]:
    seeded = [json.dumps(row | {"seed": tokenloom.ray.row_seed(row)}) for row in requests]
    command = ["tokenloom", "batch", str(model), "--temperature=1", f"--max-tokens={max_tokens}"]
    output = subprocess.check_output(command, input="\n".join(seeded).encode())
    return [json.loads(line) for line in output.splitlines()]


def essence(results: list[dict[str, Any]]) -> list[Any]:
    fields = "line", "id", "text", "tokens", "finish_reason", "seed"
    return sorted([result[name] for name in fields] for result in results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--rows", type=int, default=96)
    parser.add_argument("--max-tokens", type=int, default=16)
    given = parser.parse_args()
    model = tokenloom.pull(given.model).resolve()
    requests = [
        {"id": f"row-{index}", "prompt": f"Write a line about {TOPICS[index % len(TOPICS)]}."}
        for index in range(given.rows)
    ]
    with tempfile.TemporaryDirectory() as scratch:
        source, folder = Path(scratch, "requests.jsonl"), Path(scratch, "results")
        source.write_text("".join(f"{json.dumps(row)}\n" for row in requests))
        crash = Crash(given.rows // 3 + 1, Path(scratch, "killed"))
        options = {"temperature": 1, "max_tokens": given.max_tokens, "processor": crash}
        with local_ray(cpus=3):  # two for the workers, and one to read and write
            tokenloom.ray.run(model, source, folder, workers=2, rows_per_task=6, **options)
        print(f"process {crash.note.read_text()} was killed in its row {crash.rows}")
        results = read_results(folder)
    for worker, count in Counter(result["worker"] for result in results).items():
        print(f"{count} results from {worker}")
    if essence(results) != essence(run_command(model, requests, given.max_tokens)):
        sys.exit("the results differ from those of tokenloom batch")
    print("every row is there once, and equal to tokenloom batch")


if __name__ == "__main__":
    main()
