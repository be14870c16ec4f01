"""The gap between two log densities at the same parameter values, and how far it can be trusted."""

from __future__ import annotations

from dataclasses import astuple, dataclass

import numpy as np

from bayestwin.density.differences import VolumeChange
from bayestwin.density.interface import Density, Values
from bayestwin.validation.same.pairing import Pairing

# A cubic fits a smooth function at these close points, so what it leaves is rounding. Even spacing
# would often round all points alike.
_NUDGES = 1e-4 * np.array([0, -2.9, -2.03, -0.77, 0.61, 1.37, 2.51, 3.3])
_CUBICS = np.linalg.qr(np.vander(_NUDGES * 1e4, 4))[0]
_RESIDUALS = np.eye(len(_NUDGES)) - _CUBICS @ _CUBICS.T
# Libraries' special functions agree to about eight digits in each term.
_LEAST_GAP, _PER_TERM = 1e-5, 1e-8
_SINGLE = float(np.finfo(np.float32).eps)
# Data in 32 bits are allowed for up to this many sds from 0.
_SINGLE_OFFSET = 100
_ROUND_TRIP, _TINY = 1e-6, 1e-290


@dataclass(frozen=True)
class Gaps:
    """One entry for each point.

    `gap` is the source's log density less the target's. It is infinite where only one is 0, and
    nan where the point tells nothing. `depth` is how far the higher of the two lies below its
    value at the anchor. `outside` marks the points that the target's bounds exclude.
    """

    gap: np.ndarray
    depth: np.ndarray
    tolerance: np.ndarray
    outside: np.ndarray
    density_is_rounded: np.ndarray
    map_is_rounded: np.ndarray

    def differ_from(self, gap: float | np.ndarray, tolerance: float | np.ndarray) -> np.ndarray:
        return np.abs(self.gap - gap) > np.nan_to_num(self.tolerance + tolerance, posinf=1e300)


