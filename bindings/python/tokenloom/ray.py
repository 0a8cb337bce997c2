"""Batch jobs on Ray Data, with one model in each actor.

A row is a request as in `tokenloom batch`. Its seed comes from the row itself, so its answer does
not depend on how the work is split or retried.
"""

from __future__ import annotations

import codecs
import hashlib
import json
import logging
import os
import socket
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import pyarrow
import pyarrow.fs
import pyarrow.parquet
import ray.data
from ray.data.datasource import BlockBasedFileDatasink

from . import _batch, _options
from ._errors import ArgumentError, Error, FileError, FormatError
from ._model import Model
from ._native import Name, create, ffi, library, text_of
from ._result import Result

__all__ = ["Summary", "generate", "read_jsonl", "row_seed", "run"]

Format = Literal["jsonl", "parquet"]

_COLUMNS = {
    "text": pyarrow.string(),
    "finish_reason": pyarrow.string(),
    "seed": pyarrow.int64(),
    "error": pyarrow.string(),
}
_LINES_PER_BLOCK = 4096


def _without_nulls(fields: Any) -> Any:
    if not isinstance(fields, Mapping):
        return fields
    return {name: value for name, value in fields.items() if value is not None}


def row_seed(row: Mapping[str, Any]) -> int:
    """The seed of a row for which neither it nor the job gives one: a hash of its id and prompt."""
    content = [row.get("id"), row.get("prompt"), row.get("messages")]
    text = json.dumps(content, sort_keys=True, default=str)
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8], "big") >> 11


def _split_file(files: pyarrow.Table) -> Iterator[pyarrow.Table]:
    for path, data in zip(files["path"].to_pylist(), files["bytes"].to_pylist(), strict=True):
        if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise FormatError(f"{path}: the file is UTF-16; save it as UTF-8")
        # Not str.splitlines, which also cuts at characters that a JSON string may hold.
        lines = data.removeprefix(codecs.BOM_UTF8).splitlines()
        numbers = [number for number, line in enumerate(lines, 1) if line.strip()]
        if numbers and lines[numbers[0] - 1].strip()[:1] == b"[":
            raise FormatError(f"{path}: this is a JSON array; give one request on each line")
        for start in range(0, len(numbers), _LINES_PER_BLOCK):
            block = numbers[start : start + _LINES_PER_BLOCK]
            requests = [lines[number - 1] for number in block]
            yield pyarrow.table({"file": [path] * len(block), "line": block, "request": requests})


def read_jsonl(paths: str | list[str]) -> ray.data.Dataset:
    """Files of JSON lines, as the columns `file`, `line` and `request`, which is the line itself.

    Ray's own reader would give every line the fields and types of all the others.
    """
    files = ray.data.read_binary_files(paths, include_paths=True)
    return files.map_batches(_split_file, batch_format="pyarrow", batch_size=None)


def _parse_line(line: bytes | str) -> dict[str, Any]:
    data = line.encode() if isinstance(line, str) else line
    count = ffi.new("size_t *")
    arguments = count, data, len(data), b"request"
    fields = create("tl_json_field", library.tl_json_fields, *arguments, free=library.tl_free)
    row = {}
    for index in range(count[0]):
        name, value = (
            text_of(fields[index].name),
            ffi.unpack(fields[index].value, fields[index].size),
        )
        try:
            # A schema stays text, so that its numbers are not rounded.
            is_schema = name == "schema" and value.startswith(b"{")
            row[name] = value.decode() if is_schema else json.loads(value)
        except (ValueError, RecursionError) as error:
            raise FormatError(f"{name}: {error}") from None
    return row


