"""Fit a transport to points x and the gradients g of the log density at them.

Under N(0, I), z + g = 0 at every point. Layers are fitted to make that residual small, which is to
minimise the Fisher divergence. For a Gaussian the fit is then exact, whatever the points are.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import linalg, special

from bayestwin.maps.layers import (
    ConditionalLayer,
    Features,
    Layer,
    Linear,
    OnColumns,
    Rescale,
    Shear,
    Skew,
    Transport,
    log_standard_normal,
)
from bayestwin.maps.pairs import fit_pairs

# A full matrix needs this many points for each column, and costs too much beyond so many columns.
POINTS_PER_COLUMN, MOST_DENSE = 3, 1500
_MOST_PIVOTS, _MOST_FEATURES, _POINTS_PER_FEATURE = 6, 36, 60
_MOST_REFINEMENTS, _MOST_DRIVERS, _MOST_REGRESSORS = 4, 10, 1000
# The share of the points that judges the layers, and the share of the misfit that one must remove.
_HELD_OUT, _LEAST_GAIN = 0.2, 0.04
# The other columns fit least well in the pivots' tails, so q must put more draws there than p.
_PIVOT_WIDTH = 1.2
_NODES = np.linspace(-2.6, 2.6, 27)
_POWERS = np.geomspace(0.7, 2.4, 24)


@dataclass(frozen=True)
class _Fit:
    """The points and gradients after the `layers` so far. The rows from `used` on are held out."""

    layers: tuple[Layer, ...]
    points: np.ndarray
    gradients: np.ndarray
    used: int

    @property
    def x(self) -> np.ndarray:
        return self.points[: self.used]

    @property
    def g(self) -> np.ndarray:
        return self.gradients[: self.used]

    @property
    def misfit(self) -> float:
        """A mean of |z + g|² that a few wild points cannot dominate."""
        residuals = (self.points + self.gradients)[self.used :]
        found = np.mean(np.linalg.norm(residuals, axis=1) ** 1.5) ** (4 / 3)
        return float(np.nan_to_num(found, nan=np.inf))

    def then(self, layer: Layer) -> _Fit:
        z = layer.inverse(self.points)
        if isinstance(layer, Linear):
            gradients = self.gradients @ layer.matrix.T
        else:
            gradients = layer.push(z)[2](self.gradients)
        return _Fit((*self.layers, layer), z, gradients, self.used)

    def or_better(self, other: _Fit) -> _Fit:
        return other if other.misfit < (1 - _LEAST_GAIN) * self.misfit else self


def fit_transport(U: np.ndarray, gradients: np.ndarray, *, quick: bool = False) -> Transport:
    """The draws of one chain, or the copies of one particle, must be in adjacent rows.

    A `quick` fit tries only the layers that a hierarchical model most often needs.
    """
    with np.errstate(all="ignore"):
        start = _Fit((), U, gradients, round((1 - _HELD_OUT) * len(U)))
        start = start.then(Rescale(np.median(start.x, axis=0), _spread(start.x)))
        no_pivots = np.empty(0, int)
        linear = _whitened(start, no_pivots)
        best = linear if quick else linear.or_better(_warped(linear, no_pivots))
        if not quick and _is_dense(start) and (pairs := fit_pairs(start.x, start.g)):
            bent = _whitened(start.then(pairs), no_pivots)
            best = best.or_better(bent.or_better(_warped(bent, no_pivots)))
        if len(pivots := _pivots(start.x, linear)):
            if quick:
                given = _with_pivots_fitted(next(_conditioned(start, pivots, 0)), pivots)
            else:
                given = _given(start, pivots)
                if len(more := _more_pivots(given, pivots)):
                    given = given.or_better(_given(start, np.r_[pivots, more]))
            best = best.or_better(given)
    return Transport(best.layers)


def _given(start: _Fit, pivots: np.ndarray) -> _Fit:
    fits = (
        _with_pivots_fitted(each, pivots).or_better(
            _with_pivots_fitted(_warped(each, pivots), pivots)
        )
        for each in _conditioned(start, pivots, _MOST_REFINEMENTS)
    )
    return min(fits, key=lambda fit: fit.misfit)


def _more_pivots(fit: _Fit, pivots: np.ndarray) -> np.ndarray:
    """The columns that hold much of the misfit that is left, and that the first ones had hidden."""
    scores = np.square(np.abs(fit.x + fit.g).mean(axis=0))
    least = max(0.03 * scores.sum(), 2.5 * np.quantile(scores, 0.75), 0.005)
    scores[pivots] = 0
    best = np.argsort(-scores)[: _MOST_PIVOTS - len(pivots)]
    return best[scores[best] > least]


def _spread(x: np.ndarray) -> np.ndarray:
    """The standard deviation of each column, with its tails clipped."""
    low, high = np.sort(x, axis=0)[[len(x) // 200, -1 - len(x) // 200]]
    return np.maximum(np.clip(x, low, high).std(axis=0), 1e-15 * np.abs(high) + 1e-150)


def _is_dense(fit: _Fit) -> bool:
    size = fit.points.shape[1]
    return size <= MOST_DENSE and len(fit.points) >= POINTS_PER_COLUMN * size


def _whitened(fit: _Fit, pivots: np.ndarray) -> _Fit:
    """Scale and decorrelate all but the pivots by the Σ that solves Σ·cov(g)·Σ = cov(x).

    The root of Σ is the symmetric one, which keeps each column as near to itself as it can be.
    """
    x_spread = _spread(fit.x)
    # The scale is at most that of the points, as the density may be level between two bounds.
    scale = np.minimum(np.sqrt(x_spread / _spread(fit.g)), 3 * x_spread)
    shift = fit.x.mean(axis=0)
    shift[pivots], scale[pivots] = 0, 1
    rest = np.setdiff1d(np.arange(len(scale)), pivots)
    if not _is_dense(fit):
        return fit.then(Rescale(shift, scale))
    x, g = ((fit.x - shift) / scale)[:, rest], (fit.g * scale)[:, rest]
    x_cov, g_cov = _covariance(x), _covariance(g)
    # Far down an exponential wall, the squares of the gradients overflow.
    if not np.isfinite(x_cov @ g_cov).all():
        return fit.then(Rescale(shift, scale))
    lower = np.linalg.cholesky(g_cov + 1e-4 * np.diag(1 / x_cov.diagonal()))
    values, axes = np.linalg.eigh(lower.T @ x_cov @ lower)
    half = linalg.solve_triangular(lower.T, axes * np.maximum(values, 1e-12) ** 0.25)
    values, axes = np.linalg.eigh(half @ half.T)
    roots = np.sqrt(np.maximum(values, 1e-14 * values.max()))
    matrix, inverse = np.eye(len(scale)), np.eye(len(scale))
    matrix[np.ix_(rest, rest)] = root = (axes * roots) @ axes.T
    inverse[np.ix_(rest, rest)] = (axes / roots) @ axes.T
    # Newton's step, which takes the noise out of the mean. Far from the mode it is cut short.
    shift[rest] += np.clip(g.mean(axis=0) @ root, -1, 1) @ root * scale[rest]
    linear = Linear(matrix, inverse, float(np.log(roots).sum()))
    return fit.then(Rescale(shift, scale)).then(linear)


def _covariance(x: np.ndarray) -> np.ndarray:
    centred = x - x.mean(axis=0)
    covariance = centred.T @ centred / len(x)
    return covariance + np.diag(1e-10 * covariance.diagonal() + 1e-100)


def _pivots(x: np.ndarray, linear: _Fit) -> np.ndarray:
    """The columns along which the density is furthest from Gaussian, such as a funnel's scale.

    Each is judged by the residual z + g in its direction, beyond those of the columns before it.
    """
    size, last = x.shape[1], linear.layers[-1]
    residuals = (linear.x + linear.g)[:: max(len(x) // 1000, 1)]
    if isinstance(last, Linear):
        directions = last.matrix / np.linalg.norm(last.matrix, axis=0)
        residuals = residuals @ directions
    else:
        directions = None
    left, least = np.ones(size), 0.01
    chosen: list[int] = []
    while len(chosen) < min(_MOST_PIVOTS, size - 1):
        variances = (1.25 * np.abs(residuals - residuals.mean(axis=0)).mean(axis=0)) ** 2
        scores = np.where(left > 0.1, variances / np.maximum(left, 0.1) ** 0.5, 0)
        best = int(scores.argmax())
        if not chosen:
            # Where many columns are skewed alike, the most skewed of them is no pivot.
            usual = 3 * np.quantile(scores, 0.9) if size > 200 else 0
            least = max(
                least,
                usual,
                1.5 * np.quantile(scores, 0.4),
                (0.1 if size > 200 else 0.25) * scores[best],
            )
        if not scores[best] > least:
            break
        chosen.append(best)
        if directions is None:
            left[best] = 0
            continue
        overlap = directions[:, best] @ directions / left[best]
        residuals = residuals - np.outer(residuals[:, best], overlap)
        directions = directions - np.outer(directions[:, best], overlap)
        left = np.einsum("ij,ij->j", directions, directions)
    return np.array(chosen, int)


def _conditioned(start: _Fit, pivots: np.ndarray, refinements: int) -> Iterator[_Fit]:
    """Two fits of the other columns given the pivots.

    One scales each column of the model by the pivots, which suits group effects. The other scales
    only combinations of columns, which suits a random walk or a Gaussian process.
    """
    features = Features.of(pivots, min(_MOST_FEATURES, start.used // _POINTS_PER_FEATURE))
    location = _regression(features(start.x)[0], start.x)
    location[:, pivots] = 0
    centred = ConditionalLayer(features, location, np.zeros_like(location))
    for first in (_conditional(start, features, location), centred):
        fit = _whitened(start.then(first), pivots)
        fit = fit.or_better(fit.then(_conditional(fit, features)))
        for _ in range(refinements):
            refined = min(_refined(fit, features), key=lambda each: each.misfit, default=fit)
            # These layers cost matrix products at every step, so they must gain more.
            if not refined.misfit < 0.9 * fit.misfit:
                break
            fit = refined
        yield fit
        if not _is_dense(fit):
            return


def _refined(fit: _Fit, features: Features) -> Iterator[_Fit]:
    """Ways to follow a conditional precision Σₐ Fₐ(h)·Bₐ, whose Bₐ a regression estimates."""
    size, pivots = fit.x.shape[1], features.pivots
    rest = np.setdiff1d(np.arange(size), pivots)
    count = min(fit.used // (3 * len(rest)), _MOST_REGRESSORS // len(rest), _MOST_DRIVERS)
    count = min(count, features.factors.shape[1])
    if count < 2:
        return
    z, residuals = fit.x[:, rest], (fit.x + fit.g)[:, rest]
    drivers = features(fit.x)[0][:, len(pivots) :][:, :count]
    sizes = np.linalg.norm(residuals, axis=1, keepdims=True)
    roots = np.sqrt(np.minimum(2 * np.median(sizes) / sizes, 1))
    regressors = (drivers[:, :, None] * z[:, None]).reshape(len(z), -1) * roots
    found = _regression(regressors, -residuals * roots).reshape(-1, len(rest), len(rest))
    changes = (found + found.swapaxes(1, 2)) / 2

    matrices = np.zeros((len(changes), size, size))
    matrices[:, *np.ix_(rest, rest)] = -np.triu(changes, 1)
    sheared = fit.then(Shear(features, matrices))
    yield sheared.then(_conditional(sheared, features))

    # The axes along which the precision changes most. In these it may change by any factor.
    spread = drivers[:, 1:] - drivers[:, 1:].mean(axis=0)
    flat = np.linalg.qr(spread, mode="r") @ changes[1:].reshape(len(changes) - 1, -1)
    leading = np.linalg.eigh(flat @ flat.T)[1][:, -1] @ flat
    axes = np.eye(size)
    axes[np.ix_(rest, rest)] = np.linalg.eigh(leading.reshape(len(rest), -1))[1]
    turned = fit.then(Linear(axes.T, axes))
    turned = turned.then(_conditional(turned, features)).then(Linear(axes, axes.T))
    yield _whitened(turned, pivots)


def _regression(F: np.ndarray, y: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """(FᵀWF)⁻¹Fᵀy for each column of y, with that column's own weights on the diagonal of W."""
    count = F.shape[1]
    if weights is None:
        grams = (F.T @ F)[None]
    else:
        upper = np.triu_indices(count)
        grams = np.empty((y.shape[1], count, count))
        grams[:, *upper] = grams[:, *upper[::-1]] = weights.T @ (F[:, upper[0]] * F[:, upper[1]])
    # A small ridge, since the features of one pivot are nearly collinear.
    grams = grams + (1e-4 * np.einsum("jkk->jk", grams)[..., None] + 1e-12) * np.eye(count)
    if weights is None:
        return np.linalg.solve(grams[0], F.T @ y)
    return np.linalg.solve(grams, (y.T @ F)[..., None])[..., 0].T


