"""Whatever a user gives as a reference, checked and fitted to its case."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
import xarray as xr

from bayestwin.analytic import Posterior
from bayestwin.density.matching import by_variable
from bayestwin.errors import InputError
from bayestwin.reference import Reference, as_reference
from bayestwin.validation.case import Case
from bayestwin.validation.references.estimates import Summary

# A message lists so many names, to stay on a line or two.
_NAMED = 6


def with_given_reference(case: Case) -> Case:
    """Stored results are read. Any other object is checked, and stays in the case as it is."""
    given = case.reference
    if given is None or isinstance(given, Posterior):
        return case
    paths = given if isinstance(given, list | tuple) else [given]
    if paths and all(isinstance(path, str | PathLike) for path in paths):
        from bayestwin.validation.references.stored import read_reference, read_twin

        if twin := read_twin(paths):
            return replace(case, reference=twin)
        return _with_stored(case, read_reference(paths))
    if isinstance(given, xr.DataTree | xr.Dataset):
        from bayestwin.validation.references.stored import draws_reference

        return _with_stored(case, draws_reference(given))
    as_reference(given)
    return case


def reference_of(case: Case) -> Reference | None:
    """The case's reference as the checks take it, with the case's prediction as a part."""
    reference = None if case.reference is None else as_reference(case.reference)
    if not (prediction := case.prediction or (reference and reference.predictive)):
        return reference
    typed = replace(prediction, reference=as_reference(prediction.reference))
    return replace(reference, predictive=typed) if reference else Reference(predictive=typed)


def _with_stored(case: Case, stored: Reference) -> Case:
    """Stored results may hold what the model lacks, and constants such as a factor's zeros."""
    lacking = set() if case.model is None else _lacking(case, stored.parameters)
    if not (entries := tuple(name for name in stored.parameters if name not in lacking)):
        raise InputError(
            f"the model has none of the reference's variables ({_listed(lacking)}); "
            "say where they are with `mapping`, as NAME=EXPRESSION"
        )
    if stored.draws:
        spread = np.ptp(stored.draws.only(entries).matrix, axis=(0, 1))
        if (bad := ~np.isfinite(spread)).any():
            raise InputError(f"the reference's draws of {entries[bad.argmax()]} are not all finite")
        varying = [name for name, width in zip(entries, spread, strict=True) if width]
        parts: dict[str, Any] = {"draws": stored.draws.only(varying)}
    else:
        varying = [name for name in entries if stored.summaries[name].sd != 0]
        parts = {"summaries": {name: _complete(name, stored.summaries[name]) for name in varying}}
    if not varying:
        raise InputError(f"the reference holds {_listed(entries)} constant")
    notes = [f"The model lacks {_listed(lacking)}, which the reference has."] if lacking else []
    if constant := set(entries) - set(varying):
        notes.append(
            f"Entries of {_listed(constant)} are constant in the reference, and not judged."
        )
    # Summaries may stand in any order, and `entries` would fix one.
    reference = replace(stored, entries=entries if stored.draws or constant else (), **parts)
    return replace(case, reference=reference, notes=(*case.notes, *notes))


def _complete(name: str, row: Summary) -> Summary:
    positive = [row.sd, row.mean_se, row.sd_se or row.mean_squared_se or 0]
    if not np.isfinite([row.mean, row.mean_se, positive[-1]]).all():
        raise InputError(f"a summary of {name} in the reference is missing or infinite")
    if not (np.isfinite(row.sd) and min(positive) > 0):
        raise InputError(
            f"the reference gives {name} no positive sd and Monte Carlo errors; "
            "write the summaries with more digits"
        )
    return row


def _lacking(case: Case, parameters: Iterable[str]) -> set[str]:
    density = case.density
    known = {variable.name.lower() for variable in (*density.parameters, *density.derived)}
    known |= {name.lower() for name in case.mapping}
    return {p for p in parameters if not known & {p.lower(), p.partition("[")[0].lower()}}


def _listed(parameters: Iterable[str]) -> str:
    names = sorted(by_variable(parameters))
    return ", ".join(names[:_NAMED]) + (", ..." if len(names) > _NAMED else "")
