"""References that are themselves Monte Carlo estimates: another run's draws, or its summaries."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from bayestwin.integration.tables import Tabulated
from bayestwin.validation.checks.diagnostics import check_diagnostics
from bayestwin.validation.references.distribution import GivenDistribution
from bayestwin.validation.settings import Settings

# A parameter with no more values than this among the draws is taken to be discrete.
_MOST_LEVELS = 100


@dataclass(frozen=True, eq=False, kw_only=True)
class Draws:
    """`matrix` is (chain, draw, parameter), where a chain is an SMC run if they are `particles`.

    A linear relation that holds to `resolution` sds is exact but for rounding. `runs` holds the
    log evidence of each run, and `name` is what messages call the draws.
    """

    parameters: tuple[str, ...]
    matrix: np.ndarray = field(repr=False)
    particles: bool = False
    name: str = "the stored draws"
    diverging: np.ndarray | None = field(default=None, repr=False)
    mixed: bool = True
    has_all_modes: bool = True
    resolution: float = 1e-7
    runs: np.ndarray = field(default_factory=lambda: np.empty(0), repr=False)

    def only(self, parameters: Sequence[str]) -> Self:
        position = {name: at for at, name in enumerate(self.parameters)}
        matrix = self.matrix[..., [position[name] for name in parameters]]
        return replace(self, parameters=tuple(parameters), matrix=matrix)

    @cached_property
    def warning(self) -> str | None:
        """Why the draws may be wrong by more than their error."""
        if self.particles:
            problem = None if self.mixed else "the particles did not mix"
            problem = problem if self.has_all_modes else "the particles may have missed a mode"
        else:
            check = check_diagnostics(
                self.matrix,
                self.parameters,
                engine="",
                tolerance=Settings.tolerance,
                diverging=self.diverging,
            )
            problem = None if check.verdict == "pass" else check.message
        return problem and f"the reference, {self.name}, is unreliable: {problem}"

    @cached_property
    def distributions(self) -> dict[str, GivenDistribution]:
        columns = self.matrix.reshape(-1, len(self.parameters)).T
        found = (GivenDistribution.of(_distribution(x)) for x in columns)
        return dict(zip(self.parameters, found, strict=True))


@dataclass(frozen=True)
class Summary:
    """One parameter's mean and sd. `_rounding` bounds what the printed digits have lost.

    The sd's Monte Carlo error is given as `sd_se`, or follows from `mean_squared_se`.
    """

    mean: float
    mean_se: float
    mean_rounding: float
    sd: float
    sd_rounding: float
    sd_se: float | None = None
    mean_squared_se: float | None = None


@dataclass(frozen=True, eq=False)
class _Levels:
    """The distribution of a few values. One that was never seen is rare, but not impossible."""

    values: np.ndarray
    counts: np.ndarray

    def cdf(self, x: np.ndarray) -> np.ndarray:
        below = np.r_[0, self.counts.cumsum()][self.values.searchsorted(x, "right")]
        return (below + 0.5) / (self.counts.sum() + 1)

    def pmf(self, x: np.ndarray) -> np.ndarray:
        return self.cdf(x) - self.cdf(np.nextafter(x, -np.inf))

    def ppf(self, q: np.ndarray) -> np.ndarray:
        return self.values[self.cdf(self.values).searchsorted(q).clip(max=len(self.values) - 1)]

    def mean(self) -> float:
        return float(np.average(self.values, weights=self.counts))

    def std(self) -> float:
        return float(np.average((self.values - self.mean()) ** 2, weights=self.counts) ** 0.5)


def _distribution(x: np.ndarray) -> Any:
    values, counts = np.unique(x, return_counts=True)
    if len(values) <= _MOST_LEVELS or (values == values.round()).all():
        return _Levels(values, counts)
    return Tabulated.of_points(x, np.full(len(x), 1 / len(x)), cells=256, slopes=32)
