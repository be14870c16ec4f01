"""The library writes an option as `max_samples`. Users of a command read --max-samples."""

import copy
import re
from dataclasses import fields, is_dataclass
from typing import Any

_OPTION = re.compile(r"`(\w+)(?:=([^`]+))?`")
_flags: dict[str, str] = {}


def use_flags_of(command: Any) -> None:
    """Called once, with the command that is about to run."""
    _flags.clear()
    _flags.update({p.name: p.opts[0] for p in command.params if p.opts[0].startswith("--")})


def with_flags(value: Any) -> Any:
    """A text, or a record with all its texts, in the running command's own flags."""
    if isinstance(value, str):
        return _OPTION.sub(_flag, value)
    if type(value) in (tuple, list):
        return type(value)(map(with_flags, value))
    if is_dataclass(value):
        value = copy.copy(value)
        for field in fields(value):
            object.__setattr__(value, field.name, with_flags(getattr(value, field.name)))
    return value


def _flag(found: re.Match[str]) -> str:
    name, value = found.groups()
    if name not in _flags:
        return found[0]
    return _flags[name] if value in (None, "True") else f"{_flags[name]} {value}"
