"""tokenloom validate: where its operands come from, and what it prints."""

import pytest

SCHEMA = '{"properties": {"age": {"minimum": 0}}}'


def test_operands_are_files_text_or_stdin(tokenloom, tmp_path):
    schema, document = tmp_path / "{schema}.json", tmp_path / "a.json"
    schema.write_bytes(b"\xef\xbb\xbf" + SCHEMA.encode() + b"\r\n")
    document.write_text('{"age": 3}\n')
    for done in (
        tokenloom("validate", schema.name, document, cwd=tmp_path),
        tokenloom("validate", SCHEMA, "1.5"),
        tokenloom("validate", SCHEMA, input="[" + "1, " * 100_000 + "1]"),
        tokenloom("validate", "-", document, input=SCHEMA),
    ):
        assert (done.returncode, done.stdout, done.stderr) == (0, "valid\n", "")


def test_an_invalid_document_gets_its_path_and_status_1(tokenloom):
    done = tokenloom("validate", SCHEMA, input='{"age": -1}')
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr == 'tokenloom: stdin: /age: "minimum": -1 is below 0\n'


@pytest.mark.parametrize(
    ("operands", "status", "message"),
    [
        ([SCHEMA, "1.json"], 1, "1.json: No such file"),
        ([SCHEMA, "."], 1, ".: Is a directory"),
        ([SCHEMA], 1, "stdin: not JSON: it is empty"),
        ([SCHEMA, "{} {}"], 1, "document: line 1, column 4"),
        (['{"type": 1}', "1"], 1, "schema: /type: must be"),
        (["-"], 2, "not both"),
    ],
)
def test_bad_input_gets_one_line(tokenloom, operands, status, message):
    done = tokenloom("validate", *operands)
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr
    assert done.stderr.count("\n") == 1
