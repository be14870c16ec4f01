"""posteriordb's JSON, plain or zipped."""

import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from bayestwin.data.limits import check_limit
from bayestwin.data.parameters import gather
from bayestwin.errors import InputError


def is_posteriordb(path: Path) -> bool:
    return path.name.lower().endswith((".json", ".zip"))


def read_json(path: Path) -> Any:
    """A list holds the chains of draws, and a dict holds summaries."""
    if path.suffix.lower() != ".zip":
        check_limit(str(path), "bytes of text", path.stat().st_size)
        return json.loads(path.read_bytes())
    with zipfile.ZipFile(path) as archive:
        members = [m for m in archive.infolist() if not Path(m.filename).name.startswith(".")]
        members = [member for member in members if member.filename.endswith(".json")]
        if len(members) != 1:
            raise InputError(f"{path} must hold one JSON file, not {len(members)}")
        check_limit(str(path), "bytes of text", members[0].file_size)
        return json.loads(archive.read(members[0]))


def draws_in(path: Path, chains: Any) -> xr.Dataset:
    if not (chains and isinstance(chains, list) and all(isinstance(c, dict) for c in chains)):
        raise InputError(f"{path} holds no draws: a list of chains, each with its draws by name")
    if any(chain.keys() != chains[0].keys() for chain in chains):
        raise InputError(f"{path} must hold chains of the same parameters")
    if len({len(values) for chain in chains for values in chain.values()}) != 1:
        raise InputError(f"{path}: the chains differ in length; the file may be truncated")
    return gather(str(path), chains[0], lambda name: np.array([c[name] for c in chains], float))
