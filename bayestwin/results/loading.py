"""Read stored results. They are data alone: nothing in them is run."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any

import msgspec

from bayestwin.errors import InputError
from bayestwin.results.derivation import DerivationResult
from bayestwin.results.kinds import KINDS, Kind, kind_of_json
from bayestwin.results.records import FORMAT_VERSION, Check, Result
from bayestwin.results.twin import TWIN_FILE, StoredTwin, twin_flaws

# A run of 100 cases with 100 parameters each takes about 20 MB.
MAX_BYTES = 256 * 2**20
_DRAWS_FILE = re.compile(r"(\w[\w .-]{0,200}/){0,4}[\w-][\w .-]{0,200}\.nc")
_FOREIGN = "is not a results.json or another result of bayestwin"


def load_record(path: str | Path) -> Any:
    file = results_file(path)
    return parse(read_text(file), file)[1]


def load_run(path: str | Path) -> Result:
    """The result of `validate` or `sbc`, and no other kind."""
    result = load_record(path)
    if not isinstance(result, Result):
        raise InputError(f"{path} is not a results.json of bayestwin validate or sbc")
    return result


def twin_beside(path: str | Path, result: object) -> StoredTwin | None:
    """The twin that was stored with a derivation, unless a later one has replaced either file."""
    file = results_file(path).with_name(TWIN_FILE)
    twin = load_record(file) if isinstance(result, DerivationResult) and file.is_file() else None
    return twin if isinstance(twin, StoredTwin) and twin.result == result else None


def results_file(path: str | Path) -> Path:
    """In a folder: `results.json`, or else the one other result that is there."""
    folder = Path(path)
    if not folder.is_dir():
        return folder
    found = sorted({kind.file for kind in KINDS if (folder / kind.file).exists()})
    if not found or "results.json" in found:
        return folder / "results.json"
    if "derivation.json" in found:
        found = [name for name in found if name != TWIN_FILE]
    if len(found) > 1:
        raise InputError(f"{folder} holds several results ({', '.join(found)}); name one of them")
    return folder / found[0]


def read_text(file: Path) -> str:
    try:
        with file.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}") from error
    if len(content) > MAX_BYTES:
        raise InputError(f"{file} is over the limit of {MAX_BYTES // 2**20} MB for results")
    try:
        # PowerShell saves what `--json` prints as UTF-16.
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        raise InputError(f"{file} is not Unicode text at byte {error.start:,}") from error


def parse(text: str, file: Path) -> tuple[Kind, Any]:
    document = _document(text, file)
    _check_version(document, file)
    if not (kind := kind_of_json(document)):
        raise InputError(f"{file} {_FOREIGN}: it has no verdict")
    try:
        result = msgspec.convert(document, kind.type)
    except msgspec.ValidationError as error:
        raise InputError(f"{file} is damaged: {error}") from error
    of_runs = (flaw for run in _runs_in(result) for flaw in _flaws(run))
    if flaw := next(twin_flaws(result) if isinstance(result, StoredTwin) else of_runs, None):
        raise InputError(f"{file} is damaged: {flaw}")
    return kind, result


def _runs_in(record: Any) -> Iterator[Result]:
    """The record if it is a run, or else the runs that it holds, as the lectures do."""
    if isinstance(record, Result):
        yield record
    elif is_dataclass(record) or isinstance(record, tuple):
        for part in record if isinstance(record, tuple) else vars(record).values():
            yield from _runs_in(part)


def _document(text: str, file: Path) -> Any:
    if not text.strip():
        raise InputError(f"{file} is empty")
    if not text.lstrip().startswith("{"):
        raise InputError(f"{file} {_FOREIGN}: it starts with {text.lstrip()[:20]!r}")
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{file} is damaged: {error}") from error


def _check_version(document: dict[str, Any], file: Path) -> None:
    """Before all else, as a newer format may differ in everything else."""
    version = document.get("format_version", FORMAT_VERSION)
    if type(version) is not int or version < 1:
        raise InputError(f"{file} is damaged: format_version is {version!r:.40}")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{file} has format version {version}, which is newer than this bayestwin reads "
            f"({FORMAT_VERSION}); upgrade bayestwin"
        )
    if "format_version" not in document:
        raise InputError(f"{file} {_FOREIGN}: it has no format_version")


def _flaws(result: Result) -> Iterator[str]:
    """What has the right types, and yet no run can have written."""
    if result.verdict == "pass" and not result.cases:
        yield "the run passes without a case"
    for name, times in Counter(case.name for case in result.cases).items():
        if times > 1:
            yield f"{times} cases are named {name!r}"
    for case in result.cases:
        if result.verdict == "pass" and case.verdict != "pass":
            yield f"the run passes, but the verdict on {case.name!r} is {case.verdict}"
        for check in case.checks:
            where = f"the {check.kind} check of {case.name!r}"
            if case.verdict == "pass" and check.verdict == "fail" and check.known is None:
                yield f"{where} fails, but the case passes"
            yield from (f"{where} has {flaw}" for flaw in _check_flaws(check))


def _check_flaws(check: Check) -> Iterator[str]:
    if check.draws_file is not None and not _DRAWS_FILE.fullmatch(check.draws_file):
        yield f"the draws_file {check.draws_file!r:.80}, which is no .nc file inside the folder"
    sizes = [check.se, check.reference_se, check.ess, check.ess_per_draw, check.divergences]
    sizes += [size for stage in check.stages for size in (stage.runs, stage.draws)]
    for each in check.parameters:
        sizes += [each.mean_error_se, each.scale_error_se, each.ess, each.sd, each.reference_sd]
        lengths = []
        if ecdf := each.ecdf:
            lengths.append({*map(len, (ecdf.probability, ecdf.difference, ecdf.lower, ecdf.upper))})
        if plot := each.density:
            lengths.append({len(plot.x), len(plot.density)})
            lengths.append({len(plot.heights), max(len(plot.edges) - 1, 0)})
        if any(len(found) > 1 for found in lengths):
            yield f"plot data of unequal lengths for {each.name!r}"
    if any(size is not None and size < 0 for size in sizes):
        yield "a negative count or standard error"
