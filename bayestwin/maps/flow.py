"""An invertible map, fitted to draws, under which they look like a spherical Student-t.

Its layers are `Whiten` for correlation, `Bend` for funnels and bananas, `Stretch` for skew and long
tails, and `Widen` to extend it along one axis. A poor fit makes the estimates that use it noisier.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special

# A layer's image of the rows, and log |∂z/∂x| at each, whichever way it was applied.
Mapped = tuple[np.ndarray, np.ndarray | float]

# Each bend adds a matrix product to every evaluation.
_MOST_BENDS = 3
# Rows further out than this many robust sds count for less in a fit.
_FAR = 5.0
_INNER, _OUTER = 1.0, 2.2
_POWERS = np.linspace(0.7, 6, 54)
_QUANTILE_RATIOS = ((1 + _OUTER) ** _POWERS - 1) / ((1 + _INNER) ** _POWERS - 1)


@dataclass(frozen=True)
class Whiten:
    """z = (x − mean)·to_white, where column j depends only on those before it in some order."""

    mean: np.ndarray
    to_white: np.ndarray
    from_white: np.ndarray
    log_det: float

    @classmethod
    def of(cls, mean: np.ndarray, sd: np.ndarray, correlation: np.ndarray, first: int) -> Whiten:
        order = np.array([first, *range(first), *range(first + 1, len(mean))])
        root = np.empty_like(correlation)
        root[order[:, None], order] = np.linalg.cholesky(correlation[order[:, None], order]).T
        log_det = -float(np.log(root.diagonal() * sd).sum())
        return cls(mean, np.linalg.inv(root) / sd[:, None], root * sd, log_det)

    def forward(self, x: np.ndarray) -> Mapped:
        return (x - self.mean) @ self.to_white, self.log_det

    def inverse(self, z: np.ndarray) -> Mapped:
        return z @ self.from_white + self.mean, self.log_det


@dataclass(frozen=True)
class Bend:
    """z = (x − a(h))/exp(b(h)), with a and b quadratic in the pivot h, a column left as it is."""

    pivot: int
    location: np.ndarray
    log_scale: np.ndarray

    @classmethod
    def fit(cls, x: np.ndarray, pivot: int) -> Bend:
        F = _features(x[:, pivot])
        project = np.linalg.solve(F.T @ F + 1e-6 * np.eye(3), F.T)
        pairs = (F[:, :, None] * F[:, None, :]).reshape(len(F), 9)
        location = project @ np.clip(x, -_FAR, _FAR)
        # For a normal residual r, E log|r| = log sd − 0.635.
        log_scale = project @ np.log(np.abs(x - F @ location) + 1e-12)
        log_scale[0] += 0.635
        for _ in range(2):
            precision = np.exp(-2 * np.clip(F @ log_scale, -12, 12))
            weight = precision / np.maximum((x - F @ location) ** 2 * precision / _FAR**2, 1)
            gram = (weight.T @ pairs).reshape(-1, 3, 3)
            gram += 1e-10 * gram[:, :1, :1] * np.eye(3)
            location = np.linalg.solve(gram, ((weight * x).T @ F)[..., None])[..., 0].T
            squares = np.minimum((x - F @ location) ** 2 * precision, _FAR**2)
            log_scale += project @ (squares - 1) / 2
        others, effective_size = np.arange(x.shape[1]) != pivot, len(x) / 2
        # Without this the noise of a bend in many columns costs more than the bend gains.
        for row, noise in (
            (log_scale[1], 0.5 / effective_size),
            (log_scale[2], 0.25 / effective_size),
        ):
            row[others] = (common := row[others].mean()) + _shrunk(row[others] - common, noise)
        location[:, pivot] = log_scale[:, pivot] = 0
        return cls(pivot, location, log_scale)

    def forward(self, x: np.ndarray) -> Mapped:
        F = _features(x[:, self.pivot])
        return (x - F @ self.location) * np.exp(F @ -self.log_scale), self._log_det(F)

    def inverse(self, z: np.ndarray) -> Mapped:
        F = _features(z[:, self.pivot])
        return z * np.exp(F @ self.log_scale) + F @ self.location, self._log_det(F)

    def _log_det(self, F: np.ndarray) -> np.ndarray:
        return F @ -self.log_scale.sum(axis=1)


def _shrunk(estimates: np.ndarray, noise: float) -> np.ndarray:
    """James–Stein, for estimates that each have the variance `noise`."""
    return estimates * max(
        1 - noise * max(len(estimates) - 2, 0) / (estimates @ estimates + 1e-300), 0
    )


def _features(h: np.ndarray) -> np.ndarray:
    # Beyond the draws the parabola goes on as its tangent, and then stays level.
    h = np.clip(h, -8, 8)
    near = np.clip(h, -3, 3)
    return np.array([np.ones(len(h)), h, near * (2 * h - near) - 1]).T


@dataclass(frozen=True)
class Stretch:
    """x − median = ±scale·((1 + |z|)^power − 1)/power, with a scale and a power for each side."""

    columns: np.ndarray
    median: np.ndarray
    scales: np.ndarray
    powers: np.ndarray

    @classmethod
    def fit(cls, x: np.ndarray, columns: np.ndarray) -> Stretch:
        levels = special.ndtr([0, -_INNER, _INNER, -_OUTER, _OUTER])
        quantiles = np.sort(x[:, columns], axis=0)[(levels * len(x)).astype(int)]
        inner, outer = (np.abs(quantiles[1:] - quantiles[0]) + 1e-6).reshape(2, 2, -1)
        powers = np.interp(outer / inner, _QUANTILE_RATIOS, _POWERS)
        return cls(columns, quantiles[0], inner * powers / ((1 + _INNER) ** powers - 1), powers)

    def forward(self, x: np.ndarray) -> Mapped:
        offset = x[:, self.columns] - self.median
        scale, power = self._sides(offset)
        log_size = np.log1p(power * np.abs(offset) / scale) / power
        return self._put(x, np.copysign(np.expm1(log_size), offset), log_size, scale, power)

    def inverse(self, z: np.ndarray) -> Mapped:
        scores = z[:, self.columns]
        scale, power = self._sides(scores)
        log_size = np.log1p(np.abs(scores))
        offset = np.copysign(scale * np.expm1(power * log_size) / power, scores)
        return self._put(z, self.median + offset, log_size, scale, power)

    def _sides(self, signed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.where(signed < 0, *self.scales), np.where(signed < 0, *self.powers)

    def _put(
        self,
        rows: np.ndarray,
        values: np.ndarray,
        log_size: np.ndarray,
        scale: np.ndarray,
        power: np.ndarray,
    ) -> Mapped:
        rows = rows.copy()
        rows[:, self.columns] = values
        return rows, np.einsum("ij->i", (1 - power) * log_size - np.log(scale))


@dataclass(frozen=True)
class Widen:
    """x = z + (factor − 1)(z·axis)·axis, for a unit vector `axis`."""

    axis: np.ndarray
    factor: float

    def forward(self, x: np.ndarray) -> Mapped:
        return x + np.outer(x @ self.axis, (1 / self.factor - 1) * self.axis), -np.log(self.factor)

    def inverse(self, z: np.ndarray) -> Mapped:
        return z + np.outer(z @ self.axis, (self.factor - 1) * self.axis), -np.log(self.factor)


Layer = Whiten | Bend | Stretch | Widen


def fit_layers(x: np.ndarray) -> tuple[list[Layer], np.ndarray]:
    """The layers that pay for their noise, and the image of the draws under them."""
    layers: list[Layer] = []
    used: list[int] = []
    # Resampled particles and a chain's draws have an effective size of about half their number.
    n, size = x.shape
    effective_size = n / 2
    while True:
        moments = _moments(x)
        whiten = Whiten.of(*moments, first=0)
        z = whiten.forward(x)[0]
        gains = _bending_gains((x - moments[0]) / moments[1], z)
        gains[used] = 0
        if len(used) == _MOST_BENDS or gains.max() < 0.02 + (size + 3 * size**0.5) / effective_size:
            break
        used.append(int(gains.argmax()))
        whiten = Whiten.of(*moments, first=used[-1])
        z = whiten.forward(x)[0]
        layers += [whiten, Bend.fit(z, used[-1])]
        x = layers[-1].forward(z)[0]
    layers.append(whiten)
    near = np.clip(z, -_FAR, _FAR)
    squares = near * near
    skew = np.einsum("ij,ij->j", squares, near) / n
    kurtosis = np.einsum("ij,ij->j", squares, squares) / n - 3
    misshapen = np.flatnonzero(effective_size * (skew**2 / 6 + kurtosis**2 / 24) > 16)
    if len(misshapen) and n >= 200:
        layers.append(Stretch.fit(z, misshapen))
        z = layers[-1].forward(z)[0]
    return layers, z


def _bending_gains(standardised: np.ndarray, z: np.ndarray) -> np.ndarray:
    """Roughly the log density per draw that a bend would gain, with each column as its pivot."""
    h, z = np.clip(standardised, -3, 3), np.clip(z, -_FAR, _FAR)
    sizes, curves, mean = np.abs(z), h * h, np.full(len(z), 1 / len(z))
    slopes = (h - mean @ h).T @ sizes / (len(z) * (mean @ sizes) + 1e-12)
    bows = (curves - mean @ curves).T @ z / len(z)
    gains = slopes**2 + bows**2 / 4
    return gains.sum(axis=1) - gains.diagonal()


def _moments(x: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Mean, sd and correlation, which neither outliers nor any scale of the columns can upset."""
    n, size = x.shape
    low, median, high = np.sort(x, axis=0)[[n // 6, n // 2, -1 - n // 6]]
    unit = np.maximum((high - low) / 2, 1e-15 * np.abs(median) + 1e-150)
    y = np.clip((x - median) / unit, -1e100, 1e100)
    root_weight = _FAR / np.maximum(np.abs(np.asfortranarray(y)).max(axis=1), _FAR)
    mean = root_weight**2 @ y / (root_weight @ root_weight)
    y = (y - mean) * root_weight[:, None]
    sd = np.sqrt(np.einsum("ij,ij->j", y, y) / n) + 1e-9
    halves = np.array([half.T @ half / len(half) for half in (y[: n // 2], y[n // 2 :])])
    halves /= sd * sd[:, None]
    # Each half's axes with the other's variances along them: sample eigenvalues spread too far.
    axes = np.linalg.eigh(halves)[1]
    variances = np.einsum("hij,hij->hj", axes, halves[::-1] @ axes)
    correlation = ((axes * variances[:, None]) @ axes.transpose(0, 2, 1)).mean(axis=0)
    return median + unit * mean, unit * sd, correlation + 1e-14 * size * np.eye(size)
