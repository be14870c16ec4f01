"""Whatever a user gives as a reference, checked and fitted to its case."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace
from os import PathLike

import numpy as np
import xarray as xr

from bayestwin.analytic import Posterior
from bayestwin.errors import InputError
from bayestwin.validation.case import Case, built
from bayestwin.validation.matching import by_variable
from bayestwin.validation.references.estimates import Draws, Summaries
from bayestwin.validation.references.protocol import check_reference

_NAMED = 6


def with_given_reference(case: Case) -> Case:
    reference = case.reference
    if reference is None or isinstance(reference, Posterior | Draws | Summaries):
        return case
    paths = reference if isinstance(reference, list | tuple) else [reference]
    if paths and all(isinstance(path, str | PathLike) for path in paths):
        from bayestwin.validation.references.stored import read_reference

        return _with_stored(case, read_reference(paths))
    if isinstance(reference, xr.DataTree | xr.Dataset):
        from bayestwin.validation.references.stored import draws_reference

        return _with_stored(case, draws_reference(reference))
    check_reference(reference)
    if hasattr(reference, "logpdf") or not hasattr(reference, "marginals"):
        return case
    return _noting_the_unjudged(case, reference.marginals)


def _with_stored(case: Case, stored: Draws | Summaries) -> Case:
    """Stored results may hold what the model lacks, and constants such as a factor's zeros."""
    lacking = set() if case.model is None else _lacking(case, stored.parameters)
    kept = [at for at, name in enumerate(stored.parameters) if name not in lacking]
    if not kept:
        raise InputError(
            f"the model has none of the reference's variables ({_listed(lacking)}); "
            "say where they are with --map 'NAME=EXPRESSION' (in Python, mapping=)"
        )
    stored = stored.only(kept)
    entries, varies = stored.parameters, stored.varies
    if not varies.any():
        raise InputError(f"the reference holds {_listed(entries)} constant")
    stored = replace(stored.only(np.flatnonzero(varies).tolist()), entries=entries)
    if isinstance(stored, Draws):
        for name, x in zip(stored.parameters, stored.matrix.T, strict=True):
            if not np.isfinite(x).all():
                raise InputError(f"the reference's draws of {name} are not all finite")
    else:
        for name, row in zip(stored.parameters, stored.rows, strict=True):
            positive = [row.sd, row.mean_se, row.sd_se or row.mean_squared_se or 0]
            if not np.isfinite([row.mean, row.mean_se, positive[-1]]).all():
                raise InputError(f"a summary of {name} in the reference is missing or infinite")
            if not (np.isfinite(row.sd) and min(positive) > 0):
                raise InputError(
                    f"the reference gives {name} no positive sd and Monte Carlo errors; "
                    "write the summaries with more digits"
                )
    notes = [f"The model lacks {_listed(lacking)}, which the reference has."] if lacking else []
    if constant := set(entries) - set(stored.parameters):
        notes.append(
            f"Entries of {_listed(constant)} are constant in the reference, and not judged."
        )
    case = replace(case, reference=stored, notes=(*case.notes, *notes))
    return _noting_the_unjudged(case, stored.parameters)


def _lacking(case: Case, parameters: Iterable[str]) -> set[str]:
    model = built(case.model)
    known = {variable.name.lower() for variable in (*model.free_RVs, *model.deterministics)}
    known |= {name.lower() for name in case.mapping}
    return {p for p in parameters if not known & {p.lower(), p.partition("[")[0].lower()}}


def _noting_the_unjudged(case: Case, parameters: Iterable[str]) -> Case:
    if case.model is None:
        return case
    words = " ".join([*by_variable(parameters), *parameters, *case.mapping.values()]).lower()
    free = [variable.name for variable in built(case.model).free_RVs]
    unjudged = [n for n in free if not re.search(rf"(?<!\w){re.escape(n.lower())}(?!\w)", words)]
    note = f"The reference lacks {_listed(unjudged)}, so a pass does not cover that."
    return replace(case, notes=(*case.notes, note)) if unjudged else case


def _listed(parameters: Iterable[str]) -> str:
    names = sorted(by_variable(parameters))
    return ", ".join(names[:_NAMED]) + (", ..." if len(names) > _NAMED else "")