class _Generator:
    def __init__(
        self, model: str, loading: dict[str, Any], defaults: dict[str, Any], keep: list[str]
    ) -> None:
        self._model = Model(model, **loading)
        self._defaults = defaults
        self._keep = keep
        self._name = f"{socket.gethostname()}:{os.getpid()}"

    def _request(self, record: dict[str, Any]) -> dict[str, Any] | Error:
        try:
            row = _parse_line(record["request"] or "") if "request" in record else record
        except Error as error:
            return error
        if row is record:
            row = {name: row[name] for name in row if name == "id" or name not in self._keep}
            if row.get("prompt") is None and row.get("messages") is None:  # they may be kept too
                row |= {name: record.get(name) for name in ("prompt", "messages")}
            # A table gives each message the fields of every other.
            if isinstance(row.get("messages"), list):
                row["messages"] = [_without_nulls(message) for message in row["messages"]]
            row["logit_bias"] = _without_nulls(row.get("logit_bias"))
        if row.get("seed") is None and self._defaults.get("seed") is None:
            row["seed"] = row_seed(row)
        return row

    def __call__(self, table: pyarrow.Table) -> pyarrow.Table:
        records = table.to_pylist(maps_as_pydicts="lossy")
        requests = [self._request(record) for record in records]
        readable = [request for request in requests if not isinstance(request, Error)]
        answers = iter(self._model.batch(readable, return_errors=True, **self._defaults))
        kept = [name for name in table.column_names if name in self._keep]
        results = []
        for record, request in zip(records, requests, strict=True):
            result = {name: record[name] for name in kept}
            if not isinstance(request, Error) and request.get("id") is not None:
                result["id"] = request["id"]
            answer = request if isinstance(request, Error) else next(answers)
            result |= answer.report if isinstance(answer, Result) else {"error": str(answer)}
            results.append(result | {"worker": self._name})
        columns = {name: table[name] for name in kept}
        if "request" in table.column_names and "id" not in columns:
            columns["id"] = pyarrow.array(map(_id_text, results), pyarrow.string())
        for name, kind in _COLUMNS.items():
            columns[name] = pyarrow.array([result.get(name) for result in results], kind)
        columns["result"] = [json.dumps(result, default=str) for result in results]
        return pyarrow.table(columns)


def _id_text(result: dict[str, Any]) -> str | None:
    id = result.get("id")
    if id is None or (isinstance(id, str) and not any("\ud800" <= c <= "\udfff" for c in id)):
        return id
    return json.dumps(id)


def generate(
    dataset: ray.data.Dataset,
    model: Name,
    *,
    workers: int | tuple[int, int] = 1,
    threads: int = 1,
    rows_per_task: int = 64,
    keep: Sequence[str] = (),
    **options: Any,
) -> ray.data.Dataset:
    """Answers each row of `dataset` on `workers` actors, each of which takes `threads` CPUs.

    The columns are the fields of a request, or else `request` holds one as JSON. `id`, `file`,
    `line` and the columns in `keep` are passed on. `options` are those of Model and Model.batch.
    """
    if isinstance(keep, str):
        raise ArgumentError(f"keep: expected a list of columns, such as [{keep!r}]")
    known = dataset.columns(fetch_if_missing=False)
    if known and (absent := [name for name in keep if name not in known]):
        raise ArgumentError(f"keep: there is no column {absent[0]}, only {', '.join(known)}")
    if taken := [name for name in keep if name in _COLUMNS or name == "result"]:
        raise ArgumentError(f"keep: the results have a column {taken[0]}; rename yours first")
    loading = {name: options.pop(name) for name in _options.OF_MODEL & options.keys()}
    loading["threads"] = threads
    if "schema" in options:
        options["schema"] = _options.plain_schema(options["schema"])
    # A mistake is clearer here than in the traceback of an actor.
    _options.checked(_options.make(loading, _options.OF_MODEL, "Model()"))
    _batch.check_defaults(options)
    least, most = workers if isinstance(workers, Sequence) else (workers, workers)
    # Unless it is strict, Ray fuses the steps, and a whole file becomes one task of one worker.
    blocks = dataset.repartition(target_num_rows_per_block=rows_per_task, strict=True)
    return blocks.map_batches(
        _Generator,
        fn_constructor_args=(os.fspath(model), loading, options, ["file", "line", "id", *keep]),
        batch_format="pyarrow",
        batch_size=None,
        compute=ray.data.ActorPoolStrategy(min_size=least, max_size=most),
        num_cpus=threads,
    )


