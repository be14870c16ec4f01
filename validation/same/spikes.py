"""Differences in a narrow region about a value that a prior singles out.

A spike there may hold most of one posterior, and yet no short run meets it. On the way to it, it
looks like rounding noise. But rounding grows outwards, and beyond a spike the densities agree.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bayestwin.density.inspection import inspection_of
from bayestwin.density.interface import Density
from bayestwin.validation.same.gaps import DensityPair
from bayestwin.validation.same.pairing import Pairing, columns_by_name
from bayestwin.validation.same.search import GapSearch

# Among this many prior draws, a spike with 0.5% of the prior holds the densest five in a row.
_PRIOR_DRAWS, _CLUMP = 2000, 5
# For each variable, these many plain prior draws and numbers of the program's text are tried.
_PLAIN_DRAWS, _MOST_NUMBERS = 8, 12
# In nats: a thousand times the rounding that is usual in the bulk.
_LEAST_HEIGHT = 0.01
# How far beyond a suspect point the densities must agree, as shares of its distance.
_BEYOND = (0.3, 0.7)
# The chord method gains a digit in a step or two, where it converges at all.
_STEPS = 20
_NUMBER = re.compile(r"(?<![\w.])\d+\.?\d*(?:e[-+]?\d+)?")


@dataclass(frozen=True)
class Spike:
    """At the source's `point`, where its parameter `name` has moved, the gap is off by `height`."""

    name: str
    point: np.ndarray
    height: float


def highest_spike(
    comparison: DensityPair, search: GapSearch, rng: np.random.Generator
) -> Spike | None:
    pairing, anchor, scale = comparison.pairing, comparison.anchor, comparison.scale
    of_target = np.vstack([*_singled_out(pairing.target, pairing(anchor[None])[0], rng)])
    U = np.vstack(
        [*_singled_out(pairing.source, anchor, rng), _inverse(pairing, anchor, of_target)]
    )
    U = np.unique(U[np.isfinite(U).all(axis=1)], axis=0)
    gaps = comparison(U)
    heights = np.abs(gaps.gap - search.gap)
    is_suspect = np.isfinite(heights) & (heights > _LEAST_HEIGHT + search.tolerance)
    U, heights = U[is_suspect], heights[is_suspect]
    distance = np.abs((U - anchor) / scale).max(axis=1, keepdims=True, initial=1e-300)
    outwards = (U - anchor) * np.maximum(distance, 1) / distance
    for share in _BEYOND:
        if len(U):
            again = np.abs(comparison(U + share * outwards).gap - search.gap)
            agrees = again < search.tolerance + _LEAST_HEIGHT / 100
            U, heights, outwards = U[agrees], heights[agrees], outwards[agrees]
    if not len(U):
        return None
    point = U[heights.argmax()]
    moved = np.abs((point - anchor) / scale)
    columns = columns_by_name(pairing.source)
    name = max(columns, key=lambda each: moved[columns[each]].max(initial=0))
    return Spike(name, point, float(heights.max()))


def _singled_out(density: Density, u: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Points at which one continuous parameter has such a value, and the others are as at u."""
    yield u[None]
    at_u, numbers = density.constrain(u[None]), _numbers_in(density)
    drawn = density.draw_prior(_PRIOR_DRAWS, rng) if density.has("prior draws") else u[None]
    special = drawn[:_PLAIN_DRAWS]
    if len(drawn) > _CLUMP:
        ordered = np.sort(drawn, axis=0)
        densest = np.nan_to_num(ordered[_CLUMP:] - ordered[:-_CLUMP], nan=np.inf).argmin(axis=0)
        special = np.vstack([special, ordered[densest + _CLUMP // 2, np.arange(density.size)]])
    columns = columns_by_name(density)
    for each in (each for each in density.parameters if not each.discrete):
        values = {name: np.repeat(x, len(numbers), axis=0) for name, x in at_u.items()}
        values[each.name] = np.multiply.outer(numbers, np.ones(each.shape))
        yield np.where(columns[each.name], np.vstack([density.unconstrain(values), special]), u)


def _numbers_in(density: Density) -> np.ndarray:
    """The round values, and the numbers that the program states most seldom, with either sign."""
    inspection = inspection_of(density)
    text = " ".join([inspection.source(), *(node.definition for node in inspection.variables())])
    stated = Counter(map(float, _NUMBER.findall(text)))
    sizes = list(dict.fromkeys([0.0, 0.5, 1.0, *sorted(stated, key=stated.__getitem__)]))
    return np.unique(np.outer(sizes[:_MOST_NUMBERS], [1, -1]) + 0.0)


def _inverse(pairing: Pairing, anchor: np.ndarray, V: np.ndarray) -> np.ndarray:
    """The source's points for the target's V, by the chord method. Any that miss do no harm."""
    V, start = V[np.isfinite(V).all(axis=1)], pairing(anchor[None])[0]
    ours, theirs = ~pairing.source.discrete_columns, ~pairing.target.discrete_columns
    U = np.tile(anchor, (len(V), 1))
    U[:, ours] += (V - start)[:, theirs]
    if np.allclose(pairing(U), V):
        return U
    step = 1e-6 * (1 + np.abs(anchor))
    slopes = (pairing(anchor + np.diag(step)[ours]) - start)[:, theirs] / step[ours, None]
    U, back = np.tile(anchor, (len(V), 1)), np.linalg.pinv(np.nan_to_num(slopes))
    for _ in range(_STEPS):
        U[:, ours] += np.nan_to_num((V - pairing(U))[:, theirs], posinf=0, neginf=0) @ back
    return U
