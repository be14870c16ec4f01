"""The data of a Stan program, as the text of Stan's JSON."""

from __future__ import annotations

import json
import re
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bayestwin.errors import InputError

# Stan reads a bare Inf, which Python knows only as Infinity. A string is matched to be skipped.
_STRING_OR_INF = re.compile(r'("(?:\\.|[^"\\])*")|\bInf\b')


def as_json(data: str | Path | Mapping[str, Any] | None) -> str:
    """From the values by name, a JSON file, or a zip archive of one such file."""
    import stanio

    if data is None or isinstance(data, Mapping):
        try:
            return stanio.json.dump_stan_json(data or {})
        except (TypeError, ValueError) as error:
            raise InputError(f"`data` must hold numbers and arrays of them: {error}") from error
    try:
        stored = _unzipped(Path(data)) if zipfile.is_zipfile(data) else Path(data).read_bytes()
        text = stored.decode(json.detect_encoding(stored))
        values = json.loads(_STRING_OR_INF.sub(lambda found: found[1] or "Infinity", text))
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"cannot read {data}: {error.strerror}") from error
    except (ValueError, zipfile.BadZipFile) as error:
        raise InputError(f"{data} is not JSON: {error}") from error
    if not isinstance(values, dict):
        raise InputError(f"{data} must hold a JSON object with one entry for each Stan variable")
    return json.dumps(values)


def _unzipped(path: Path) -> bytes:
    with zipfile.ZipFile(path) as archive:
        # The archives that macOS makes have a hidden twin of each file.
        names = [n for n in archive.namelist() if not (n.endswith("/") or "__MACOSX" in n)]
        if len(names) != 1:
            raise InputError(f"{path} must hold one JSON file, and it holds {len(names)} files")
        return archive.read(names[0])
