"""Means, standard deviations and central intervals as labelled tables."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ._marginals import Distribution

if TYPE_CHECKING:
    import xarray as xr


def statistics(distribution: Distribution, prob: float) -> dict[str, Any]:
    if not 0 < prob < 1:
        raise ValueError(f"prob must lie between 0 and 1, not {prob}")
    return {
        "mean": distribution.mean(),
        "sd": distribution.std(),
        "lower": distribution.ppf((1 - prob) / 2),
        "upper": distribution.ppf((1 + prob) / 2),
    }


def summarise(distributions: Mapping[str, Distribution], prob: float, dim: str) -> xr.Dataset:
    import xarray as xr

    rows = [statistics(distribution, prob) for distribution in distributions.values()]
    columns = {name: (dim, [row[name] for row in rows]) for name in rows[0]}
    return xr.Dataset(columns, coords={dim: list(distributions)}, attrs={"prob": prob})
