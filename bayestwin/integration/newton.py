"""Modes of many small densities at once, by Newton's method on finite differences."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

# From the numbers of some rows, and the arguments of `on_grid`, to heights (row, point, group).
type Heights = Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray], np.ndarray]

# Lengths are in sds of the local normal approximation. Differences over half an sd see the shape
# of the density and not its kinks, and a centre that is off by a third of an sd serves a mixture.
_DIFFERENCE, _CLOSE = 0.5, 0.3
# A smaller fall, in nats, is no reason to take a step back.
_LEAST_FALL = 1e-3
# One iteration may widen the scale 5 times, or narrow it 100 times.
_CURVATURES = 1 / 25, 1e4
# In sds. A longer step could overflow on an exponential wall.
_LONGEST_STEP = 8.0
# A difference over a smaller share of a value would be mostly rounding.
_RESOLVED = 1e-10
# The pace of a climb is judged over so many iterations, in which its scale can grow 3,000 times.
_LEG = 5


@dataclass(frozen=True)
class Modes:
    """By (row, group): the density lies about `centre + root @ N(0, I)`, if it has `settled`."""

    centre: np.ndarray
    root: np.ndarray
    height: np.ndarray
    settled: np.ndarray


def on_grid(centre: np.ndarray, root: np.ndarray, z: np.ndarray) -> np.ndarray:
    """centre + root @ z, as (row, point, group, axis), for the points z (point, axis)."""
    if z.shape[1] == 1:
        return centre[:, None] + root[:, None, :, :, 0] * z[:, None]
    return centre[:, None] + np.einsum("rgab,sb->rsga", root, z, optimize=True)


def climb(
    heights: Heights,
    start: np.ndarray,
    root: np.ndarray,
    iterations: int,
    has_arrived: Callable[[np.ndarray], np.ndarray] | None = None,
    close: float = _CLOSE,
    floor: float = -np.inf,
) -> Modes:
    """Climb from each start (row, group, axis), until all the groups of its row have settled.

    A group has settled once its next step is shorter than `close`, in sds.
    A row also stops once `has_arrived` says so of its centre, and then counts as settled.
    It is given up if its pace would leave it under the `floor`.
    """
    size = start.shape[-1]
    i, j = np.triu_indices(size, 1)
    unit = np.eye(size)
    stencil = _DIFFERENCE * np.vstack([np.zeros(size), unit, -unit, unit[i] + unit[j]])
    centre, root = start.copy(), np.broadcast_to(root, (*start.shape, size)).copy()
    step, height = np.zeros_like(centre), np.full(start.shape[:2], -np.inf)
    length = np.zeros(height.shape)
    is_scaled, settled = np.zeros((2, *height.shape), bool)
    rows = np.arange(len(start))
    earlier = height.copy()
    for iteration in range(iterations):
        x, old_root = centre[rows] + step[rows], root[rows]
        found = np.moveaxis(heights(rows, x, old_root, stencil), 1, -1)
        fell = found[..., 0] < height[rows] - _LEAST_FALL
        usable = ~fell & np.isfinite(found).all(axis=-1)
        rise = np.where(usable[..., None], found[..., 1:] - found[..., :1], 0)
        up, down, across = np.split(rise, [size, 2 * size], axis=-1)
        curvature = -(up + down)[..., None] * unit
        curvature[..., i, j] = curvature[..., j, i] = up[..., i] + up[..., j] - across
        values, axes = _eigh(np.nan_to_num(curvature / _DIFFERENCE**2).clip(-1e100, 1e100))
        rescale = axes / np.sqrt(np.abs(values).clip(*_CURVATURES))[..., None, :]
        slope = np.einsum("rga,rgab->rgb", (up - down) / (2 * _DIFFERENCE), rescale)
        # Differences over far more than an sd give the scale, and say nothing of the slope.
        slope *= (np.abs(values).max(axis=-1) < _CURVATURES[1])[..., None]
        rescale[~usable] = unit * np.where(fell, 1, 0.25)[~usable][:, None, None]
        root[rows] = np.einsum("rgab,rgbc->rgac", old_root, rescale)
        newton = np.einsum("rgab,rgb->rga", root[rows], slope)
        centre[rows] = np.where(fell[..., None], centre[rows], x)
        height[rows] = np.where(fell, height[rows], found[..., 0])
        step[rows] = np.where(fell[..., None], step[rows] / 4, newton)
        length[rows] = np.where(fell, length[rows] / 4, np.linalg.norm(slope, axis=-1))
        is_near_one = ((values > 1 / 3) & (values < 3)).all(axis=-1)
        is_scaled[rows] = np.where(fell, is_scaled[rows], usable & is_near_one)
        settled[rows] |= is_scaled[rows] & (length[rows] < np.where(fell, _CLOSE / 16, close))
        if has_arrived:
            settled[rows] |= has_arrived(centre[rows])
        if iteration % _LEG == 2 and floor > -np.inf:
            reach = height + (height - earlier) * (iterations - iteration) / _LEG
            rows, earlier = rows[~(reach[rows] < floor).all(axis=1)], height.copy()
        if not len(rows := rows[~settled[rows].all(axis=1)]):
            break
    centre += step * (length < close)[..., None]
    return Modes(centre, triangular(root), height, settled)


def climb_by_slopes(
    slopes: Callable[[np.ndarray, np.ndarray], np.ndarray],
    start: np.ndarray,
    root: np.ndarray,
    iterations: int,
    close: float,
) -> Modes:
    """As `climb`, for groups of one member, of which only the slopes (row, point, group) are known.

    Each mode is kept in a bracket, which is halved when Newton's step would leave it.
    """
    x, scale = start[..., 0].copy(), np.broadcast_to(root[..., 0, 0], start.shape[:2]).copy()
    low, high = np.full_like(x, -np.inf), np.full_like(x, np.inf)
    moved, newton = np.zeros((2, *x.shape))
    settled, rows = np.zeros(x.shape, bool), np.arange(len(x))
    for iteration in range(iterations):
        here, old, before = x[rows], scale[rows], moved[rows]
        ends = here[:, None] + _DIFFERENCE * old[:, None] * np.array([[-1], [1]])
        (left, right), (a, b) = ends.swapaxes(0, 1), slopes(rows, ends).swapaxes(0, 1)
        low[rows] = np.where(a > 0, np.fmax(low[rows], np.where(b > 0, right, left)), low[rows])
        high[rows] = np.where(b < 0, np.fmin(high[rows], np.where(a < 0, left, right)), high[rows])
        curvature = (a - b) * old / (2 * _DIFFERENCE)
        bend = np.where(curvature > 0, curvature.clip(1e-3), _CURVATURES[0])
        new = np.fmax(old / np.sqrt(bend.clip(max=1e8)), _RESOLVED * np.abs(here))
        step = (a + b) / 2 * old**2 / bend
        is_done = (curvature > 1 / 3) & (curvature < 3) & (np.abs(step) < close * new)
        # Down an exponential wall Newton's steps do not shrink, so the steps taken are doubled.
        is_slow = ~is_done & (step * newton[rows] > 0.5 * newton[rows] ** 2)
        newton[rows], step = step, np.where(is_slow & (step * before > 0), 2 * before, step)
        longest = np.fmax(_LONGEST_STEP * np.fmax(new, root[..., 0, 0]), 4 * np.abs(before))
        there, middle = here + step.clip(-longest, longest), (low[rows] + high[rows]) / 2
        is_outside = ((there < low[rows]) | (there > high[rows])) & np.isfinite(middle)
        # A last step stays between the two slopes, as a wall may stand just beyond them.
        there = np.where(is_done, there.clip(left, right), np.where(is_outside, middle, there))
        # Where the density is lost, half of the last step is taken back.
        is_lost, is_held = ~np.isfinite(a + b), settled[rows]
        x[rows] = np.where(is_held, here, np.where(is_lost, here - before / 2, there))
        moved[rows] = np.where(is_lost, before / 2, there - here)
        scale[rows] = np.where(is_held, old, np.where(is_lost, old / 4, new))
        settled[rows] |= is_done
        is_stuck = is_lost.any(axis=1) & ~before.any(axis=1) & (iteration > 2)
        if not len(rows := rows[~settled[rows].all(axis=1) & ~is_stuck]):
            break
    return Modes(x[..., None], scale[..., None, None], np.zeros_like(x), settled)


def _eigh(matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if matrices.shape[-1] == 1:
        # LAPACK would take longer over these than the density does.
        return matrices[..., 0], np.ones_like(matrices)
    return np.linalg.eigh(matrices)


def triangular(root: np.ndarray) -> np.ndarray:
    """The lower triangular root of the same covariance, with a positive diagonal."""
    upper = root if root.shape[-1] == 1 else np.linalg.qr(np.nan_to_num(root.mT), mode="r")
    return upper.mT * np.where(np.diagonal(upper, axis1=-2, axis2=-1) < 0, -1, 1)[..., None, :]
