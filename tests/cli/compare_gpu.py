"""The command on a GPU, or on lavapipe, against the CPU. `make test-gpu` runs this."""

import json
import os
import subprocess

import pytest

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
QUESTION = "Why is the sky blue?"
# The layer writes to standard output, so whatever it says breaks the JSON there.
VALIDATED = {"VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation"}
SAMPLE = ["--seed", 7, "--temperature", 0.9, "--max-tokens", 20, "--logprobs", 2, "--report"]
# By how much a log-probability may differ, which is also the widest near-tie.
TOLERANCES = {"bf16": 0.02, "q8_0": 0.5}


@pytest.fixture
def on_gpu(tokenloom):
    # Drivers keep compiled shaders there.
    cache = {"XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME", os.path.expanduser("~/.cache"))}

    def run(*arguments, env=None, **options):
        return tokenloom(*arguments, env=VALIDATED | cache | (env or {}), timeout=900, **options)

    return run


def report(finished):
    assert finished.returncode == 0, finished.stderr
    return json.loads(finished.stdout)


@pytest.fixture
def real_model(tokenloom):
    words = [tokenloom.path, "pull", MODEL]
    pulled = subprocess.run(words, check=False, capture_output=True, text=True)
    if pulled.returncode != 0:
        pytest.skip(f"cannot download the model: {pulled.stderr}")
    return pulled.stdout.strip()


@pytest.mark.parametrize("weights", TOLERANCES)
def test_greedy_text_is_the_cpus_up_to_a_near_tie(on_gpu, real_model, weights):
    flags = ["--weights", weights, "--temperature", 0, "--max-tokens", 32, "--logprobs", 2]
    cpu, gpu = (
        report(on_gpu("run", real_model, QUESTION, *flags, "--report", "--device", device))
        for device in ("cpu", "vulkan")
    )
    assert len(cpu["tokens"]) == 32
    for count, (ours, theirs) in enumerate(zip(cpu["logprobs"], gpu["logprobs"], strict=False)):
        assert abs(ours["logprob"] - theirs["logprob"]) <= TOLERANCES[weights]
        if ours["id"] != theirs["id"]:
            best, second = ours["top"]
            assert second["id"] == theirs["id"] and count >= 4
            assert best["logprob"] - second["logprob"] <= TOLERANCES[weights]
            return
    assert gpu["text"] == cpu["text"]


def test_a_seed_gives_the_same_bytes_twice_and_in_a_batch(on_gpu, models):
    prompts = ["one two three " * 30, "a", "b c d"]
    model = [models / "llama-q4_0.gguf", "--device", "vulkan"]
    alone = [report(on_gpu("run", *model, prompt, *SAMPLE)) for prompt in [*prompts, prompts[0]]]
    assert alone[0]["logprobs"] == alone[-1]["logprobs"]
    lines = "".join(json.dumps({"prompt": prompt}) + "\n" for prompt in prompts)
    finished = on_gpu("batch", *model, *SAMPLE[:-1], input=lines)
    together = [json.loads(line) for line in finished.stdout.splitlines()]
    assert [each["logprobs"] for each in together] == [each["logprobs"] for each in alone[:-1]]


def test_a_prompt_cache_serves_only_the_device_that_wrote_it(on_gpu, models, tmp_path):
    words = ["run", models / "llama", "one two three " * 20, *SAMPLE]
    words += ["--prompt-cache", tmp_path / "prompt"]
    first, second = (report(on_gpu(*words, "--device", "vulkan")) for _ in range(2))
    assert first["usage"]["cached_tokens"] == 0 < second["usage"]["cached_tokens"]
    assert first["logprobs"] == second["logprobs"]
    assert "by a device or a version that computes otherwise" in on_gpu(*words).stderr


def test_each_listed_device_can_be_named_and_the_next_cannot(on_gpu, models):
    devices = report(on_gpu("inspect", "--devices", "--json"))["devices"]
    usable = [each for each in devices[1:] if not each["lacks"]]
    assert devices[0]["device"] == "cpu" and usable
    words = ["bench", models / "llama", "--json", "--prompt-tokens", 0, "--new-tokens", 1]
    named = on_gpu(*words, "--device", usable[0]["device"].upper())
    assert report(named)["isa"] == "vulkan"
    assert ("is software" in named.stderr) == (usable[0]["kind"] == "software")
    refused = on_gpu(*words, "--device", f"vulkan:{len(devices) - 1}")
    assert refused.returncode == 1 and f"the last GPU is {devices[-1]['device']}" in refused.stderr


def test_without_a_driver_the_cpu_still_runs(on_gpu, models, tmp_path):
    absent = dict.fromkeys(["VK_DRIVER_FILES", "VK_ICD_FILENAMES"], tmp_path / "none.json")
    words = ["run", models / "llama", "a", *SAMPLE]
    assert report(on_gpu(*words, env=absent))["tokens"]
    refused = on_gpu(*words, "--device", "vulkan", env=absent)
    assert refused.returncode == 1
    assert "device vulkan: no Vulkan driver is installed" in refused.stderr
    assert "no GPU: no Vulkan driver" in on_gpu("inspect", "--devices", env=absent).stdout


def test_the_loader_is_opened_only_when_it_is_asked_for(on_gpu, models, tmp_path):
    (tmp_path / "libvulkan.so.1").touch()
    broken = {"LD_LIBRARY_PATH": tmp_path}
    words = ["run", models / "llama", "a", *SAMPLE]
    assert report(on_gpu(*words, env=broken))["tokens"]
    assert "install the Vulkan loader" in on_gpu(*words, "--device", "vulkan", env=broken).stderr


def test_an_instruction_set_cannot_be_chosen_for_a_gpu(on_gpu, models):
    refused = on_gpu("run", models / "llama", "a", "--device", "vulkan", "--isa", "scalar")
    assert "isa scalar is for the CPU, but device is vulkan" in refused.stderr