def _conditional(
    fit: _Fit, features: Features, location: np.ndarray | None = None
) -> ConditionalLayer:
    """Newton's method on Σ (z + g)², for the log scale and the location in turn."""
    x, g, F = fit.x, fit.g, features(fit.x)[0]
    log_scale = np.zeros((F.shape[1], x.shape[1]))
    is_far = location is not None
    location = np.zeros_like(log_scale) if location is None else location.copy()
    if is_far:
        # In a deep funnel Newton's steps are short, so it starts from a fit on the log scale.
        ratios = np.abs(x - F @ location) / (np.abs(g) + 1e-300)
        log_scale = _regression(F, np.clip(np.log(ratios + 1e-300) / 2, -20, 3))
    for _ in range(2 + is_far):
        scale = np.exp(np.clip(F @ log_scale, -20, 20))
        z, inner = (x - F @ location) / scale, g * scale
        # Each step weighs a wild point down, as Huber's loss does.
        weights = 1 / np.maximum(np.abs(z + inner) / 10, 1)
        location += _regression(F, weights * (z + inner) / scale, weights / scale**2)
        squares, inner = ((x - F @ location) / scale) ** 2, inner**2
        log_scale += _regression(F, weights * (squares - inner) / 2, weights * (squares + inner))
    location[:, features.pivots] = log_scale[:, features.pivots] = 0
    return ConditionalLayer(features, location, log_scale)


