"""--lora on each command, and adapters that are refused. tests/decode checks the logits."""

import json
import shutil
import struct
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from batching import jsonl, parsed
from served import HELLO

ADAPTERS = Path(__file__).resolve().parents[1] / "fixtures" / "adapters"
ALL, SOME = ADAPTERS / "llama", ADAPTERS / "llama-patterns"
NAMED = (f"--lora=all={ALL}", f"--lora=some={SOME}")
PROMPT = "The weaver sets the warp on the loom, and the shuttle carries the weft from one side"
GREEDY = {"prompt": PROMPT, "max_tokens": 12, "temperature": 0}
WEIGHTS = "adapter_model.safetensors"


@pytest.fixture
def report(tokenloom, models):
    def run(*flags, model=models / "llama"):
        done = tokenloom("run", model, PROMPT, "--max-tokens=12", "--report", *flags)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


@pytest.fixture
def refusal(tokenloom, models):
    def run(*flags, model="llama", status=1):
        done = tokenloom("run", models / model, PROMPT, "--max-tokens=1", *flags)
        assert (done.returncode, done.stdout, done.stderr.count("\n")) == (status, "", 1)
        return done.stderr

    return run


@pytest.fixture
def texts(report):
    made = {"tiny": report()["text"]}
    made |= {name: report("--lora", path)["text"] for name, path in [("all", ALL), ("some", SOME)]}
    assert len(set(made.values())) == 3
    return made


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(ALL, tmp_path / "rate=0.1")


def overwrite(path, name, value):
    data = bytearray(path.read_bytes())
    start = 8 + struct.unpack_from("<Q", data)[0]
    item = json.loads(data[8:start])[f"base_model.model.{name}"]
    assert item["dtype"] == "BF16"
    offset = start + item["data_offsets"][0]
    data[offset : offset + 2] = struct.pack("<f", value)[2:]
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"peft_type": "IA3", "feedforward_modules": ["x"]}, 'peft_type must be "LORA"'),
        ({"task_type": "SEQ_CLS"}, "task_type"),
        ({"use_dora": True}, "use_dora is not supported"),
        ({"lora_bias": True}, "lora_bias is not supported"),
        ({"bias": "all"}, 'bias must be "none"'),
        ({"modules_to_save": ["lm_head"]}, "modules_to_save is not supported"),
        ({"layer_replication": [[0, 2], [0, 2]]}, "layer_replication is not supported"),
        ({"alora_invocation_tokens": [1]}, "alora_invocation_tokens is not supported"),
        ({"a_later_setting": 1}, "a_later_setting is not supported"),
        ({"init_lora_weights": "pissa"}, "init_lora_weights"),
        ({"r": 0}, "r must be a whole number from 1 to 1024"),
        ({"r": 4}, "q_proj.lora_A.weight does not have the shape [4, 96]"),
        ({"lora_alpha": "8"}, "lora_alpha must be a number"),
        ({"rank_pattern": {"(": 2}}, "rank_pattern"),
        ({"target_modules": None}, "target_modules is missing"),
        ({"target_modules": ["embed_tokens"]}, "target_modules chooses no linear layer"),
        ({"target_modules": ["q_proj"]}, "mlp.down_proj.lora_A.weight is not the A or B"),
        ({"target_modules": ["lm_head"]}, "lm_head.lora_A.weight is missing"),
        ({"target_modules": ".*", "layers_to_transform": 0}, "layers_to_transform needs"),
    ],
)
def test_a_setting_that_is_not_honoured_is_refused_by_name(refusal, copy, changes, words):
    path = copy / "adapter_config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))
    message = refusal("--lora", copy)
    assert words in message
    assert str(copy) in message


def test_settings_saved_by_an_editor_or_with_all_linear_give_the_same(report, copy):
    path = copy / "adapter_config.json"
    settings = json.loads(path.read_text()) | {"target_modules": "all-linear"}
    path.write_text(json.dumps(settings, indent=1), encoding="utf-8-sig", newline="\r\n")
    assert report("--lora", copy)["tokens"] == report("--lora", ALL)["tokens"]


