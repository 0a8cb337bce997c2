"""Which files a name stands for, where they go, and what the user is told."""

import json
import shutil

import pytest
from mock_hub import Fault, blob_name
from pulling import MODEL, NAME, WEIGHTS, contents

GGUF_NAMES = [
    "Tiny-1.5B-BF16.gguf",
    "Tiny-1.5B-F16.gguf",
    "Tiny-1.5B-Q4_0.gguf",
    "Tiny-1.5B-Q4_0_4_4.gguf",
    "Tiny-1.5B-Q6_K.gguf",
    "Tiny-1.5B-UD-Q6_K.gguf",
    "mmproj-Tiny-F16.gguf",
    "q8 files/tiny#1.q8_0.gguf",
    "Tiny-1.5B-F32-00001-of-00002.gguf",
    "Tiny-1.5B-F32-00002-of-00002.gguf",
]
GGUFS = {name: name.encode() for name in [*GGUF_NAMES, "README.md", "config.json"]}


def without(files, *names):
    return {name: content for name, content in files.items() if name not in names}


def test_only_the_needed_files_come_in_the_layout_of_the_python_client(user, hub):
    unused = {"README.md": b"#", "vocab.json": b"1", "merges.txt": b"2", "onnx/config.json": b"3"}
    commit = hub.publish(NAME, unused | MODEL | {"tiny-Q4_0.gguf": b"4"})
    snapshot = user.pull()
    assert snapshot == user.folder / "snapshots" / commit
    assert contents(snapshot) == MODEL
    assert contents(user.folder / "refs") == {"main": commit.encode()}
    assert contents(user.folder / "blobs") == {blob_name(*file): file[1] for file in MODEL.items()}
    assert str((snapshot / WEIGHTS).readlink()) == f"../../blobs/{user.blob.name}"


def test_shards_and_a_split_tokenizer_are_fetched(user, hub):
    index = {"weight_map": {"a": "one.safetensors", "b": "two.safetensors", "c": "one.safetensors"}}
    files = without(MODEL, WEIGHTS, "tokenizer.json") | {
        "model.safetensors.index.json": json.dumps(index).encode(),
        "one.safetensors": b"1",
        "two.safetensors": b"2",
        "vocab.json": b"3",
        "merges.txt": b"4",
        "added_tokens.json": b"6",
    }
    hub.publish(NAME, files | {"consolidated.safetensors": b"5"})
    snapshot = user.pull()
    assert contents(snapshot) == files
    (snapshot / "two.safetensors").unlink()
    assert "incomplete: two.safetensors is missing" in user.refusal(HF_HUB_OFFLINE="1")


@pytest.mark.parametrize("missing", [WEIGHTS, "config.json", "tokenizer.json"])
def test_a_repository_that_is_no_model_is_refused_before_any_download(user, hub, missing):
    hub.publish(NAME, without(MODEL, missing))
    assert f"there is no {missing}" in user.refusal()
    assert not user.folder.exists()


@pytest.mark.parametrize("revision", ["v1.0", "refs/pr/7", "feature/a b"])
def test_a_revision_has_its_own_snapshot_and_ref(user, hub, revision):
    files = MODEL | {"config.json": b"{}\n"}
    commit = hub.publish(NAME, files, revision)
    user.pull()
    assert contents(user.pull(NAME, "--revision", revision)) == files
    assert (user.folder / "refs" / revision).read_text() == commit
    assert len(hub.requests_for(WEIGHTS)) == 1
    assert user.pull(NAME, "--revision", revision, HF_HUB_OFFLINE="yes").name == commit


def test_a_commit_needs_no_ref(user):
    assert user.pull(NAME, "--revision", user.commit).name == user.commit
    assert not (user.folder / "refs").exists()
    assert user.pull(NAME, "--revision", user.commit, HF_HUB_OFFLINE="1").name == user.commit


def test_the_old_commit_stays_usable_until_the_new_one_is_whole(user, hub):
    old = user.pull()
    commit = hub.publish(NAME, MODEL | {WEIGHTS: b"new"})
    hub.faults[WEIGHTS] = [Fault(status=403)]
    user.refusal()
    assert user.pull(HF_HUB_OFFLINE="1") == old
    assert user.pull().name == commit
    assert user.pull(HF_HUB_OFFLINE="1").name == commit


