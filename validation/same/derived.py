"""The derived quantities that two programs share, compared at the same parameter values."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from bayestwin.errors import InputError
from bayestwin.validation.same.pairing import Pairing

# Relative to a quantity's size and spread, in double and in single precision.
_ROUNDING, _SINGLE_ROUNDING = 1e-6, 1e-3
# In single precision a step, such as mu > 0, falls on the other side at a rare point.
_RARE = 0.01
# The numbers held at once: 32 MB.
_MOST_NUMBERS = 2**22


def differing_quantities(
    pairing: Pairing, bulk: np.ndarray, mapping: Mapping[str, str]
) -> dict[str, str]:
    """A sentence on each, by A's name. A name that `mapping` gives another meaning is skipped."""
    source, target = pairing.source, pairing.target
    names = {each.name for each in (*source.parameters, *source.derived)}
    names -= {*mapping, *mapping.values()}
    shared = [d for d in target.derived if d.name in names or pairing.partner_of(d.name) != d.name]
    if not shared:
        return {}
    width = sum(each.size for each in (*source.derived, *target.derived))
    U = bulk[:: len(bulk) * width // _MOST_NUMBERS + 1]
    V = pairing(U)
    U, V = (points[np.isfinite(V).all(axis=1)] for points in (U, V))
    of_target, of_source = target.constrain(V), pairing.variables(U)
    is_single = source.single_precision or target.single_precision
    found = {}
    for each in shared:
        partner = pairing.partner_of(each.name)
        name = partner if pairing.source_is_a and partner in of_source else each.name
        theirs = of_target[each.name].reshape(len(V), each.size).astype(float)
        try:
            ours = pairing.selected(of_source, each).reshape(theirs.shape)
        except InputError:
            found[name] = f"{name} has other elements in A than in B."
            continue
        share = _SINGLE_ROUNDING if is_single else _ROUNDING
        size = np.median(np.abs(np.nan_to_num(theirs)), axis=0)
        off = ~np.isclose(ours, theirs, share, share * size + 1e-12, equal_nan=True)
        if off.any(axis=1).mean() > _RARE * is_single:
            row, column = np.argwhere(off)[0]
            a, b = (x[row, column] for x in (ours, theirs)[:: 1 if pairing.source_is_a else -1])
            found[name] = (
                f"At the same parameter values, {each.elements[column]} is {a:.6g} in A and "
                f"{b:.6g} in B."
            )
    return found