def test_bad_files_are_named(refusal, copy, models):
    assert "another model" in refusal("--lora", ALL, model="qwen2")
    assert "expected an adapter" in refusal("--lora", models / "llama")
    assert "expected an adapter" in refusal("--lora", copy / WEIGHTS)
    overwrite(copy / WEIGHTS, "model.layers.1.mlp.up_proj.lora_B.weight", float("nan"))
    assert "up_proj.lora_B.weight holds NaN" in refusal("--lora", copy)
    (copy / WEIGHTS).write_bytes((ALL / WEIGHTS).read_bytes()[:-9])
    assert WEIGHTS in refusal("--lora", copy)
    (copy / WEIGHTS).rename(copy / "adapter_model.bin")
    assert "adapter_model.bin is not supported" in refusal("--lora", copy)


def test_embeddings_that_were_trained_are_refused(refusal, tokenloom, models, tmp_path):
    folder = shutil.copytree(ADAPTERS / "llama-head", tmp_path / "head")
    overwrite(folder / WEIGHTS, "lm_head.base_layer.weight", 9)
    words = "base_layer.weight differs from the model's own in row 0"
    assert words in refusal("--lora", folder)
    assert words in tokenloom("convert", models / "llama", tmp_path / "x", "--lora", folder).stderr
    assert not (tmp_path / "x").exists()


def test_no_adapter_is_loaded_only_to_be_ignored(refusal, tokenloom, models, tmp_path):
    assert "only one can be without a name" in refusal("--lora", ALL, "--lora", SOME)
    assert "two adapters have the name all" in refusal(NAMED[0], NAMED[0])
    assert "is for serve and batch" in refusal(NAMED[0], status=2)
    done = tokenloom("convert", models / "llama", tmp_path / "x", "--lora", ALL, "--lora", SOME)
    assert (done.returncode, "one adapter" in done.stderr) == (2, True)


def test_a_hub_name_is_fetched_without_the_rest_of_its_repository(user, hub, report, refusal):
    files = {path.name: path.read_bytes() for path in ALL.iterdir()}
    hub.publish("acme/tuned", files | {"model.safetensors": b"merged", "config.json": b"{}"})
    hub.publish("acme/adapter", files)
    assert report("--lora=acme/tuned")["tokens"] == report("--lora", ALL)["tokens"]
    for name in ("acme/adapter", "acme/tuned"):
        assert {path.name for path in user.pull(name).iterdir()} == set(files)
    assert "there is no adapter_config.json" in refusal("--lora=acme/tiny")


def test_a_prompt_cache_belongs_to_one_adapter(report, refusal, tmp_path):
    flag = f"--prompt-cache={tmp_path / 'prompt'}"
    first, second = report("--lora", ALL, flag), report("--lora", ALL, flag)
    assert first["tokens"] == second["tokens"]
    assert first["usage"]["cached_tokens"] == 0 < second["usage"]["cached_tokens"]
    assert "another model, adapter" in refusal(flag)
    assert "another model, adapter" in refusal("--lora", SOME, flag)


def test_a_draft_model_changes_no_token(report, models):
    drafted = report("--lora", ALL, "--draft-model", models / "llama", "--draft=model")
    assert drafted["drafts"]["proposed"] > 0
    assert drafted["tokens"] == report("--lora", ALL)["tokens"]


def test_chat_and_bench_take_an_adapter(tokenloom, instruct):
    def outputs(*flags):
        chat = tokenloom("chat", instruct, "--max-tokens=12", *flags, input="Hello\n")
        bench = tokenloom("bench", instruct, "--json", "--prompt-tokens=8", *flags)
        assert chat.returncode == bench.returncode == 0, chat.stderr + bench.stderr
        return chat.stdout, json.loads(bench.stdout)["logits_hash"]

    assert all(a != b for a, b in zip(outputs(), outputs("--lora", ALL), strict=True))


