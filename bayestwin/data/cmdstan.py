"""One chain, or the draws of one approximation, in CmdStan's CSV format."""

import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from bayestwin.data.columns import Table
from bayestwin.data.limits import check_limit, check_shape
from bayestwin.errors import InputError

_SETTING = re.compile(r"#\s*(\w+)\s*=\s*(\S+)")
# What CmdStan writes with sig_figs = -1.
_DEFAULT_DIGITS = 6
_CHAIN_COLUMNS = {b"chain", b".chain", b"chain__"}


_TOTAL_TIME = re.compile(r"#\s*(\d[\d.]*(?:e[+-]?\d+)?) seconds \(Total\)")
_VERSION = ("major", "minor", "patch")
_APPROXIMATIONS = ("variational", "laplace", "pathfinder")


class StanOutput(NamedTuple):
    """`table` holds the draws, indexed by their line. What the file does not state is None."""

    table: Table
    method: str
    sig_figs: int | None
    seconds: float | None
    version: str


def is_cmdstan(path: Path) -> bool:
    """Whether a file opens with Stan's version, or with its header and no column of chains."""
    with path.open("rb") as file:
        lines = file.read(1 << 20).removeprefix(b"\xef\xbb\xbf").splitlines()
    header = next((line for line in lines if line.strip() and not line.startswith(b"#")), b"")
    if any(line.startswith(b"# stan_version") for line in lines[:10]):
        return True
    return header.startswith(b"lp__,") and not _CHAIN_COLUMNS & set(header.lower().split(b","))


def is_chain(path: Path) -> bool:
    """Whether a file is one MCMC chain from CmdStan."""
    if not (path.is_file() and is_cmdstan(path)):
        return False
    with path.open("rb") as file:
        method = re.search(rb"#\s*method\s*=\s*(\w+)", file.read(1 << 16))
    return method is None or method[1] == b"sample"


def read_cmdstan(path: Path) -> StanOutput:
    settings, lines, adapted = _scan(path)
    if (method := settings.get("method", "sample")) == "sample":
        skipped = _warmup_rows(path, settings, len(lines), adapted)
    elif method in _APPROXIMATIONS:
        skipped = _rows_before_draws(path, settings, len(lines))
    else:
        raise InputError(
            f"{path} holds the output of Stan's method {method}, which makes no draws; give that "
            f"of sample, {', '.join(_APPROXIMATIONS)}"
        )
    if len(lines) <= skipped:
        raise InputError(f"{path} has no draws; it may be truncated")
    with path.open("rb") as file:
        frame = pd.read_csv(file, comment="#", low_memory=False, skipinitialspace=True)
    table = Table(source=str(path), frame=frame.set_axis(lines).iloc[skipped:], decimal=".")
    digits, seconds = settings.get("sig_figs"), settings.get("total time")
    return StanOutput(
        table,
        method,
        None if digits is None else int(digits) if int(digits) > 0 else _DEFAULT_DIGITS,
        None if seconds is None else float(seconds),
        ".".join(filter(None, (settings.get(f"stan_version_{part}") for part in _VERSION))),
    )


def _scan(path: Path) -> tuple[dict[str, str], list[int], int | None]:
    """The settings, the line number of each draw, and how many precede the end of adaptation."""
    check_limit(str(path), "bytes of text", path.stat().st_size)
    settings: dict[str, str] = {}
    lines: list[int] = []
    width, adapted = 0, None
    with path.open(encoding="utf-8-sig") as file:
        for number, line in enumerate(file, 1):
            if line.startswith("# Adaptation terminated"):
                adapted = len(lines)
            elif setting := _SETTING.match(line):
                settings.setdefault(setting[1], setting[2])
            elif total := _TOTAL_TIME.match(line):
                settings["total time"] = total[1]
            elif line.startswith("#") or not line.strip():
                continue
            elif not line.endswith("\n"):
                raise InputError(f"{path} is truncated: it ends in the middle of line {number}")
            elif not width:
                width = _header_width(path, line)
            elif (cells := line.count(",") + 1) != width:
                raise InputError(
                    f"{path}, row {number}: {cells} cells where the header has {width}"
                )
            else:
                lines.append(number)
                check_shape(str(path), len(lines), width)
    return settings, lines, adapted


def _header_width(path: Path, line: str) -> int:
    names = pd.Index(line.strip().split(","))
    if names.has_duplicates:
        raise InputError(f"{path} has two columns named {names[names.duplicated()][0]!r}")
    return len(names)


def _warmup_rows(path: Path, settings: Mapping[str, str], rows: int, adapted: int | None) -> int:
    saved = settings.get("save_warmup", "0") in ("1", "true")
    saved &= settings.get("algorithm") != "fixed_param"
    thin = int(settings.get("thin", 1))
    if not saved or "num_warmup" not in settings:
        if saved and adapted is None:
            raise InputError(f"{path} holds warmup draws, but does not say how many")
        warmup = adapted or 0
    else:
        warmup = math.ceil(int(settings["num_warmup"]) / thin)
    if "num_samples" in settings:
        expected = warmup + math.ceil(int(settings["num_samples"]) / thin)
        _check_rows(path, rows, expected)
    return warmup


def _rows_before_draws(path: Path, settings: Mapping[str, str], rows: int) -> int:
    """ADVI writes the mean of its approximation first."""
    skipped = int(settings["method"] == "variational")
    expected = int(settings.get("output_samples") or settings.get("draws") or 0)
    if per_path := int(settings.get("num_draws", 0)):
        paths = int(settings.get("num_paths", 1))
        switches = {settings.get("psis_resample"), settings.get("calculate_lp")}
        is_resampled = paths > 1 and not switches & {"0", "false"}
        expected = int(settings.get("num_psis_draws", 0)) if is_resampled else paths * per_path
        # A path that failed writes nothing, and each path may have a file of its own.
        expected *= bool(rows % per_path)
    if expected:
        _check_rows(path, rows, skipped + expected)
    return skipped


def _check_rows(path: Path, rows: int, expected: int) -> None:
    if rows != expected:
        fault = "is truncated" if rows < expected else "has too many rows"
        raise InputError(f"{path} {fault}: {rows:,} rows where its settings give {expected:,}")