@dataclass(frozen=True)
class Summary:
    rows: int
    failures: int  # of those, the ones that have an `error`


class _Files(BlockBasedFileDatasink):  # type: ignore[misc, unused-ignore]
    """Writes a file for each task. Ray's own writers count no failures, and round JSON's floats."""

    def __init__(self, folder: str, format: Format) -> None:
        super().__init__(folder, file_format=format)
        self._format = format
        self.summary = Summary(0, 0)

    def write(self, blocks: Iterable[pyarrow.Table], ctx: Any) -> int:
        tables = [block for block in blocks if len(block) > 0]
        super().write(tables, ctx)
        return sum(len(table) - table["error"].null_count for table in tables)

    def write_block_to_file(self, block: Any, file: pyarrow.NativeFile) -> None:
        table = block.to_arrow()
        if self._format == "parquet":
            pyarrow.parquet.write_table(table, file)
        else:
            file.write("".join(f"{line}\n" for line in table["result"].to_pylist()).encode())

    def on_write_complete(self, write_result: Any) -> None:
        self.summary = Summary(int(write_result.num_rows), int(sum(write_result.write_returns)))


def _locate(path: Name) -> tuple[str, pyarrow.fs.FileSystem, str]:
    uri = os.fspath(path)
    if "://" in uri:
        system, inside = pyarrow.fs.FileSystem.from_uri(uri)
        return uri, system, inside
    return os.path.abspath(uri), pyarrow.fs.LocalFileSystem(), os.path.abspath(uri)


def _files_under(system: pyarrow.fs.FileSystem, path: str) -> list[str]:
    if system.get_file_info(path).is_file:
        return [path]
    found = system.get_file_info(
        pyarrow.fs.FileSelector(path, allow_not_found=True, recursive=True)
    )
    return [file.path for file in found if file.is_file]


def _is_parquet(source: str, root: str, files: list[str]) -> bool:
    """Ray's reader of Parquet would pass over other files without a word."""
    names = [file.removeprefix(root.rstrip("/")) or file.rpartition("/")[2] for file in files]
    visible = [name for name in names if "/_" not in name and "/." not in name]
    others = [name.lstrip("/") for name in visible if not name.endswith(".parquet")]
    if 0 < len(others) < len(visible):
        raise FormatError(f"{source}: {others[0]} is among Parquet files; give one format")
    return len(others) < len(visible)


def run(
    model: Name, source: Name, folder: Name, *, format: Format | None = None, **options: Any
) -> Summary:
    """Answers a file or a folder of requests, and writes the results into a new or empty `folder`.

    Files that end in .parquet are Parquet, and others JSON lines. The results have the same format
    unless `format` is given. The file _SUCCESS is written last. `options` are those of `generate`.
    """
    if format not in (None, "jsonl", "parquet"):
        raise ArgumentError(f"format: expected jsonl or parquet; got {format!r}")
    source, system, path = _locate(source)
    inputs = _files_under(system, path)
    if not inputs:
        raise FileError(f"{source}: no such file, or a folder with none")
    is_parquet = _is_parquet(source, path, inputs)
    if options.get("keep") and not is_parquet:
        raise ArgumentError('keep: JSON lines have no columns; data of your own can go in "id"')
    folder, system, path = _locate(folder)
    if _files_under(system, path):
        raise FileError(f"{folder}: the folder of results must be new or empty")
    requests = ray.data.read_parquet(source) if is_parquet else read_jsonl(source)
    files = _Files(folder, format or ("parquet" if is_parquet else "jsonl"))
    generate(requests, model, **options).write_datasink(files)
    system.create_dir(path)
    system.open_output_stream(f"{path}/_SUCCESS").close()
    if files.summary.failures:
        message = "%d of %d rows failed; `error` in their results says why"
        logging.getLogger("tokenloom").warning(message, files.summary.failures, files.summary.rows)
    return files.summary
