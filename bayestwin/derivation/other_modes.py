"""What weights cannot see: other modes of many variables, and mass far out along one of them."""

from __future__ import annotations

import numpy as np

from bayestwin.density.starts import scattered
from bayestwin.derivation.laplace import Laplace, Peaks
from bayestwin.derivation.outer import USUAL_WORK, refuse_improper
from bayestwin.derivation.scores import column_names
from bayestwin.errors import NotDerivable
from bayestwin.integration.ascent import ascend
from bayestwin.integration.rays import Rays

# The steps of a climb before it gets a Hessian of its own. Each leg forgets the curvature far out.
_STEPS = (15, 25, 40)
# Draws from one mode reach another that lies within so many sds, so the weights count that one.
_WITHIN_REACH = 3.0
# Another mode is negligible if it costs so many nats for each element in which it differs.
_NEGLIGIBLE = 10.0
# A start is moved towards the mode until it lies within so many nats of it for each element.
_DEEPEST = 300.0
# No draw goes beyond so many sds along an axis. At most this share of the mass may lie there.
_UNSEEN, _MOST_UNSEEN = 8.0, 0.01
# Each axis takes 8 evaluations, unless it is suspect. So many are tried, or more if cheap.
_LEAST_AXES = 16


def climbs_to_others(
    laplace: Laplace, point: np.ndarray, peak: Peaks, count: int, rng: np.random.Generator
) -> Peaks | None:
    """Where those of so many climbs from scattered starts ended that did not reach this peak."""
    density, size = laplace.density, len(laplace.columns)
    starts = scattered(density.whole, count + 1, rng)[1:]
    # A mode that the model itself suggests counts as reached twice.
    x = np.r_[starts, density.filled(density.other_starts()).repeat(2, axis=0)][:, laplace.columns]
    for _ in range(20):
        heights = laplace.heights(point[None], x[None])
        is_deep = ~(heights > peak.height - _DEEPEST * size) & (np.arange(len(x)) < count)
        if not is_deep.any():
            break
        x[is_deep] = (x[is_deep] + peak.x) / 2
    own = laplace.conditional(peak)

    def is_away(x: np.ndarray) -> np.ndarray:
        return np.linalg.norm(own.to_scores(x[None])[0], axis=1) > _WITHIN_REACH

    def slopes(_: np.ndarray, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return laplace.slopes(point[None], x[None])

    for steps in _STEPS:
        x = ascend(slopes, x, own.factor.solve_rows, steps, 1)[0]
        if not len(x := x[is_away(x)]):
            return None
    points = np.tile(point, (len(x), 1))
    points[:, laplace.columns] = x
    parts = [laplace.peaks(points[rows], peak.entries) for rows in laplace.batches(len(points))]
    found = Peaks.joined(parts)
    return found[away] if (away := is_away(found.x) & np.isfinite(found.height)).any() else None


def that_matter(laplace: Laplace, peak: Peaks, others: Peaks) -> np.ndarray:
    """Whether each of the others may hold mass, or may stand for a like mode that does.

    Climbs that end with many elements in another mode show that each element alone can be there.
    """
    own = laplace.conditional(peak)
    sds = np.sqrt(own.factor.covariances()[laplace.hessian.diagonal, 0])
    differing = np.maximum((np.abs(others.x - peak.x) > _WITHIN_REACH * sds).sum(axis=1), 1)
    volumes = np.where(others.settled, laplace.conditional(others).log_volume - own.log_volume, 0)
    cost = peak.height - others.height - volumes
    # A climb that is still under way is no mode, and matters only if it is already high.
    return cost < _NEGLIGIBLE * np.where(others.settled, differing, 1)


def unseen_mass(
    laplace: Laplace, point: np.ndarray, peak: Peaks, rng: np.random.Generator
) -> float:
    """The share of the mass that lies far out along an axis, where no draw goes."""
    density, size = laplace.density, len(laplace.columns)
    count = min(int(max(10 * USUAL_WORK / 8 / density.work, _LEAST_AXES)), size)
    # Small variables go first, so that each variable has its turn.
    widths = np.repeat(density.widths, density.widths)[
        density.columns.searchsorted(laplace.columns)
    ]
    axes = np.argsort(rng.random(size) * widths)[:count]
    sds = np.abs(peak.entries[laplace.hessian.diagonal, 0]) ** -0.5
    names = np.array(column_names(density.whole))[laplace.columns].tolist()
    total = 0.0
    for part in np.array_split(axes, count * size // 2**16 + 1):
        directions = (np.arange(size) == part[:, None]) * sds
        rays = Rays.of(lambda x: laplace.heights(point[None], x[None]), peak.x[0], directions)
        if not density.has("constants"):
            refuse_improper(rays, names)
        total += (masses := rays.mass_beyond(_UNSEEN)).sum()
        if not total <= _MOST_UNSEEN:
            raise NotDerivable(
                f"{names[part[masses.argmax() % len(part)]]} has a heavy tail or a far mode: over "
                f"{_MOST_UNSEEN:.0%} of the mass lies beyond {_UNSEEN:g} sds of a Gaussian"
            )
    return total
