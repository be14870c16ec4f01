"""What a twin remembers of its model and data, so that it can tell them from others."""

from __future__ import annotations

from collections.abc import Mapping
from hashlib import sha256
from typing import Any

import numpy as np

from bayestwin.density.interface import Density
from bayestwin.derivation.deriving import Derivation
from bayestwin.results.twin import Origin

# The points hold about so many numbers, but there are at least 4 and at most 16.
_NUMBERS, _POINTS = 500, (4, 16)
# Odd, so that the cubes of whole numbers, whose last bits are zero, fill all 64 bits.
_OFFSET = 0x9E3779B1


def origin_of(derivation: Derivation) -> Origin:
    density, rng = derivation.whole, np.random.default_rng([derivation.seed, 3])
    points = derivation.solution.points
    count = int(np.clip(_NUMBERS // (density.size + 1), *_POINTS))
    chances = points.weights.clip(0) / points.weights.clip(0).sum()
    names = [each.name for each in density.parameters]
    with np.errstate(all="ignore"):
        rows = points.rows[rng.choice(len(points), count, p=chances)]
        values = dict(zip(names, derivation.values(names, rows, rng), strict=True)) if names else {}
        heights, sums = evaluated(density, values) if names else (np.empty(0), np.empty(0))
    kept = np.isfinite(heights + sums)
    return Origin(
        names=names_digest(density),
        observed={name: values_digest(x) for name, x in (density.observed() or {}).items()},
        points={name: tuple(x[kept].ravel().tolist()) for name, x in values.items()},
        log_densities=tuple(heights[kept].tolist()),
        coordinates=tuple(sums[kept].tolist()),
        single_precision=density.single_precision,
    )


def evaluated(density: Density, points: Mapping[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    """The log density at each point, and the sum of its unconstrained coordinates."""
    first = max(density.parameters, key=lambda each: each.size)
    count = np.size(points[first.name]) // first.size
    values = {p.name: np.reshape(points[p.name], (count, *p.shape)) for p in density.parameters}
    U = np.asarray(density.unconstrain(values), float)
    is_inside = np.isfinite(U).all(axis=1)
    heights = density.log_density(np.where(is_inside[:, None], U, density.initial_point()))
    return np.where(is_inside, heights, -np.inf), U.sum(axis=1)


def names_digest(density: Density) -> str:
    elements = sorted((each.name, each.elements) for each in density.parameters)
    return sha256(repr(elements).encode()).hexdigest()[:16]


def values_digest(values: Any) -> str:
    """The same in any order, and in single or double precision. Those of two arrays add up."""
    x = np.asarray(values, float).ravel()
    with np.errstate(over="ignore"):
        bits = (x[~np.isnan(x)].astype(np.float32) + np.float32(0)).view(np.uint32)
    return f"{int(((bits.astype(np.uint64) + _OFFSET) ** 3).sum()):016x}"
