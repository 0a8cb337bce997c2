"""Training data from Python: the command's examples, and the exact inverses."""

import pytest

import tokenloom
from tokenloom import data

DOCUMENTS = [list(range(10, 70)), list(range(100, 117)), [20, 21, 22]]


@pytest.mark.parametrize(
    ("objective", "settings"),
    [
        ("mlm", {"mask_token": 330, "rate": 0.4}),
        ("span", {"sentinel_token": 500, "sentinel_count": 50, "mean_span": 2}),
        ("ul2", {"sentinel_token": 500, "sentinel_count": 50, "mode_token": 600}),
        ("fim", {"prefix_token": 400, "suffix_token": 401, "middle_token": 402, "spm_rate": 0.3}),
    ],
)
def test_a_corruption_is_the_commands_and_is_undone(model, folder, command, objective, settings):
    corrupter = data.Corrupter(objective, model.tokenizer, **settings)
    random = tokenloom.Random(2**63 - 1)
    examples = [corrupter.corrupt(document, random) for document in DOCUMENTS]
    assert [corrupter.restore(example) for example in examples] == DOCUMENTS
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
    lines = [{"ids": document} for document in DOCUMENTS]
    expected = command("data", objective, folder, f"--seed={random.seed}", *flags, lines=lines)
    assert examples == [data.Example(row["input_ids"], row.get("labels", [])) for row in expected]


def test_denoisers_and_protected_tokens_are_obeyed():
    settings = {"sentinel_token": 500, "sentinel_count": 9, "mode_token": 600}
    ul2 = data.Corrupter("ul2", denoisers=[("S", 1, 0.5, 1)], **settings)
    assert ul2.corrupt([1, 2, 3, 4], tokenloom.Random(0)).input_ids[0] == 601
    mlm = data.Corrupter("mlm", rate=1, mask_token=9, vocabulary_size=10, protected_tokens=[1])
    assert mlm.corrupt([1, 2], tokenloom.Random(0)).labels == [-100, 2]
    with pytest.raises(tokenloom.FormatError):
        mlm.restore(data.Example([1, 2], [2]))
    with pytest.raises(tokenloom.ArgumentError, match="spm_rate is not a setting of mlm"):
        data.Corrupter("mlm", spm_rate=1)


def test_packing_restarts_positions_and_is_undone():
    assert data.pack([[7, 8], [], [4, 5, 6]], 5) == [
        data.Block([4, 5, 6, 7, 8], [0, 1, 2, 0, 1], [2, 2, 2, 0, 0])
    ]
    assert data.unpack(data.pack([*DOCUMENTS, []], 16), 16, 4) == [*DOCUMENTS, []]
    assert (data.pack([], 4), data.unpack([], 4, 0)) == ([], [])
    with pytest.raises(tokenloom.FormatError):
        data.unpack([data.Block([1], [0], [5])], 4, 1)


def test_a_block_has_the_fields_of_the_command(folder, command):
    lines = [{"ids": document} for document in DOCUMENTS]
    rows = command("data", "pack", folder, "--block-size=25", lines=lines)
    names = "input_ids", "position_ids", "document_ids"
    got = [[getattr(block, name) for name in names] for block in data.pack(DOCUMENTS, 25)]
    assert got == [[row[name] for name in names] for row in rows]
