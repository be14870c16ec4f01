"""The draws of the parameters that a reference judges."""

from collections.abc import Mapping, Sequence

import numpy as np
import xarray as xr

from bayestwin.density.matching import to_matrix


def columns_of(
    draws: xr.Dataset,
    parameters: Sequence[str],
    entries: Sequence[str],
    mapping: Mapping[str, str] | None = None,
) -> np.ndarray:
    """As `to_matrix`. Variables match whole, so `entries` names their constant entries too."""
    if not entries or list(entries) == list(parameters):
        return to_matrix(draws, parameters, mapping, in_order=bool(entries))
    position = {name: at for at, name in enumerate(entries)}
    matrix = to_matrix(draws, entries, mapping, in_order=True)
    return matrix[..., [position[name] for name in parameters]]
