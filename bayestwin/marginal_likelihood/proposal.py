"""A density q fitted to draws, with one bent Student-t for each separate mode."""

from __future__ import annotations

from dataclasses import dataclass
from math import lgamma, log, pi

import numpy as np
from scipy import special

from bayestwin.maps.flow import Bend, Layer, Widen, fit_layers

# Each mode needs enough draws to fit its own map, and each bin of a histogram enough to show a gap.
_MOST_MODES, _BINS = 12, 40
# A valley is this many times thinner than the peaks on both sides. Noise alone reaches about 3.
_VALLEY = 5.0
_PULL_WIDTH, _FUNNEL_WIDTH = 1.4, 2.0
_DEGREES = np.geomspace(1e4, 1, 60)
_LOG_RADIUS_VARIANCES = special.polygamma(1, _DEGREES / 2)


@dataclass(frozen=True)
class _Mode:
    """u = layers⁻¹(scale·z), with z a standard multivariate t of `df` degrees of freedom."""

    layers: list[Layer]
    scale: float
    df: float
    log_constant: float

    @classmethod
    def fit(
        cls, U: np.ndarray, weight: float, pull: np.ndarray | None, widen_funnels: bool
    ) -> _Mode:
        layers, z = fit_layers(U)
        d = U.shape[1]
        # For a t, log |z|² is a difference of two log χ² variables, whose moments give df.
        log_radii = np.log(np.clip(_squares(z), 1e-12, 1e12))
        excess = log_radii.var() - special.zeta(2, d / 2)
        df = float(np.clip(np.interp(excess, _LOG_RADIUS_VARIANCES, _DEGREES), 3, 20 + 3 * d))
        if d <= 2:
            # Here the centre swamps that variance, and the layers have dealt with the tails.
            df, scale = 20.0, 1.0
        else:
            expected = log(df) + special.digamma(d / 2) - special.digamma(df / 2)
            scale = float(np.exp((log_radii.mean() - expected) / 2))
        if widen_funnels:
            layers = [part for layer in layers for part in _widened(layer, d)]
        if pull is not None:
            axis = (pull.argsort().argsort() - (len(U) - 1) / 2) @ np.clip(z, -4, 4)
            layers.append(Widen(axis / (np.linalg.norm(axis) + 1e-300), _PULL_WIDTH))
        constant = lgamma((df + d) / 2) - lgamma(df / 2) - d * log(scale * (df * pi) ** 0.5)
        return cls(layers, scale, df, constant + log(weight))

    def forward(self, U: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """z, and the log of this mode's part of q."""
        total: np.ndarray | float = 0.0
        for layer in self.layers:
            U, log_det = layer.forward(U)
            total = total + log_det
        z = U / self.scale
        return z, np.fmax(self._log_base(z) + total, -1e300)

    def inverse(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        U, total = z * self.scale, self._log_base(z)
        for layer in reversed(self.layers):
            U, log_det = layer.inverse(U)
            total += log_det
        return U, total

    def _log_base(self, z: np.ndarray) -> np.ndarray:
        return self.log_constant - (self.df + z.shape[1]) / 2 * np.log1p(_squares(z) / self.df)


@dataclass
class Located:
    """Points u as the proposal sees them: each in one `mode`, at z, with log q(u)."""

    U: np.ndarray
    mode: np.ndarray
    z: np.ndarray
    log_q: np.ndarray

    def take(self, other: Located, rows: np.ndarray) -> None:
        for name, values in vars(self).items():
            np.copyto(
                values, getattr(other, name), where=rows[:, None] if values.ndim > 1 else rows
            )


class FlowMixture:
    """q(u) = Σₖ wₖ qₖ(u), and moves that are reversible with respect to it.

    q is made wider in the direction in which `pull`, a value for each draw, rises. Tempering drags
    particles up the likelihood, and a q that only copied them would let them fall behind. For
    the same reason `widen_funnels` extends q further along each funnel than the draws go.
    """

    def __init__(
        self, U: np.ndarray, pull: np.ndarray | None = None, *, widen_funnels: bool = False
    ) -> None:
        groups = _separate(U)
        self.size: int = U.shape[1]
        self._weights = np.array([len(group) / len(U) for group in groups])
        self._modes = [
            _Mode.fit(
                U[rows], len(rows) / len(U), None if pull is None else pull[rows], widen_funnels
            )
            for rows in groups
        ]
        self._dfs = np.array([mode.df for mode in self._modes])

    @property
    def modes(self) -> int:
        return len(self._modes)

    def log_density(self, U: np.ndarray) -> np.ndarray:
        return np.logaddexp.reduce([mode.forward(U)[1] for mode in self._modes])

    def locate(self, U: np.ndarray, rng: np.random.Generator) -> Located:
        """Each point's mode is drawn by its share of q there, which keeps the moves reversible."""
        z, parts = zip(*(mode.forward(U) for mode in self._modes), strict=True)
        if self.modes == 1:
            return Located(U, np.zeros(len(U), int), z[0], parts[0])
        log_q = np.logaddexp.reduce(parts)
        mode = (parts - log_q + rng.gumbel(size=(self.modes, len(U)))).argmax(axis=0)
        return Located(U, mode, np.array(z)[mode, np.arange(len(U))], log_q)

    def draw(self, n: int, rng: np.random.Generator) -> Located:
        start = Located(np.empty(0), np.zeros(n, int), np.zeros((n, self.size)), np.empty(0))
        return self.move(start, np.ones(n), rng)

    def move(self, start: Located, step: np.ndarray, rng: np.random.Generator) -> Located:
        """Crank–Nicolson: z′ = √(1 − ρ²)·z + ρ·√W·ξ, with W the t's latent variance given z.

        A `step` ρ of 1 is an independent draw from q, in any mode.
        """
        local, mode = step < 1, start.mode
        if self.modes > 1:
            mode = np.where(local, mode, rng.choice(self.modes, len(step), p=self._weights))
        df = self._dfs[mode]
        spread = df + np.where(local, _squares(start.z), 0)
        variance = spread / rng.chisquare(df + local * self.size)
        z = rng.standard_normal(start.z.shape)
        z *= (step * np.sqrt(variance))[:, None]
        if local.any():
            z += np.sqrt(1 - step**2)[:, None] * start.z
        if self.modes == 1:
            U, log_q = self._modes[0].inverse(z)
            return Located(U, mode, z, log_q)
        U = np.empty_like(z)
        for k, each in enumerate(self._modes):
            U[mode == k] = each.inverse(z[mode == k])[0]
        return Located(U, mode, z, self.log_density(U))


def count_modes(U: np.ndarray) -> int:
    return len(_separate(np.unique(U, axis=0)))


def _widened(layer: Layer, size: int) -> list[Layer]:
    if not isinstance(layer, Bend):
        return [layer]
    return [layer, Widen(np.eye(size)[layer.pivot], _FUNNEL_WIDTH)]


def _squares(z: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", z, z)


def _separate(U: np.ndarray) -> list[np.ndarray]:
    """The rows of each mode: cut wherever some column has a deep valley between two peaks."""
    waiting = [np.arange(len(U))]
    whole: list[np.ndarray] = []
    while waiting:
        group = waiting.pop(0)
        below = _cut(U[group]) if len(waiting) + len(whole) + 1 < _MOST_MODES else None
        if below is None:
            whole.append(group)
        else:
            waiting += [group[below], group[~below]]
    return whole


def _cut(U: np.ndarray) -> np.ndarray | None:
    # Copies left by resampling would look like peaks.
    distinct = U[np.r_[True, U[1:, 0] != U[:-1, 0]]]
    step = max(len(distinct) // _BINS, 16)
    if len(distinct) < 5 * step:
        return None
    ordered = np.sort(distinct, axis=0)
    edges = ordered[np.linspace(0, len(ordered) - 1, len(ordered) // step + 1).astype(int)]
    widths = np.diff(edges, axis=0)
    left, right = np.minimum.accumulate(widths), np.minimum.accumulate(widths[::-1])[::-1]
    depth = widths / (np.maximum(left, right) + 1e-300)
    valley, column = np.unravel_index(depth.argmax(), depth.shape)
    if not depth[valley, column] > _VALLEY:
        return None
    values = ordered[:, column]
    values = values[(values >= edges[valley, column]) & (values <= edges[valley + 1, column])]
    below = U[:, column] <= values[np.diff(values).argmax()]
    return below if min(below.sum(), (~below).sum()) > 3 * U.shape[1] + 10 else None
