"""The integral of a log density: from draws that are meant to follow it, or from it alone."""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from scipy import special, stats
from scipy.interpolate import make_interp_spline
from scipy.sparse.csgraph import connected_components

# Knots a quarter of an sd apart, as far out as a few thousand draws reach.
_SCORES = np.linspace(-3, 3, 25)
# Five standard errors refuse a normalised prior once in a million. The slack is for the far
# tails, which hold too few draws for their share of the error to be estimated.
SIGMAS, SLACK, _LARGEST_SE = 5, 0.002, 0.05
# For `integral_of`. Past so many dimensions, the rows of a round no longer fit a proposal.
MOST_DIMENSIONS = 60
_ROWS, _ROUNDS, _LAST_ROUNDS = 2048, 40, 24
# A round may take about a third of a second.
_ROUND_WORK = 2e8
# An integral is given up if one point, or all that lie far out, have more than this share of it.
_LARGEST_SHARE, _FAR_SHARE = 0.02, 1e-4
# On a line, no cell is left whose area may be wrong by more than this share of the whole.
_ROUGHEST = 1e-5

type LogDensity = Callable[[np.ndarray], np.ndarray]


def is_off(log_total: float, se: float) -> bool | None:
    """Whether an estimate from `log_integral` rules out a total of 1. None if it is too rough."""
    return bool(abs(log_total) > SIGMAS * se + SLACK) if se < _LARGEST_SE else None


def log_integral(log_q: LogDensity, U: np.ndarray, rng: np.random.Generator) -> tuple[float, float]:
    """log C and its standard error, where q = C·p and the rows of U are independent draws of p.

    A row that is not finite counts as a draw outside the domain of q. The estimate is the bridge
    C = E_g[q / (q + g)] / E_p[g / (q + g)], whose terms are bounded, so its error holds whatever
    the tails. g is a Gaussian copula, fitted to half of the draws.
    """
    fit, rest = np.array_split(U, 2)
    fit, inside = fit[np.isfinite(fit).all(axis=1)], np.isfinite(rest).all(axis=1)
    if len(fit) < 4 * U.shape[1] + 100:
        return np.nan, np.inf
    knots = np.quantile(fit, special.ndtr(_SCORES), axis=0).T
    if (np.diff(knots) <= 0).any():
        return np.nan, np.inf
    to_scores = [make_interp_spline(each, _SCORES, k=1) for each in knots]

    def scores(X: np.ndarray, derivative: int = 0) -> np.ndarray:
        return np.column_stack([f(x, derivative) for f, x in zip(to_scores, X.T, strict=True)])

    covariance = np.atleast_2d(np.cov(scores(fit).clip(-4, 4).T)) + 1e-6 * np.eye(U.shape[1])
    normal = stats.multivariate_normal(cov=covariance)
    Z = normal.rvs(len(rest), random_state=rng).reshape(rest.shape)
    proposed = np.column_stack(
        [make_interp_spline(_SCORES, each, k=1)(z) for each, z in zip(knots, Z.T, strict=True)]
    )

    def log_ratio(X: np.ndarray) -> np.ndarray:
        log_g = normal.logpdf(scores(X)) + np.log(scores(X, 1)).sum(axis=1)
        return np.nan_to_num(log_q(X), nan=-np.inf) - log_g

    above, below = special.expit(log_ratio(proposed)), np.zeros(len(rest))
    below[inside] = special.expit(-log_ratio(rest[inside]))
    with np.errstate(all="ignore"):
        variance = sum(terms.var() / terms.mean() ** 2 / len(terms) for terms in (above, below))
        return float(np.log(above.mean() / below.mean())), float(np.sqrt(variance))


def integral_of(
    log_f: LogDensity,
    points: np.ndarray,
    far: np.ndarray,
    rng: np.random.Generator,
    work: float = 1.0,
) -> tuple[float, float] | None:
    """log ∫ f and its standard error, or None if the integral does not settle.

    f is positive at the `points`, and nan counts as 0. If it has mass beyond ±`far`, it is taken to
    have no finite integral. Groups of coordinates in which f factorises are integrated apart. One
    evaluation takes this `work`, and a costly f gets fewer and so a larger error.
    """
    start = points[0]
    at_start = log_f(start[None])[0]
    total, variance = at_start, 0.0
    for group in _groups(log_f, points):

        def of_group(X: np.ndarray, group: np.ndarray = group) -> np.ndarray:
            U = np.tile(start, (len(X), 1))
            U[:, group] = X
            return np.nan_to_num(log_f(U) - at_start, nan=-np.inf, posinf=-np.inf, neginf=-np.inf)

        found = (
            _on_a_line(of_group, start[group], far[group])
            if len(group) == 1
            else _by_importance(of_group, start[group], far[group], work, rng)
        )
        if found is None:
            return None
        total, variance = total + found[0], variance + found[1] ** 2
    return float(total), float(np.sqrt(variance))


