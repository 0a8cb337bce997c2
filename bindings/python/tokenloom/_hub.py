"""Model names to local files."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ._native import Callback, Name, c_string, fetch, library, sized, take, text_of

Progress = Callable[[str, int, int], object]


def _show(file: str, done: int, total: int) -> None:
    if total > 0 and sys.stderr and sys.stderr.isatty():
        line = f"{file}: {done / total:.0%} of {total / 1e6:.1f} MB" if done < total else ""
        print(f"\r{line}\033[K", end="", file=sys.stderr, flush=True)


def pull(
    name: Name,
    *,
    revision: str | None = None,
    refresh: bool = False,
    skip_weights: bool = False,
    progress: Progress = _show,
) -> Path:
    """The path of a model, which is first downloaded if it is a hub name that is not in the cache.

    With `refresh` the hub is asked even so, as by `tokenloom pull`. `progress` is told the file,
    its bytes so far and its size. An exception from it, or Ctrl-C, pauses the download; the next
    call resumes it.
    """

    def report(file: Any, done: int, total: int) -> None:
        progress(text_of(file), done, total)

    branch = c_string(revision, "revision")
    with Callback("tl_progress_callback *", report).raising() as callback:
        options = sized(
            "tl_hub_options",
            revision=branch,
            progress=callback,
            refresh=refresh,
            skip_weights=skip_weights,
        )
        path = take(fetch("char *", library.tl_hub_resolve, c_string(name, "name"), options))
    return Path(os.fsdecode(path))