@pytest.mark.parametrize(
    ("tag", "index"),
    [("bf16", 0), ("F16", 1), ("q4_0", 2), ("Q4_0_4_4", 3), ("UD-Q6_K", 5), ("Q8_0", 7)],
)
def test_a_tag_picks_one_gguf_file(user, hub, tag, index):
    hub.publish(NAME, GGUFS)
    path = user.pull(f"{NAME}:{tag}")
    assert path.read_text() == GGUF_NAMES[index]
    assert len(contents(user.folder / "blobs")) == 1
    assert user.pull(f"{NAME}:{tag}", HF_HUB_OFFLINE="1") == path


def test_every_listed_tag_picks_a_file_of_its_own(user, hub):
    hub.publish(NAME, GGUFS)
    tags = user.refusal(f"{NAME}:Q4").strip().split("there are: ")[1].split(", ")
    assert tags[:3] == ["BF16", "F16", "F32"]
    assert len({user.pull(f"{NAME}:{tag}") for tag in tags}) == len(tags) == 8


def test_an_unclear_tag_is_explained(user, hub):
    assert "there is no GGUF file" in user.refusal(f"{NAME}:Q4_0")
    hub.publish(NAME, GGUFS)
    assert ": Tiny-1.5B-Q6_K, Tiny-1.5B-UD-Q6_K\n" in user.refusal(f"{NAME}:Q6_K")


def test_a_tag_fetches_every_part_of_a_split_model_unless_there_is_a_whole_file(user, hub):
    hub.publish(NAME, GGUFS)
    first = user.pull(f"{NAME}:F32")
    assert first.name == GGUF_NAMES[-2]
    assert sorted(contents(first.parent)) == GGUF_NAMES[-2:]
    hub.publish("acme/both", GGUFS | {"Tiny-1.5B-F32.gguf": b"whole"})
    assert user.pull("acme/both:F32").read_text() == "whole"
    hub.publish("acme/short", without(GGUFS, GGUF_NAMES[-1]))
    assert f"{GGUF_NAMES[-1]} is missing" in user.refusal("acme/short:F32")


def test_no_tag_takes_the_only_gguf_file_but_never_the_only_cached_one(user, hub):
    hub.publish("acme/one", {"a.gguf": b"a", "mmproj-f16.gguf": b"b", "config.json": b"{}"})
    assert user.pull("acme/one").name == "a.gguf"
    hub.publish(NAME, GGUFS)
    user.pull(f"{NAME}:Q4_0")
    assert "BF16, F16, F32, Q4_0" in user.refusal()
    assert "BF16, F16, F32, Q4_0" in user.refusal(HF_HUB_OFFLINE="1")


def test_pulling_a_tag_of_a_newer_commit_keeps_the_other_tags(user, hub):
    hub.publish(NAME, GGUFS)
    user.pull(f"{NAME}:Q4_0")
    hub.publish(NAME, GGUFS | {"README.md": b"newer"})
    user.pull(f"{NAME}:F16")
    assert user.pull(f"{NAME}:Q4_0", HF_HUB_OFFLINE="1").read_text() == GGUF_NAMES[2]


def test_a_cached_model_is_used_with_no_request(user, hub, tokenloom, models):
    hub.publish(NAME, contents(models / "llama"))
    first = tokenloom("inspect", NAME)
    assert first.returncode == 0, first.stderr
    hub.requests.clear()
    assert tokenloom("inspect", NAME).stdout == first.stdout
    shutil.rmtree(user.folder / ".tokenloom")  # as the Python client leaves it
    assert tokenloom("inspect", NAME).stdout == first.stdout
    assert hub.requests == []


@pytest.mark.parametrize("missing", [WEIGHTS, "config.json", "tokenizer.json"])
def test_what_python_left_half_cached_is_completed(user, hub, tokenloom, models, missing):
    files = contents(models / "llama")
    hub.publish(NAME, files)
    snapshot = user.pull()
    shutil.rmtree(user.folder / ".tokenloom")
    (snapshot / missing).resolve().unlink()
    assert f"incomplete: there is no {missing}" in user.refusal(HF_HUB_OFFLINE="1")
    hub.requests.clear()
    assert tokenloom("inspect", NAME).returncode == 0
    assert (snapshot / missing).read_bytes() == files[missing]
    assert sum("/resolve/" in request.path for request in hub.requests) == 1


