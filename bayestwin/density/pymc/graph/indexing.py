"""x[index] and its updates for a whole batch. The indices may differ between points."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import prod
from typing import Any

import numpy as np
from pytensor.tensor.subtensor import IncSubtensor, Subtensor, unflatten_index_variables

from bayestwin.density.pymc.graph.array_forms import Form

# From this many terms on, a call for each point is quicker than sorting them, by measurement.
_LONG = 1000


def sizing_indices(op: Any, dtypes: Sequence[Any]) -> list[int]:
    """Which of the indices decide a shape by their values: masks, and the ends of slices."""
    return [at for at, dtype in enumerate(dtypes) if at not in op.idx_list or dtype == "bool"]


def taking(op: Any, examples: Sequence[np.ndarray], varies: Sequence[bool]) -> Form | None:
    x, *indices = examples
    if isinstance(op, Subtensor) and not any(varies[1:]):
        index = unflatten_index_variables([each[()] for each in indices], op.idx_list)
        return lambda x, *_: x[:, *index]
    if not (positions := _positions(op, x.shape, indices, varies[1:])):
        return None

    def take(x: np.ndarray, *indices: np.ndarray) -> np.ndarray:
        at, flat = positions(indices), x.reshape(len(x), -1)
        if len(at) == 1:
            return flat.take(at[0], axis=1)
        return flat.take(at + _row_starts(flat, at.ndim))

    return take


def updating(op: Any, examples: Sequence[np.ndarray], varies: Sequence[bool]) -> Form | None:
    x, _, *indices = examples
    if not (positions := _positions(op, x.shape, indices, varies[2:])):
        return None
    update = _update(op, positions(indices), indices) if not any(varies[2:]) else None

    def updated(x: np.ndarray, y: np.ndarray, *indices: np.ndarray) -> np.ndarray:
        at, count = positions(indices), max(map(len, (x, y, *indices)))
        total = np.empty((count, *x.shape[1:]), x.dtype)
        total[...] = x
        y = y.reshape(len(y), *[1] * (at.ndim - y.ndim), *y.shape[1:])
        if update:
            update(total, y)
            return total
        flat = total.reshape(-1)
        at = at + _row_starts(total.reshape(count, -1), at.ndim)
        if op.set_instead_of_inc:
            flat[at] = y
        elif getattr(op, "ignore_duplicates", False):
            flat[at] += y
        else:
            np.add.at(flat, at.ravel(), np.broadcast_to(y, at.shape).ravel())
        return total

    return updated


def _update(op: Any, at: np.ndarray, indices: Sequence[np.ndarray]) -> Form:
    """A change in place, at positions that all points share."""
    is_basic, flat = isinstance(op, IncSubtensor), at.ravel()
    index = unflatten_index_variables([each[()] for each in indices], op.idx_list)
    order = np.argsort(flat, kind="stable")
    starts = np.flatnonzero(np.diff(flat[order], prepend=-1))
    adds_up = len(starts) < len(flat) and not (op.set_instead_of_inc or op.ignore_duplicates)
    places, is_sorted = flat[order[starts]] if adds_up else flat, bool((np.diff(flat) >= 0).all())
    where = index if is_basic else (_as_slice(places),)

    def update(total: np.ndarray, y: np.ndarray) -> None:
        if not is_basic:
            total = total.reshape(len(total), -1)
            y = np.broadcast_to(y, (len(y), *at.shape[1:])).reshape(len(y), -1)
        if adds_up and not is_sorted and len(flat) >= _LONG and total.dtype == float:
            for row, weights in zip(
                total, np.broadcast_to(y, (len(total), len(flat))), strict=True
            ):
                row += np.bincount(flat, weights, len(row))
            return
        if adds_up:
            y = np.add.reduceat(y if is_sorted else y.take(order, 1), starts, 1, total.dtype)
        if op.set_instead_of_inc:
            total[:, *where] = y
        else:
            total[:, *where] += y

    return update


def _as_slice(places: np.ndarray) -> np.ndarray | slice:
    is_run = len(places) and (np.diff(places) == 1).all()
    return slice(places[0], places[-1] + 1) if is_run else places


def _row_starts(rows: np.ndarray, ndim: int) -> np.ndarray:
    return rows.shape[1] * np.arange(len(rows)).reshape(-1, *[1] * (ndim - 1))


def _positions(
    op: Any, shape: tuple[int, ...], examples: Sequence[np.ndarray], varies: Sequence[bool]
) -> Callable[[Sequence[np.ndarray]], np.ndarray] | None:
    """From the batches of indices to the row-major position in x of each element of x[index]."""
    moving = [at for at, is_moving in enumerate(varies) if is_moving]
    sizing = sizing_indices(op, [each.dtype for each in examples])
    if set(moving) & set(sizing) or (moving and any(each.dtype == bool for each in examples)):
        return None
    at_zero = [(0 * each if at in moving else each)[()] for at, each in enumerate(examples)]
    numbered = np.arange(prod(shape)).reshape(shape)
    base = np.asarray(numbered[unflatten_index_variables(at_zero, op.idx_list)])[None]
    if not moving:
        return lambda indices: base
    axes = [axis for axis, entry in enumerate(op.idx_list) if not isinstance(entry, slice)]
    # NumPy puts the axes of the indices first, unless the indices stand side by side.
    before = axes[0] if axes[-1] - axes[0] < len(axes) else 0
    ndim = max(each.ndim for each in examples)

    def positions(indices: Sequence[np.ndarray]) -> np.ndarray:
        total = base
        for at in moving:
            axis, index = op.idx_list.index(at), indices[at]
            steps = (np.arange(shape[axis]) * prod(shape[axis + 1 :]))[index]
            padded = (len(index), *[1] * (before + ndim + 1 - index.ndim), *index.shape[1:])
            total = total + steps.reshape(*padded, *[1] * (base.ndim - len(padded)))
        return total

    return positions
