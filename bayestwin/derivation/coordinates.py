"""The coordinates φ of the outer integral, and their map to the model's own columns.

They are the model's own, except in the Cholesky factor of a covariance. There an entry below the
diagonal shrinks with its row's sd, which makes a funnel wherever that sd may be near zero. So a row
is held as its log sd and the atanh of its partial correlations.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bayestwin.derivation.remainder import Remainder
from bayestwin.maps.warp import Warp


@dataclass(frozen=True, eq=False)
class Coordinates:
    """Each of `rows` is a part of φ that ends in a diagonal entry. The `warp` comes first."""

    rows: tuple[np.ndarray, ...]
    warp: Warp

    @classmethod
    def of(cls, remainder: Remainder) -> Coordinates:
        own, rows = remainder.columns, remainder.structure().triangular_rows
        return cls(tuple(own.searchsorted(r) for r in rows if r[0] in own), Warp.none(len(own)))

    def __call__(self, phi: np.ndarray) -> np.ndarray:
        phi = self.warp(phi)
        u = phi.copy()
        for row in self.rows:
            log_lengths = _log_lengths(phi[:, row])
            u[:, row] = np.c_[
                np.exp(log_lengths[:, :-1]) * np.tanh(phi[:, row][:, :-1]), log_lengths[:, -1]
            ]
        return u

    def log_jacobian(self, phi: np.ndarray) -> np.ndarray:
        parts = (_log_lengths(self.warp(phi)[:, row])[:, :-1].sum(axis=1) for row in self.rows)
        return sum(parts, np.log(self.warp.slopes(phi)).sum(axis=1))

    def inverse(self, U: np.ndarray) -> np.ndarray:
        phi = U.copy()
        for row in self.rows:
            entries = np.c_[phi[:, row][:, :-1], np.exp(phi[:, row][:, -1])]
            lengths = np.hypot.accumulate(entries[:, ::-1], axis=1)[:, ::-1]
            phi[:, row] = np.c_[np.arcsinh(entries[:, :-1] / lengths[:, 1:]), np.log(lengths[:, 0])]
        return self.warp.inverse(phi)


def _log_lengths(row: np.ndarray) -> np.ndarray:
    """For each entry of a row of the factor, the log length of the row from that entry on."""
    log_cosh = np.logaddexp(row[:, :-1], -row[:, :-1]) - np.log(2)
    return np.c_[row[:, -1], -log_cosh].cumsum(axis=1)
