"""Values that have no distribution to test: constants, and functions of a draw's own parameters."""

from collections.abc import Collection, Mapping

import numpy as np
import xarray as xr

from bayestwin.density.fits import values_of
from bayestwin.density.interface import Density
from bayestwin.errors import InputError
from bayestwin.reference import Reference
from bayestwin.validation.checks.coverage import place
from bayestwin.validation.references.columns import columns_of

# Wide enough for draws that were written with four digits.
_RELATIVE = 1e-3
# A Deterministic may have a rare value that the reference's points never met, or a step that
# rounded draws cross. So it is at fault only if this share of the draws is off.
_MOST_OFF, _SDS = 0.02, 0.1
_RECOMPUTED, _MOST_NUMBERS = 400, 2**22


def wrong_value(
    draws: xr.Dataset, reference: Reference, mapping: Mapping[str, str], left_out: Collection[str]
) -> str | None:
    """A sentence on the first value that right draws cannot hold."""
    found = _wrong_constant(draws, reference, mapping) if reference.constants else None
    if reference.density and not found:
        return _wrong_deterministic(draws, reference.density, mapping, left_out)
    return found


def _wrong_constant(
    draws: xr.Dataset, reference: Reference, mapping: Mapping[str, str]
) -> str | None:
    matrix = columns_of(draws, list(reference.constants), reference.entries, mapping)
    for (name, right), x in zip(
        reference.constants.items(), np.moveaxis(matrix, -1, 0), strict=True
    ):
        # A change point may be a year, so a whole number must not be off by one.
        off = ~np.isclose(x, right, rtol=0, atol=min(_RELATIVE * max(abs(right), 1e-3), 0.5))
        may_be_rare = reference.effective_size or name.partition("[")[0] in reference.deterministics
        if off.mean() > _MOST_OFF * bool(may_be_rare):
            return f"{place(name, x, int(off.argmax()))}, where the posterior has only {right:.10g}"
    return None


def _wrong_deterministic(
    draws: xr.Dataset, density: Density, mapping: Mapping[str, str], left_out: Collection[str]
) -> str | None:
    """Those that the draws hold are computed again, at draws spread over each chain."""
    judged = (each for each in density.derived if each.name not in left_out)
    if not (held := [each for each in judged if each.name in draws.data_vars]):
        return None
    rows = min(_RECOMPUTED, _MOST_NUMBERS // sum(each.size for each in density.derived) + 1)
    step = max(draws.sizes["chain"] * draws.sizes["draw"] // rows, 1)
    draws = draws.isel(draw=slice(None, None, step))
    by_chain = values_of(draws, density.parameters, mapping)
    values = {name: np.concatenate(x) for name, x in by_chain.items()}
    with np.errstate(all="ignore"):
        U = density.unconstrain(values)
        usable = np.isfinite(U).all(axis=1)
        computed = density.constrain(U[usable]) if usable.any() else {}
    for each in (each for each in held if each.name in computed and each.size):
        try:
            given = values_of(draws, [each])[each.name].reshape(-1, each.size)[usable]
        except InputError as error:
            raise InputError(f"{error}; a Deterministic may also be left out") from error
        right = computed[each.name].reshape(given.shape).astype(float)
        with np.errstate(all="ignore"):
            spread = np.nan_to_num(np.subtract(*np.quantile(right, [0.84, 0.16], axis=0)) / 2)
            off = ~np.isclose(given, right, _RELATIVE, _SDS * spread + 1e-9, equal_nan=True)
        if (shares := off.mean(axis=0)).max() > _MOST_OFF:
            row = off[:, (column := shares.argmax())].argmax()
            chain, draw = divmod(np.flatnonzero(usable)[row], draws.sizes["draw"])
            return (
                f"{each.elements[column]} is {given[row, column]:.6g} in chain {chain}, draw "
                f"{draw * step} (counting from 0), where the model gives {right[row, column]:.6g} "
                f"for that draw's parameters; {shares.max():.0%} of the draws tried are off"
            )
    return None