def test_offline_asks_nothing_and_says_why(user, hub):
    assert "HF_HUB_OFFLINE forbids a download" in user.refusal(HF_HUB_OFFLINE="True")
    assert hub.requests == []


@pytest.mark.parametrize(
    ("env", "folder"),
    [
        ({"HF_HUB_CACHE": "~/a/", "HUGGINGFACE_HUB_CACHE": "~/b"}, "a"),
        ({"HUGGINGFACE_HUB_CACHE": "${HOME}/b"}, "b"),
        ({"HF_HOME": "$HOME/c", "XDG_CACHE_HOME": "~/d"}, "c/hub"),
        ({"HF_HOME": None, "XDG_CACHE_HOME": "~/d"}, "d/huggingface/hub"),
        ({"HF_HOME": ""}, ".cache/huggingface/hub"),
    ],
)
def test_the_cache_is_where_the_variables_say(user, tmp_path, env, folder):
    assert user.pull(**env).parents[2] == tmp_path / folder


@pytest.mark.parametrize(
    "name",
    [
        "./x",
        "/no/x",
        "../no-such",
        "x.gguf",
        "models/x.GGUF",
        "gpt2",
        "a/b/c",
        "a/..",
        "a--b/c",
        "a/b?c",
    ],
)
def test_a_missing_path_is_not_looked_for_on_the_hub(user, hub, name):
    assert f"{name}: no such file or folder" in user.refusal(name)
    assert hub.requests == []


@pytest.mark.parametrize("revision", ["..", "../../x", "/x", "a//b", "a\\b"])
def test_a_revision_cannot_leave_the_cache(user, hub, revision):
    assert "is not a branch, tag or commit" in user.refusal(NAME, "--revision", revision)
    assert hub.requests == []


def test_what_the_hub_says_cannot_leave_the_cache(user, hub):
    hub.publish(NAME, {"../../../../x-Q4_0.gguf": b"x", "/y-Q4_0.gguf": b"y"})
    assert "there is no GGUF file" in user.refusal(f"{NAME}:Q4_0")
    index = {"model.safetensors.index.json": b'{"weight_map": {"a": "../../../../x"}}'}
    hub.publish(NAME, without(MODEL, WEIGHTS) | index | {"../../../../x": b"x"})
    assert "../x is missing" in user.refusal()
    hub.publish(NAME, MODEL)
    hub.edit_entry = lambda entry: entry | {"oid": "../../../" + "a" * 31}
    assert "no valid size and hash" in user.refusal()
    hub.revisions[NAME]["main"] = "../../../" + "a" * 31
    assert "does not name the commit" in user.refusal()
    assert [path.name for path in user.command.home.iterdir()] == ["hub"]


@pytest.mark.parametrize(
    ("status", "kind", "token", "words"),
    [
        (401, "RepoNotFound", None, "set HF_TOKEN if the model is private"),
        (404, "RepoNotFound", "hf_secret", "that the token may read"),
        (401, "GatedRepo", None, "accept its terms"),
        (403, "GatedRepo", "hf_secret", "accept its terms"),
        (401, "", "hf_secret", "did not accept the token"),
        (403, "", None, "denies access"),
        (404, "RevisionNotFound", None, "no such revision"),
    ],
)
def test_a_refusal_is_explained_and_not_retried(user, hub, status, kind, token, words):
    hub.refusal = (status, {"X-Error-Code": kind})
    message = user.refusal(HF_TOKEN=token)
    assert f"{NAME}: " in message
    assert words in message
    assert "hf_secret" not in message
    assert len(hub.requests) == 1


@pytest.mark.parametrize(
    ("name", "value"),
    [("HF_ENDPOINT", "file:///"), ("HF_TOKEN", "a\nb"), ("HF_HUB_DOWNLOAD_TIMEOUT", "soon")],
)
def test_a_wrong_variable_is_named(user, name, value):
    assert f"{name} must" in user.refusal(**{name: value})
