"""The precision of draws that are independent, as an approximation's are.

Their order says nothing, so no autocorrelation is estimated. Importance resampling, as in
Pathfinder, repeats some of them, and the copies of one draw count as one cluster.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from bayestwin.results.records import Check
from bayestwin.validation.checks.stages import MIN_ESS
from bayestwin.validation.checks.statistics import SeriesPrecision, degrees_of_freedom

# Draws that agree in so many parameters are taken to be copies.
_COMPARED = 32


@dataclass(frozen=True, eq=False)
class IndependentDraws:
    """`clusters` has a number for each draw, which it shares with its copies."""

    clusters: np.ndarray

    @classmethod
    def of(cls, draws: np.ndarray) -> Self:
        rows = draws[..., :_COMPARED].reshape(draws.shape[0] * draws.shape[1], -1)
        return cls(np.unique(rows, axis=0, return_inverse=True)[1].ravel())

    @cached_property
    def effective_size(self) -> float:
        """Kish's n² / Σc² for c copies of each draw, which is n without copies."""
        return float(self.clusters.size**2 / np.square(np.bincount(self.clusters)).sum())

    def precision(self, series: np.ndarray) -> SeriesPrecision:
        """Where the most repeated draws lie far out, a mean is less precise than Kish's size."""
        size, batch = self.clusters.size, series.shape[:-2]
        if self.effective_size == size:
            return SeriesPrecision(
                np.full(batch, float(size)), np.full(batch, max(size - 1.0, 1.0))
            )
        centred = series.reshape(-1, size) - series.mean(axis=(-2, -1)).reshape(-1, 1)
        clustered = [np.square(np.bincount(self.clusters, each)).sum() for each in centred]
        with np.errstate(all="ignore"):
            own = size * np.square(centred).sum(axis=1) / clustered
        ess = np.fmin(own, self.effective_size).reshape(batch)
        return SeriesPrecision(ess, degrees_of_freedom(ess))

    def diagnostics(self, engine: str, seconds: float | None) -> Check:
        total, ess = self.clusters.size, self.effective_size
        message = f"{total:,} independent draws, to which R-hat does not apply"
        if ess < total:
            message += f"; copies leave an ESS of {ess:,.0f}"
        return Check(
            kind="diagnostics",
            engine=engine,
            verdict="pass" if ess >= MIN_ESS else "inconclusive",
            message=message + ("" if ess >= MIN_ESS else f"; a verdict takes {MIN_ESS} at least"),
            ess=ess,
            ess_per_draw=ess / total,
            ess_per_second=ess / seconds if seconds else None,
        )
