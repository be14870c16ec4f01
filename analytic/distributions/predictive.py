"""The distribution of new observations, one at a time."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from .._input import Array
from .marginals import Marginal, Normal, StudentT
from .mixtures import Mixture, SplineMixture, Stack
from .summary import as_html, statistics

if TYPE_CHECKING:
    import xarray as xr

# Predictions are made in blocks, which bounds the memory.
_BLOCK = 1024


class Predictive(ABC):
    """p(yᵢ | D) for new rows i, where yᵢ = fᵢ + noise and fᵢ is the fitted curve.

    Examples
    --------
    The weight is N(1, 1/2) and the noise N(0, 1), so a new y is N(1, 3/2).

    >>> from bayestwin import analytic
    >>> exact = analytic.RBFRegression(alpha=1, sigma=1).fit([[1]], [2])
    >>> new = exact.predictive([[1]]).marginals["y[0]"]
    >>> print(f"{new.mean():.3f} {new.std() ** 2:.3f}")
    1.000 1.500
    """

    @abstractmethod
    def __len__(self) -> int: ...

    @cached_property
    def marginals(self) -> dict[str, Marginal]:
        """The distribution of each new observation: `y[0]`, `y[1]`, ..."""
        return {f"y[{row}]": self._observed(row) for row in range(len(self))}

    def summary(self, prob: float = 0.95) -> xr.Dataset:
        """Mean, sd and central interval by `row`, with sd² = parameter_sd² + noise_sd².

        `curve_lower` and `curve_upper` bound fᵢ: they are the band without the noise.
        """
        import xarray as xr

        return xr.Dataset(
            {name: ("row", column) for name, column in self.columns(prob).items()},
            coords={"row": np.arange(len(self))},
            attrs={"prob": prob},
        )

    def columns(self, prob: float = 0.95) -> dict[str, Array]:
        """The summary as plain arrays."""
        starts = range(0, len(self), _BLOCK)
        blocks = [self._columns(slice(start, start + _BLOCK), prob) for start in starts]
        return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}

    def _columns(self, rows: slice, prob: float) -> dict[str, Array]:
        observed, curve = (statistics(of(rows), prob) for of in (self._observed, self._curve))
        return observed | {
            "parameter_sd": curve["sd"],
            "noise_sd": np.full_like(observed["mean"], self._noise_sd),
            "curve_lower": curve["lower"],
            "curve_upper": curve["upper"],
        }

    def _repr_html_(self) -> str:
        return as_html("New observations", self.summary())

    @property
    @abstractmethod
    def _noise_sd(self) -> float: ...

    @abstractmethod
    def _observed(self, rows: int | slice) -> Marginal: ...

    @abstractmethod
    def _curve(self, rows: int | slice) -> Marginal: ...


@dataclass(frozen=True, eq=False)
class ConjugatePredictive(Predictive):
    """The noise, moved to `_centre[i]` and widened by √(1 + `_spread[i]`²).

    `_spread` is the uncertainty of the fitted value, in units of the noise.
    """

    _noise: Normal | StudentT
    _centre: Array
    _spread: Array

    def __len__(self) -> int:
        return len(self._centre)

    @property
    def _noise_sd(self) -> Any:
        return self._noise.std()

    def _observed(self, rows: int | slice) -> Marginal:
        return self._moved(rows, np.hypot(1, self._spread[rows]))

    def _curve(self, rows: int | slice) -> Marginal:
        return self._moved(rows, self._spread[rows])

    def _moved(self, rows: int | slice, widening: Any) -> Marginal:
        return replace(self._noise, loc=self._centre[rows], scale=self._noise.scale * widening)


@dataclass(frozen=True, eq=False)
class IntegratedPredictive(Predictive):
    """A conjugate predictive at each node of a quadrature, with the nodes on its last axis."""

    _at_nodes: ConjugatePredictive
    _weights: Array

    def __len__(self) -> int:
        return len(self._at_nodes)

    @cached_property
    def marginals(self) -> dict[str, Marginal]:
        rows = (self._observed(row) for row in range(len(self)))
        return {f"y[{row}]": SplineMixture(mixture, mixture) for row, mixture in enumerate(rows)}

    @property
    def _noise_sd(self) -> float:
        return float(np.sqrt(self._at_nodes._noise_sd**2 @ self._weights))

    def _observed(self, rows: int | slice) -> Mixture:
        return Mixture(self._at_nodes._observed(rows), self._weights)

    def _curve(self, rows: int | slice) -> Marginal:
        return Mixture(self._at_nodes._curve(rows), self._weights)


@dataclass(frozen=True, eq=False)
class AveragedPredictive(Predictive):
    """Several models' predictives. Their disagreement counts as parameter uncertainty."""

    _parts: tuple[Predictive, ...]
    _weights: Array

    def __len__(self) -> int:
        return len(self._parts[0])

    @property
    def _noise_sd(self) -> float:
        return float(np.sqrt(np.square([part._noise_sd for part in self._parts]) @ self._weights))

    def _observed(self, rows: int | slice) -> Marginal:
        return Mixture(Stack([part._observed(rows) for part in self._parts]), self._weights)

    def _curve(self, rows: int | slice) -> Marginal:
        return Mixture(Stack([part._curve(rows) for part in self._parts]), self._weights)
