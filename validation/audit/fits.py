"""The fit that an audit is about: the user's own, or one usual fit that stands in for it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from bayestwin.density.selection import chosen_names, latent_names
from bayestwin.engines.base import Engine
from bayestwin.engines.choice import samplers_from
from bayestwin.errors import InputError, unknown_name
from bayestwin.execution.seeds import derive_seed
from bayestwin.validation.audit.draws import AuditDraws
from bayestwin.validation.audit.subject import Subject
from bayestwin.validation.plan import default_sampler
from bayestwin.validation.settings import Settings
from bayestwin.validation.supplied import supplied_draws
from bayestwin.words import count, listing

# In each chain, as PyMC, Stan and NumPyro draw by default.
USUAL_DRAWS = 1000


def with_variables(subjects: Sequence[Subject], var_names: Sequence[str] | None) -> list[Subject]:
    """Each model takes the names that it has. One that has none of them shows its default."""
    known = []
    for density in (subject.density for subject in subjects):
        names = (each.name for each in (*density.parameters, *density.derived))
        known.append([name for name in names if name not in latent_names(density)])
    chosen_names(list(dict.fromkeys(name for names in known for name in names)), var_names)
    own = (tuple(n for n in var_names or () if n.removeprefix("~") in names) for names in known)
    return [replace(s, var_names=names or None) for s, names in zip(subjects, own, strict=True)]


def with_fits(subjects: Sequence[Subject], draws: Any) -> list[Subject]:
    """Every fit is read and matched to its model here, so a wrong one is refused at once."""
    fits = _by_model(subjects, draws)
    found = []
    for subject in subjects:
        if subject.density.parameters:
            try:
                subject = replace(subject, fit=supplied_draws(fits[subject.name], {})[0])
                _check(AuditDraws.of(subject.density, _posterior(subject), subject.var_names))
            except InputError as error:
                if len(subjects) == 1:
                    raise
                raise InputError(f"the draws of {subject.name}: {error}") from error
        found.append(subject)
    return found


def _posterior(subject: Subject) -> xr.Dataset:
    assert subject.fit is not None
    return subject.fit["posterior"].to_dataset()


def _check(draws: AuditDraws) -> None:
    if not draws.count:
        raise InputError("there are no draws")
    for name in (name for name in draws.arrays if name in draws.parameters):
        if bad := int(np.sum(~np.isfinite(draws.arrays[name]))):
            raise InputError(f"{name} is nan or infinite in {count(bad, 'place')} of the draws")


def _by_model(subjects: Sequence[Subject], draws: Any) -> dict[str, Any]:
    """A model without parameters needs no fit."""
    names = [subject.name for subject in subjects]
    wanted = [subject.name for subject in subjects if subject.density.parameters]
    if not wanted:
        raise InputError("`draws` goes with a model that has parameters")
    if isinstance(draws, Mapping) and not isinstance(draws, xr.DataTree | xr.Dataset):
        is_one_fit = len(wanted) == 1 and not isinstance(
            draws.get(wanted[0]), Mapping | str | Path | list | tuple
        )
        if is_one_fit:
            return {wanted[0]: draws}
        if unknown := [name for name in draws if name not in names]:
            raise unknown_name("model to take draws, named", str(unknown[0]), names)
        fits = dict(draws)
    else:
        given = list(draws) if isinstance(draws, list | tuple) else [draws]
        if len(wanted) == 1 and given and all(isinstance(each, str | Path) for each in given):
            given = [given]  # The files hold the chains of one fit.
        if len(given) not in (len(names), len(wanted)):
            raise InputError(
                f"`draws` takes one fit for each of {listing(wanted)}, in that order, and it has "
                f"{count(len(given), 'fit')}"
            )
        fits = dict(zip(wanted if len(given) == len(wanted) else names, given, strict=True))
    if lacking := [name for name in wanted if fits.get(name) is None]:
        raise InputError(f"`draws` has no fit of {listing(lacking)}")
    return fits


def sampler_for(subject: Subject) -> Engine:
    return samplers_from(subject.case.sampler or default_sampler(subject.case))[0]


def usual_fit(subject: Subject, engine: Engine, settings: Settings) -> xr.DataTree:
    sample = engine.prepare(subject.case.model, settings.for_engine(engine.name, is_sampler=True))
    seed = derive_seed(settings.seed, subject.name, engine.name, 0)
    fit: xr.DataTree = sample(draws=settings.samples, chains=settings.chains, seed=seed)
    return fit


def other_data(subject: Subject, fit: xr.DataTree) -> tuple[str, ...]:
    """The observed variables of which a PyMC fit has kept other values than the model has now."""
    from bayestwin.derivation.twin.origin import values_digest

    if subject.density.language != "PyMC" or "observed_data" not in fit.children:
        return ()
    kept = {name: x for name, x in fit["observed_data"].data_vars.items() if x.dtype.kind in "biuf"}
    return tuple(
        name
        for name, y in (subject.density.observed() or {}).items()
        if name in kept and values_digest(kept[name]) != values_digest(y)
    )
