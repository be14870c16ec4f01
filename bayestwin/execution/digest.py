"""A hash of any value, the user's code included, that is the same in every process."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import fields, is_dataclass
from functools import partial
from hashlib import sha256
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
import xarray as xr

from bayestwin.execution.own_code import globals_read_by, is_own, members_of

# Deeper parts of an object wait in a queue, which keeps the recursion within Python's limit.
_DEEPEST = 12
# The parts of a value of a type that only the caller knows, and None for any other value.
Special = Callable[[Any], Iterable[Any] | None]


def digest(*values: Any, special: Special = lambda value: None) -> str:
    hashed = sha256()
    # The list grows by the user's functions and classes as they are met, however deep calls go.
    queue: list[Any] = [values]
    for each in queue:
        for piece in _pieces(tuple(_parts(each, special)), _DEEPEST, queue, special):
            hashed.update(sha256(piece).digest())
    return hashed.hexdigest()


def _pieces(value: Any, depth: int, queue: list[Any], special: Special) -> Iterator[bytes]:
    yield type(value).__name__.encode()
    if isinstance(value, FunctionType | type) and is_own(value):
        if value not in queue:
            queue.append(value)
        yield str(queue.index(value)).encode()
    elif isinstance(value, np.ndarray) and value.dtype != object:
        yield f"{value.dtype}{value.shape}".encode() + value.tobytes()
    elif isinstance(value, str | bytes | int | float | np.generic):
        yield repr(value).encode()
    elif depth:
        for part in tuple(_parts(value, special)):
            yield from _pieces(part, depth - 1, queue, special)
        yield b"end"


def _parts(value: Any, special: Special) -> Iterable[Any]:
    """What a value is made of. Never its `repr`, which may hold an address."""
    if (parts := special(value)) is not None:
        return parts
    match value:
        case xr.DataArray() | xr.Variable():
            return [value.values]
        case Mapping():
            return value.items()
        case np.ndarray():
            return value.ravel()
        case list() | tuple() | range():
            return value
        case set() | frozenset():
            return sorted(digest(each, special=special) for each in value)
        case FunctionType():
            cells = [cell.cell_contents for cell in value.__closure__ or () if cell != CellType()]
            read = globals_read_by(value) if is_own(value) else []
            return value.__code__, value.__defaults__, value.__kwdefaults__, cells, read
        case MethodType():
            return value.__func__, value.__self__
        case CodeType():
            return value.co_code, value.co_consts, value.co_names
        case partial():
            return value.func, value.args, value.keywords
        case ModuleType():
            return [value.__name__]
        case type():
            return [value.__qualname__, members_of(value)]
    if is_own(value) and hasattr(value, "__dict__"):
        return type(value), vars(value)
    if is_dataclass(value):
        return [getattr(value, field.name) for field in fields(value)]
    if hasattr(value, "__array__"):
        try:
            return [np.asarray(value)]
        except (TypeError, RuntimeError):
            # A JAX key, or a tensor that tracks its gradient.
            return [str(value)]
    return [item for item in getattr(value, "__dict__", {}).items() if item[0][0] != "_"]
