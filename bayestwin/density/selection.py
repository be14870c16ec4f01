"""Which of a model's variables are judged and shown."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from bayestwin.density.inspection import inspection_of
from bayestwin.density.interface import Density, Parameter
from bayestwin.errors import InputError, unknown_name

type VarNames = str | Sequence[str] | None

# A Deterministic with this many elements beyond twice the parameters', such as predictions on a
# fine grid, would take longer to judge than all the parameters together.
_SPARE_ELEMENTS = 1000


def chosen_variables(density: Density, var_names: VarNames = None) -> list[Parameter]:
    """The parameters and Deterministics that `var_names` chooses, in the model's order.

    By default these are all, but for Deterministics that have a value for each row of the data, far
    outnumber the parameters, or are terms of the log density. As in ArviZ, ``"~name"`` leaves one
    variable out.
    """
    hidden = latent_names(density)
    parameters = [each for each in density.parameters if each.name not in hidden]
    variables = [*parameters, *density.derived]
    default = [*parameters, *_short_deterministics(density)]
    names = chosen_names([v.name for v in variables], var_names, [v.name for v in default])
    return [each for each in variables if each.name in names]


def chosen_names(
    known: Sequence[str], var_names: VarNames, default: Iterable[str] | None = None
) -> list[str]:
    """Those of the `known` names that `var_names` chooses. Without a `default`, that is all."""
    asked = names_of(var_names) or ()
    for name in asked:
        if name.removeprefix("~") not in known:
            raise unknown_name("variable", name.removeprefix("~"), known)
    wanted = {name for name in asked if not name.startswith("~")}
    wanted = wanted or set(known if default is None else default)
    chosen = [name for name in known if name in wanted and f"~{name}" not in asked]
    if asked and not chosen:
        raise InputError("`var_names` leaves no variable")
    return chosen


def names_of(var_names: VarNames) -> tuple[str, ...] | None:
    """As a tuple, or None for the default."""
    if var_names is None:
        return None
    is_one = isinstance(var_names, str) or not isinstance(var_names, Iterable)
    names = (var_names,) if is_one else tuple(var_names)
    if not names or not all(isinstance(name, str) for name in names):
        raise InputError(f"`var_names` takes a name or a list of names, not {var_names!r}")
    return tuple(map(str, names))


def latent_names(density: Density) -> dict[str, str]:
    """Each latent variable, which no sampler's draws hold, and the censored one that it gives."""
    latent = {f"{each.name}_uncensored": each.name for each in density.derived}
    return {each.name: latent[each.name] for each in density.parameters if each.name in latent}


def _short_deterministics(density: Density) -> list[Parameter]:
    if not density.derived:
        return []
    data = density.observed()
    arrays = (inspection_of(density).inputs() if data is None else data).values()
    rows = {len(each) for each in arrays if each.ndim} - {1}
    # Effects that are written as sd * z stand for a parameter, even with one for each row.
    shapes = {each.shape for each in density.parameters}
    return [
        each
        for each in density.derived
        if each.name not in density.log_terms
        if each.shape in shapes
        or (rows.isdisjoint(each.shape) and each.size <= 2 * density.size + _SPARE_ELEMENTS)
    ]
