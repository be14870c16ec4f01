"""Records as strict JSON, and files that are whole or absent."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec


def to_json(record: Any) -> str:
    """What is not a finite number becomes null."""
    encoded = msgspec.json.encode(record, enc_hook=lambda scalar: scalar.item())
    return msgspec.json.format(encoded, indent=1).decode() + "\n"


def to_json_rows(record: Any) -> str:
    """As `to_json`, with a line for each row of a table, and without the lists that are empty."""

    def line(value: Any) -> str:
        return msgspec.json.format(msgspec.json.encode(value), indent=0).decode()

    def without_empty(row: Any) -> Any:
        if isinstance(row, dict):
            return {key: without_empty(each) for key, each in row.items() if each not in ((), [])}
        return [*map(without_empty, row)] if isinstance(row, tuple | list) else row

    def block(key: str, value: Any) -> str:
        if not (value and isinstance(value, dict)):
            return f" {line(key)}: {line(value)}"
        rows = ",\n".join(
            f"  {line(name)}: {line(without_empty(row))}" for name, row in value.items()
        )
        return f" {line(key)}: {{\n{rows}\n }}"

    plain = msgspec.to_builtins(record, enc_hook=lambda scalar: scalar.item())
    return "{\n" + ",\n".join(block(key, value) for key, value in plain.items()) + "\n}\n"


def write_files(folder: Path, files: Mapping[str, str | bytes]) -> None:
    """Replace no file until all are written, so that a full disk leaves the earlier ones whole."""
    staged: dict[Path, Path] = {}
    try:
        for name, content in files.items():
            target = folder / name
            target.parent.mkdir(parents=True, exist_ok=True)
            staged[target] = partial = target.with_name(f".{target.name}.{os.getpid()}.partial")
            with partial.open("wb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
                file.flush()
                os.fsync(file.fileno())
        for target, partial in staged.items():
            partial.replace(target)
    finally:
        for partial in staged.values():
            partial.unlink(missing_ok=True)