def test_perplexity_finds_a_merged_model_equal_and_the_base_not(tokenloom, models, tmp_path):
    base, merged, text = models / "llama", tmp_path / "merged.gguf", tmp_path / "text"
    text.write_text(PROMPT)
    assert tokenloom("convert", base, merged, "--lora", ALL, "--type=f32").returncode == 0

    def divergence(other):
        done = tokenloom("perplexity", base, text, "--lora", ALL, "--against", other, "--json")
        return json.loads(done.stdout)["kl_divergence"]

    assert divergence(merged) < 1e-5
    assert divergence(base) > 0.01


def test_merging_into_quantised_weights_says_what_it_costs(tokenloom, models, tmp_path):
    done = tokenloom("convert", models / "llama", tmp_path / "x.gguf", "--lora", ALL, "--type=q4_0")
    assert (done.returncode, "round away" in done.stderr) == (0, True)


def test_the_lines_of_a_batch_pick_adapters(tokenloom, models, texts, tmp_path):
    lines = jsonl(GREEDY | {"lora": "all"}, GREEDY, GREEDY | {"lora": str(ALL)})
    flag = f"--prompt-cache={tmp_path / 'prompt'}"
    for _ in range(2):
        done = tokenloom("batch", models / "llama", *NAMED, "--lora", SOME, flag, input=lines)
        named, default, by_path = parsed(done.stdout)
        assert (named["text"], default["text"]) == (texts["all"], texts["some"])
        assert "no adapter was loaded under the name" in json.dumps(by_path["error"])
    assert default["usage"]["cached_tokens"] > 0 == named["usage"]["cached_tokens"]


def test_the_server_lists_its_adapters_and_answers_them_side_by_side(serve, texts):
    picks = [{field: name} for field in ("model", "lora") for name in ("all", "some")]
    picks += [{"model": "tiny"}, {}, {"model": "tiny", "lora": "all"}]
    with serve(*NAMED) as server, ThreadPoolExecutor(len(picks)) as pool:
        assert [model.id for model in server.client.models.list()] == ["tiny", "all", "some"]
        assert server.client.models.retrieve("some").parent == "tiny"
        answers = pool.map(lambda pick: server.post("/v1/completions", GREEDY | pick), picks)
        for pick, answer in zip(picks, answers, strict=True):
            name = pick.get("lora", pick.get("model", "tiny"))
            assert (answer["model"], answer["choices"][0]["text"]) == (name, texts[name])
        chat = server.client.chat.completions.create(model="all", messages=HELLO, max_tokens=1)
        response = server.client.responses.create(model="some", input="a", max_output_tokens=1)
        assert (chat.model, response.model) == ("all", "some")

        for pick, status in [
            ({"lora": str(ALL)}, 400),
            ({"lora": [f"all={ALL}", f"some={SOME}"]}, 400),
            ({"lora": "all", "model": "some"}, 400),
            ({"model": "al"}, 404),
        ]:
            error = server.refusal("/v1/completions", GREEDY | pick)
            assert (error["status"], error["param"]) == (status, next(iter(pick)))


def test_an_adapter_without_a_name_serves_every_request(serve, texts, tokenloom, served_model):
    with serve("--lora", ALL) as server:
        answer = server.post("/v1/completions", GREEDY | {"model": "any"})
        assert (answer["model"], answer["choices"][0]["text"]) == ("tiny", texts["all"])
        assert server.refusal("/v1/completions", GREEDY | {"lora": str(ALL)})["param"] == "lora"
    done = tokenloom("serve", served_model, "--port=0", f"--lora=tiny={ALL}")
    assert (done.returncode, "the name of the model itself" in done.stderr) == (2, True)


@pytest.mark.parametrize("words", [["chat"], ["perplexity", __file__], ["bench"]])
def test_a_named_adapter_is_wrong_usage_where_no_request_picks_one(tokenloom, instruct, words):
    done = tokenloom(words[0], instruct, *words[1:], NAMED[0])
    assert (done.returncode, "is for serve and batch" in done.stderr) == (2, True)