def _warped(fit: _Fit, pivots: np.ndarray) -> _Fit:
    """Skew makes a whitening noisy, so a second one follows once the skew is gone."""
    warps = _warp(fit.x), _through(_quantiles_by_gradients(fit.x, fit.g))
    return min((_with_warp(fit, warp, pivots) for warp in warps), key=lambda each: each.misfit)


def _quantiles_by_gradients(z: np.ndarray, g: np.ndarray) -> np.ndarray:
    """Those of each column, from points that need not follow the density.

    If x = z + Σ aₖHₖ(z) for Hermite polynomials Hₖ, then z + g = Σ (k + 1)aₖHₖ(z) to first order.
    """
    H = np.polynomial.hermite_e.hermevander(z.clip(-4, 4).T, 3)
    found = np.linalg.solve(H.mT @ H + np.eye(4), H.mT @ (z + g).clip(-10, 10).T[..., None])
    coefficients = (found[..., 0] / np.arange(1, 5)).clip(-0.2, 0.2)
    return _NODES[:, None] + np.polynomial.hermite_e.hermevander(_NODES, 3) @ coefficients.T


def _with_warp(fit: _Fit, warp: Skew, pivots: np.ndarray) -> _Fit:
    warp.shift[pivots], warp.power[pivots] = 0, 1
    warp.right[pivots] = warp.left[pivots] = 0.5
    warped = fit.then(warp)
    return warped.or_better(_whitened(warped, pivots)) if warped.misfit < fit.misfit else warped


