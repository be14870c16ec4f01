"""The distribution of new observations, one at a time."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ._input import Array
from ._marginals import Marginal, Normal, StudentT
from ._summary import statistics

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True, eq=False)
class Predictive:
    """p(yᵢ | D): the noise, moved to `_centre[i]` and widened by √(1 + `_spread[i]`²).

    `_spread` is the uncertainty of the fitted value, in units of the noise.
    """

    _noise: Normal | StudentT
    _centre: Array
    _spread: Array

    @cached_property
    def marginals(self) -> dict[str, Marginal]:
        """The distribution of each new observation: `y[0]`, `y[1]`, ..."""
        rows = self._all_rows()
        return {
            f"y[{row}]": replace(rows, loc=loc, scale=scale)
            for row, (loc, scale) in enumerate(zip(rows.loc, rows.scale, strict=True))
        }

    def summary(self, prob: float = 0.95) -> xr.Dataset:
        """Mean, sd and central interval by `row`, with sd² = parameter_sd² + noise_sd²."""
        import xarray as xr

        noise_sd = np.full_like(self._centre, self._noise.std())
        columns = statistics(self._all_rows(), prob)
        columns |= {"parameter_sd": noise_sd * self._spread, "noise_sd": noise_sd}
        return xr.Dataset(
            {name: ("row", column) for name, column in columns.items()},
            coords={"row": np.arange(len(noise_sd))},
            attrs={"prob": prob},
        )

    def _all_rows(self) -> Normal | StudentT:
        scale = self._noise.scale * np.hypot(1, self._spread)
        return replace(self._noise, loc=self._centre.copy(), scale=scale)