def _groups(log_f: LogDensity, points: np.ndarray) -> list[np.ndarray]:
    """Two coordinates are joined if moving both changes log f by more than moving each in turn."""
    size = points.shape[1]
    is_joined, each = np.zeros((size, size), bool), np.eye(size, dtype=bool)
    for start, other in pairwise(points if size else ()):
        both = np.where(each[:, None] | each, other, start).reshape(-1, size)
        changes = log_f(both).reshape(size, size) - log_f(start[None])
        single = changes.diagonal()
        is_joined |= ~(np.abs(changes - single - single[:, None]) < 1e-9 * (1 + np.abs(changes)))
    count, labels = connected_components(is_joined) if size else (0, None)
    return [np.flatnonzero(labels == label) for label in range(count)]


def _on_a_line(log_f: LogDensity, start: np.ndarray, far: np.ndarray) -> tuple[float, float] | None:
    """By cells that are even in the log of the distance from 0, each halved while it matters.

    So a spike at 0 of any width is seen, and so is an edge where f drops to 0.
    """
    steps = np.geomspace(1e-12, 10 * far[0], _ROWS // 2)
    nodes = np.unique(np.r_[-steps, steps, start])
    heights = log_f(nodes[:, None])
    for _ in range(_ROUNDS):
        f, widths = np.exp(heights - heights.max()), np.diff(nodes)
        areas = widths * (f[1:] + f[:-1]) / 2
        is_rough = widths * np.abs(np.diff(f)) > _ROUGHEST * areas.sum()
        if not is_rough.any():
            break
        middles = (nodes[1:] + nodes[:-1])[is_rough] / 2
        at = np.flatnonzero(is_rough) + 1
        nodes, heights = (
            np.insert(nodes, at, middles),
            np.insert(heights, at, log_f(middles[:, None])),
        )
    else:
        return None
    if not areas[np.abs(nodes[1:]) > far].sum() < _FAR_SHARE * areas.sum():
        return None
    # The rule's error falls with the square of the step, so Richardson's step removes most of it.
    middles = np.exp(log_f((nodes[1:] + nodes[:-1])[:, None] / 2) - heights.max())
    coarse, total = areas.sum(), (areas.sum() + 2 * widths @ middles) / 3
    return np.log(total) + heights.max(), abs(total - coarse) / total + _ROUGHEST


def _by_importance(
    log_f: LogDensity, centre: np.ndarray, far: np.ndarray, work: float, rng: np.random.Generator
) -> tuple[float, float] | None:
    """From a multivariate Cauchy, whose tails cover a prior's. It is fitted to its own draws."""
    size, root = len(centre), np.eye(len(centre))
    rows = int(min(_ROWS * 2 ** int(np.log2(size) / 2), max(_ROUND_WORK / work, 32 * size, 512)))

    def weighted() -> tuple[np.ndarray, np.ndarray]:
        Z = rng.standard_normal((rows, size)) / rng.standard_normal((rows, 1))
        log_q = stats.multivariate_t(np.zeros(size), df=1).logpdf(Z) - np.log(root.diagonal()).sum()
        return (X := centre + Z @ root.T), log_f(X) - log_q

    best = 0.0
    for _ in range(_ROUNDS):
        X, log_w = weighted()
        if np.isfinite(log_w).sum() < 2 * size + 10:
            root = root / 3
            continue
        effective = _effective_size(log_w)
        if rows / 10 < effective < 1.05 * best:
            break
        best = max(best, effective)
        # Weights that are too uneven to fit anything are flattened.
        powers = (p for p in 0.5 ** np.arange(60) if _effective_size(p * log_w) > rows / 10)
        weights = special.softmax(next(powers, 1e-20) * log_w)
        try:
            for _ in range(5):
                distances = (np.linalg.solve(root, (X - centre).T) ** 2).sum(axis=0)
                pull = weights / (1 + distances)
                centre = pull @ X / pull.sum()
                root = np.linalg.cholesky((X - centre).T * pull @ (X - centre) / pull.sum())
        except np.linalg.LinAlgError:
            return None
    X, log_w = map(np.array, zip(*(weighted() for _ in range(_LAST_ROUNDS)), strict=True))
    shares = special.softmax(log_w)
    if not (
        shares.max() < _LARGEST_SHARE and shares[(np.abs(X) > far).any(axis=2)].sum() < _FAR_SHARE
    ):
        return None
    # The spread of the weights understates the error if their tail is long, so the ten largest are
    # also taken as uncertain by a third.
    spread = np.sqrt((shares**2).sum() - 1 / shares.size)
    se = np.hypot(spread, np.sort(shares, axis=None)[-10:].sum() / 3)
    return special.logsumexp(log_w) - np.log(log_w.size), se


def _effective_size(log_w: np.ndarray) -> float:
    return 1 / (special.softmax(log_w) ** 2).sum()
