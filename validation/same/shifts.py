"""How far a difference between two models moves the posterior."""

from __future__ import annotations

import numpy as np
from scipy import special

from bayestwin.density.interface import Values
from bayestwin.results.sameness import Shift
from bayestwin.validation.same.pairing import Pairing
from bayestwin.validation.same.points import posterior_points

# So many batch means give an error to within 16%. The largest shifts are reported.
_BATCHES, _REPORTED = 20, 10
# Reweighting the same draws resolves far smaller shifts than a second run, while it keeps this
# share of their effective sample size.
_LEAST_SHARE = 0.5


def shifts_of(
    pairing: Pairing, bulk: np.ndarray, gap: np.ndarray | None, rng: np.random.Generator
) -> tuple[Shift, ...]:
    """The largest ones. `gap` at the `bulk` is given if the target has no values beyond it."""
    if not pairing.found:
        return ()
    X = Y = _matrix(pairing, pairing.values(bulk))
    equal = np.full(len(X), 1 / len(X))
    weights = equal if gap is None else special.softmax(-np.nan_to_num(gap, nan=np.inf))
    if gap is None or not 1 / np.square(weights).sum() > _LEAST_SHARE * len(X):
        Y = _matrix(pairing, pairing.target.constrain(posterior_points(pairing.target, rng)))
        weights = np.full(len(Y), 1 / len(Y))
    both = [_summary(X, equal), _summary(Y, weights)]
    (mean_a, sd_a, of_a), (mean_b, sd_b, of_b) = both if pairing.source_is_a else both[::-1]
    shift, se = (mean_b - mean_a) / sd_a, (of_b - of_a).std(axis=0, ddof=1) / sd_a / _BATCHES**0.5
    ratio = sd_b / sd_a
    names = [name for each in pairing.found for name in each.elements]
    # The 1 in the corner of a correlation matrix varies by rounding alone.
    varies = sd_a > 1e-12 * np.abs(mean_a)
    known = np.flatnonzero(varies & np.isfinite([shift, se, np.log(ratio)]).all(axis=0))
    size = np.maximum(np.abs(shift), np.abs(np.log(ratio)))
    return tuple(
        Shift(
            name=names[at],
            mean_a=float(mean_a[at]),
            mean_b=float(mean_b[at]),
            shift=float(shift[at]),
            se=float(se[at]),
            sd_ratio=float(ratio[at]),
        )
        for at in known[np.argsort(-size[known])][:_REPORTED]
    )


def _matrix(pairing: Pairing, values: Values) -> np.ndarray:
    return np.hstack([values[each.name].reshape(-1, each.size) for each in pairing.found])


def _summary(X: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The means, the sds, and each batch's part in the error of the means."""
    mean = weights @ X
    parts = np.array_split(_BATCHES * weights[:, None] * (X - mean), _BATCHES)
    return mean, np.sqrt(weights @ (X - mean) ** 2), np.array([p.sum(axis=0) for p in parts])
