"""The folder that a run writes to. Only files that we wrote ourselves are ever replaced."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from bayestwin.errors import InputError
from bayestwin.results.storage import write_files

REPORT_FILES = ("results.json", "report.html", "summary.md", "junit.xml")
# Our files carry this in a comment or a PDF's metadata. JSON has neither, and is known by a key.
STAMP = "Written by bayestwin."
_JSON_STAMP = '"format_version"'


def save(out: str | Path, files: Mapping[str, str | bytes]) -> None:
    """Write files by their names, all or none, and replace only what we wrote ourselves."""
    check_out(out, files)
    write_files(Path(out), {name: _stamped(name, content) for name, content in files.items()})


def _stamped(name: str, content: str | bytes) -> str | bytes:
    if isinstance(content, bytes) or name.endswith(".json"):
        return content
    comment = f"% {STAMP}" if name.endswith((".tex", ".bib")) else f"<!-- {STAMP} -->"
    return f"{content.rstrip()}\n\n{comment}\n"


def check_out(out: str | Path | None, names: Iterable[str] = REPORT_FILES) -> None:
    """Called before long work too, so that a folder that will not do is refused at once."""
    if out is None:
        return
    nearest = next(folder for folder in (Path(out), *Path(out).parents) if folder.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"cannot write to {out}: {nearest} is not a folder that can be written")
    for path in (Path(out) / name for name in names):
        if path.exists() and not (path.is_file() and _may_be_replaced(path.read_bytes())):
            raise InputError(
                f"{path} was not written by bayestwin; move it, or choose another `out`"
            )


def _may_be_replaced(content: bytes) -> bool:
    """By its content, as a twin is saved under any name."""
    stamp = _JSON_STAMP if content.lstrip().startswith(b"{") else STAMP
    return not content or stamp.encode() in content
