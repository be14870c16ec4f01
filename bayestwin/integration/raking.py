"""Tilt the weights of a small rule, so that it has the low moments of an accurate one.

A block's conditional mean is a smooth function of φ, so the small rule then integrates it nearly
as well as the accurate one would. Each replicate is tilted alone, and their spread stays honest.
"""

from __future__ import annotations

from math import comb

import numpy as np
from scipy import special

from bayestwin.integration.control_variate import monomials
from bayestwin.integration.nodes import Weighted

# More terms than one for every three points would fit noise, and the rest bounds the time.
_MOST_DEGREE, _MOST_TERMS, _POINTS_PER_TERM = 6, 130, 3
# Features level off at this many sds, as a heavy tail's moments cannot be matched.
_LEVEL = 3.0
# Newton's method takes about five steps where the moments can be matched at all.
_ITERATIONS, _MATCHED = 12, 1e-7
# A tilt that leaves less of the effective sample size than this is fitting noise.
_LEAST_EFFICIENCY = 0.8
# The features of so many points take 8 MB.
_BLOCK = 2**13


def raked(rule: Weighted, accurate: Weighted) -> Weighted:
    """At the highest degree at which every replicate can be matched."""
    size, centre = rule.rows.shape[1], rule.weights @ rule.rows
    effective = rule.effective_size / rule.replicates
    most = min(_MOST_TERMS, effective / _POINTS_PER_TERM)
    counts = {d: comb(size + d, d) for d in range(1, _MOST_DEGREE + 1)}
    counts = {degree: count for degree, count in counts.items() if count <= most}
    if not size or not counts:
        return rule
    root = np.linalg.qr((rule.rows - centre) * np.sqrt(rule.weights)[:, None], mode="r")
    whiten = np.linalg.pinv(root, rcond=0) / _LEVEL

    def features(rows: np.ndarray) -> np.ndarray:
        return monomials(np.tanh((rows - centre) @ whiten), max(counts))

    parts = [rule.replicate == at for at in range(rule.replicates)]
    own, targets = features(rule.rows), np.zeros((len(parts), max(counts.values())))
    for start in range(0, len(accurate), _BLOCK):
        block = slice(start, start + _BLOCK)
        targets += accurate.by_replicate[:, block] @ features(accurate.rows[block]).T
    for count in reversed(counts.values()):
        weights = np.empty(len(rule.weights))
        for part, target in zip(parts, targets / targets[:, :1], strict=True):
            gaps = own[1:count, part] - target[1:count, None]
            weights[part] = _tilted(rule.weights[part], gaps) / len(parts)
        if weights @ weights < rule.weights @ rule.weights / _LEAST_EFFICIENCY:
            return Weighted(rule.rows, weights, rule.replicate)
    return rule


def _tilted(weights: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """weights·exp(λᵀgaps), under which the gaps have mean 0. All nan if Newton's method fails."""
    log_weights = np.log(weights)
    for _ in range(_ITERATIONS):
        mean = gaps @ (weights := special.softmax(log_weights))
        if np.abs(mean).max() < _MATCHED:
            return weights
        if not weights.max() < 0.5:
            break
        centred = gaps - mean[:, None]
        step = np.linalg.lstsq((centred * weights) @ centred.T, mean)[0] @ centred
        log_weights = log_weights - step / max(np.sqrt(weights @ step**2), 1)
    return np.full(len(weights), np.nan)
