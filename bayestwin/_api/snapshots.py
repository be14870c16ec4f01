"""The file of `assert_unchanged`: write it, or compare a model with it."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import Any

from bayestwin.density.selection import names_of
from bayestwin.derivation.twin.derived import DerivedTwin
from bayestwin.errors import InputError
from bayestwin.results.derivation import DerivationResult
from bayestwin.results.folder import check_out, save
from bayestwin.results.loading import parse, read_text
from bayestwin.results.storage import to_json_rows
from bayestwin.results.twin import StoredTwin
from bayestwin.validation.unchanged import changes, snapshot_of, variables_of


def read_snapshot(file: Path) -> DerivationResult:
    """The files of `derive` serve too."""
    record = parse(read_text(file), file)[1]
    if not isinstance(record, DerivationResult):
        raise InputError(f"{file} holds another kind of result, and no twin")
    if record.errors.keys() != record.posterior.keys():
        raise InputError(f"{file} lacks the errors of its figures; delete it and write it again")
    return record


def write_snapshot(twin: DerivedTwin, file: Path) -> None:
    """A damaged file is replaced, as after a merge conflict. A whole twin stays whole."""
    check_out(file.parent, [file.name])
    earlier = None
    with suppress(InputError):
        earlier = parse(read_text(file), file)[1]
    if isinstance(earlier, StoredTwin):
        twin.save(file)
    elif earlier is None or isinstance(earlier, DerivationResult):
        save(file.parent, {file.name: to_json_rows(snapshot_of(twin.result)).encode()})
    else:
        raise InputError(f"{file} holds another kind of result; move it, or choose another path")


def changes_since(old: DerivationResult, twin: DerivedTwin, var_names: Any) -> list[str]:
    """In every variable of the file, or else in those that `var_names` chose."""
    stored = variables_of(old)
    if twin.result.prob != old.prob:
        return [f"the intervals hold {twin.result.prob:g}, and those of the file {old.prob:g}"]
    if var_names is None:
        return changes(old, twin.having(list(stored) or None).result)
    absent = [n for n in names_of(var_names) or () if n not in stored and not n.startswith("~")]
    return [*(f"{name} is not in the file" for name in absent), *changes(old, twin.result)]
