"""Bambi's automatic priors differ between models, even for a parameter that they share.

The sd of the intercept's prior grows with the predictors' distance from zero. That alone can turn
a Bayes factor round, so it is measured by giving every model the same prior.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pymc as pm

from bayestwin.density.bambi.adapter import BambiDensity
from bayestwin.density.inspection import inspection_of
from bayestwin.density.interface import Density
from bayestwin.density.pymc.adapter import PyMCDensity
from bayestwin.density.pymc.rewriting import copy_of

# Two priors are the same if their densities agree at these values.
_PROBES = np.outer([-1, 1], np.geomspace(0.01, 100, 5)).ravel()


def with_common_priors(densities: Sequence[Density]) -> dict[int, tuple[list[str], Density]]:
    """By position, each model whose automatic prior of a shared parameter is not the common one.

    Each comes with the names of those parameters, and with a density that has the common priors.
    The common prior is one that the user set, or else that of the smallest model.
    """
    models = {at: each for at, each in enumerate(densities) if isinstance(each, BambiDensity)}
    roots = {at: inspection_of(each).top_level() for at, each in models.items()}
    found = {}
    for at, density in models.items():
        sources = {}
        for own in density.parameters:
            if own.name not in density.fitted.automatic or own.name not in roots[at]:
                continue
            sharing = [
                other
                for position, other in models.items()
                if own.name in roots[position]
                and (own.name, own.shape) in ((p.name, p.shape) for p in other.parameters)
            ]
            chosen = [other for other in sharing if own.name not in other.fitted.automatic]
            common = min(chosen or sharing, key=lambda other: other.size)
            values = np.multiply.outer(_PROBES, np.ones(own.shape))
            ours, theirs = (inspection_of(x).log_prior(own.name, values) for x in (density, common))
            if common is not density and not np.allclose(ours, theirs, rtol=1e-9, atol=1e-9):
                sources[own.name] = common
        if sources:
            found[at] = list(sources), _reweighted(density, sources)
    return found


def _reweighted(density: BambiDensity, sources: dict[str, BambiDensity]) -> Density:
    model = copy_of(density.model)
    for name, source in sources.items():
        rv, common = model[name], copy_of(source.model)[name]
        change = pm.logp(common, rv, warn_rvs=False) - pm.logp(rv, rv, warn_rvs=False)
        pm.Potential(f"common prior of {name}", change, model)
    return PyMCDensity(model)