def _with_pivots_fitted(fit: _Fit, pivots: np.ndarray) -> _Fit:
    return fit.then(OnColumns(pivots, _by_likelihood(fit.x[:, pivots])))


def _by_likelihood(x: np.ndarray) -> Transport:
    """A map of a few columns from the points alone, as the pivots' gradients carry all the misfit.

    It is a Gaussian copula, and then each column given the others, where that gains enough.
    """
    warp, size = _warp(x), x.shape[1]
    z = warp.inverse(x)
    root = np.linalg.cholesky(_covariance(z.clip(-5, 5)) + 1e-6 * np.eye(size)).T
    layers: list[Layer] = [warp, Linear(root, np.linalg.inv(root), np.log(root.diagonal()).sum())]
    z = layers[-1].inverse(z)
    for column in range(size) if size > 1 else ():
        features = Features.of(np.delete(np.arange(size), column), size * (size + 3) // 2 - 1)
        F, y = features(z)[0], z[:, [column]].clip(-5, 5)
        location, log_scale = np.zeros((2, F.shape[1], size))
        for _ in range(3):
            precision = np.exp(-2 * F @ log_scale[:, [column]])
            location[:, [column]] = _regression(F, y * precision, precision)
            squares = (y - F @ location[:, [column]]) ** 2 * precision
            log_scale[:, [column]] += _regression(F, np.minimum(squares, 16) - 1) / 2
        layer = ConditionalLayer(features, location, log_scale)
        gain = (Transport([layer]).log_density(z) - log_standard_normal(z)).sum()
        # Akaike's criterion, for draws with an effective size of a third of their number.
        if gain > 6 * F.shape[1]:
            layers.append(layer)
            z = layer.inverse(z)
    return Transport([*layers, Rescale(np.zeros(size), np.full(size, _PIVOT_WIDTH))])


def _warp(x: np.ndarray) -> Skew:
    return _through(np.sort(x, axis=0)[(special.ndtr(_NODES) * len(x)).astype(int)])


def _through(quantiles: np.ndarray) -> Skew:
    """Least squares through each column's quantiles, with the power chosen from a grid."""
    weights = np.exp(-(_NODES**2) / 6)[:, None]
    rising = np.exp(np.outer(_POWERS, np.arcsinh(_NODES)))
    designs = np.stack([np.ones_like(rising), rising, -1 / rising], axis=-1) * weights
    fits = np.linalg.pinv(designs) @ (quantiles * weights)
    errors = np.square(designs @ fits - quantiles * weights).sum(axis=1)
    best = np.where((fits[:, 1:] > 0).all(axis=1), errors, np.inf).argmin(axis=0)
    shift, right, left = fits[best, :, np.arange(len(best))].T
    least = 0.01 * (np.abs(right) + np.abs(left)) + 1e-12
    return Skew(shift.copy(), np.maximum(right, least), np.maximum(left, least), _POWERS[best])