class DensityPair:
    """Both densities as functions of the source's points, with the change of variables.

    The `anchor` is a point of the source's `bulk` at which both are positive, if there is one.
    """

    def __init__(self, pairing: Pairing, bulk: np.ndarray) -> None:
        self.pairing, self._source, self._target = pairing, pairing.source, pairing.target
        both = (self._source, self._target)
        self.observations = max(sum(x.size for x in (d.observed() or {}).values()) for d in both)
        self.is_single = any(density.single_precision for density in both)
        spread = np.subtract(*np.quantile(bulk, [0.84, 0.16], axis=0)) / 2
        self.scale = np.where(spread > 0, spread, 1.0)

        logs, _ = self._log_densities(bulk)
        shared = np.flatnonzero(np.isfinite(logs).all(axis=0))
        self.overlaps = bool(len(shared))
        # The median point, as the highest may lie in the neck of a funnel.
        ranked = shared[np.argsort(logs[0, shared])] if self.overlaps else np.zeros(1, int)
        middle = ranked[len(ranked) // 2 :][:2]
        self.anchor, self.heights = bulk[middle[0]], logs[:, middle[0], None]
        self._volume = VolumeChange(self._smooth_map, bulk[middle], self.scale)
        self._least_noise = np.zeros(3)
        if self.overlaps:
            self._least_noise = 30 * np.median(self._noise(bulk[shared[:16]]), axis=1)

    def __call__(self, U: np.ndarray) -> Gaps:
        try:
            return self._gaps(U)
        except IndexError:
            # A discrete parameter that is beyond its range may be used as an index.
            if len(U) == 1:
                return Gaps(*np.full((3, 1), np.nan), *np.zeros((3, 1), bool))
            rows = (astuple(self(u[None])) for u in U)
            return Gaps(*map(np.concatenate, zip(*rows, strict=True)))

    def constant_tolerance(self) -> float:
        """Constants in 32 bits, such as log 40!, are rounded alike in every term."""
        terms = np.abs(self.heights).sum() + self.observations + self._source.size
        return float(terms * (_SINGLE_OFFSET * _SINGLE if self.is_single else _PER_TERM))

    def _gaps(self, U: np.ndarray) -> Gaps:
        logs, V = self._log_densities(U)
        values = self.pairing.values(U)
        usable = comes_back(self._source, U) & self._is_representable(values)
        outside = usable & ~_are_close(values, self._target.constrain(V))
        logs[1, outside] = -np.inf
        usable &= outside | np.isfinite(V).all(axis=1)

        gap, error = np.where(usable, logs[0] - logs[1], np.nan), np.zeros(len(U))
        if (finite := np.isfinite(gap)).any():
            volume, error[finite] = self._volume(U[finite])
            gap[finite] -= np.where(np.isfinite(error[finite]), volume, np.nan)
        depth = np.abs(self.heights - logs).min(axis=0)
        floor = self._floor(np.nan_to_num(depth, posinf=0))
        of_gap, of_each, of_map = self._noise(U)
        least = self._least_noise
        return Gaps(
            gap=gap,
            depth=depth,
            tolerance=floor + least[0] + 10 * of_gap + 3 * np.nan_to_num(error),
            outside=outside,
            # Two programs may round alike, until one of them clips a probability that has become 1.
            density_is_rounded=(of_gap > floor / 100 + least[0]) | (of_each > 3 * floor + least[1]),
            map_is_rounded=of_map > _ROUND_TRIP / 10 + least[2],
        )

    def _floor(self, depth: np.ndarray) -> np.ndarray:
        floor = _LEAST_GAP + _PER_TERM * (depth + self.observations)
        return floor + self.is_single * _SINGLE * (2 * depth + _SINGLE_OFFSET * np.sqrt(1 + depth))

    def _log_densities(self, U: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        V = self.pairing(U)
        finite = np.isfinite(V).all(axis=1)
        of_target = self._target.log_density_as_written(np.where(finite[:, None], V, 0))
        of_source = self._source.log_density_as_written(U)
        return np.array([of_source, np.where(finite, of_target, -np.inf)]), V

    def _noise(self, U: np.ndarray) -> np.ndarray:
        """The rounding in the gap, in the noisier log density, and in the target's points."""
        way = (U - self.anchor + self.scale) * ~self._source.discrete_columns
        close = U + np.multiply.outer(_NUDGES, way)
        logs, V = self._log_densities(close.reshape(-1, U.shape[1]))
        logs = np.array([logs[0] - logs[1], *logs]).reshape(3, *close.shape[:2])
        of_gap, *of_each = np.abs(_RESIDUALS @ (logs - logs[:, :1])).max(axis=1)
        V = V.reshape(close.shape)
        of_map = np.abs(np.tensordot(_RESIDUALS, V / (1 + np.abs(V[0])), 1)).max(axis=(0, 2))
        return np.nan_to_num([of_gap, np.fmax(*of_each), of_map], posinf=0)

    def _smooth_map(self, U: np.ndarray) -> np.ndarray:
        """The pairing, with each discrete column passed through so that it changes no volume."""
        whole = self._source.discrete_columns
        V = self.pairing(np.where(whole, np.round(U), U))
        V[:, self._target.discrete_columns] = U[:, whole]
        return V

    def _is_representable(self, values: Values) -> np.ndarray:
        """False where a value has overflowed or underflowed, and so says nothing of bounds."""
        at_anchor = self.pairing.values(self.anchor[None])
        lost = [
            (np.abs(values[p.name]) > 1 / _TINY)
            | ((np.abs(values[p.name]) < _TINY) & (at_anchor[p.name] != 0) & (not p.discrete))
            for p in self.pairing.found
        ]
        return ~np.hstack([each.reshape(len(each), -1) for each in lost]).any(axis=1)


def comes_back(density: Density, U: np.ndarray) -> np.ndarray:
    """False where a point is so far out that its values have been rounded onto a bound."""
    back = density.unconstrain(density.constrain(U))
    return (np.abs(back - U) <= _ROUND_TRIP * (1 + np.abs(U))).all(axis=1)


def _are_close(values: Values, back: Values) -> np.ndarray:
    close = []
    for name, x in values.items():
        x, y = x.reshape(len(x), -1), back[name].reshape(len(x), -1)
        close.append((np.abs(x - y) <= _ROUND_TRIP * (1 + np.abs(x).max(1, keepdims=True))).all(1))
    return np.all(close, axis=0)
