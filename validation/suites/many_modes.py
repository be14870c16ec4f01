"""Two posteriors with many separate modes, whose evidences are a sum and a simple integral."""

from __future__ import annotations

from itertools import product
from math import log, pi
from typing import TYPE_CHECKING

import numpy as np
from scipy import integrate, special, stats

from bayestwin.reference import Reference
from bayestwin.validation.case import Case

if TYPE_CHECKING:
    import pymc as pm

# Sixteen double wells make 65,536 modes.
_WELLS, _WELL_PRIOR_SD = 16, 2.0
# Three clusters, with few enough values to sum over every labelling.
_MIXED = np.array([-4.3, -3.6, -4.1, 0.2, -0.4, 0.5, 4.4, 3.7, 4.9])
_COMPONENTS, _MEAN_SD, _NOISE_SD = 3, 5.0, 0.5


def _many_well_model() -> pm.Model:
    import pymc as pm

    with pm.Model(model=None) as model:
        x = pm.Normal("x", 0, _WELL_PRIOR_SD, shape=_WELLS)
        v = pm.Normal("v", 0, _WELL_PRIOR_SD, shape=_WELLS)
        prior = pm.logp(pm.Normal.dist(0, _WELL_PRIOR_SD), pm.math.concatenate([x, v])).sum()
        pm.Potential("wells", (-(x**4) + 6 * x**2 + x / 2 - v**2 / 2).sum() - prior)
    return model


def many_well(name: str) -> Case:
    """The product of 16 densities exp(−x⁴ + 6x² + x/2 − v²/2), which has 2¹⁶ modes."""
    well = integrate.quad(lambda x: np.exp(-(x**4) + 6 * x**2 + x / 2), -6, 6, points=[-2, 2])[0]
    log_evidence = _WELLS * (log(well) + log(2 * pi) / 2)
    return Case(name, _many_well_model, Reference(log_evidence=log_evidence))


def _mixture_model() -> pm.Model:
    import pymc as pm

    with pm.Model(model=None) as model:
        w = pm.Dirichlet("w", np.ones(_COMPONENTS))
        mu = pm.Normal("mu", 0, _MEAN_SD, shape=_COMPONENTS)
        pm.NormalMixture("y", w, mu, _NOISE_SD, observed=_MIXED)
    return model


def three_gaussians(name: str) -> Case:
    """The evidence is a sum over all 3⁹ allocations, each of which has a closed form."""
    labels = np.array(list(product(range(_COMPONENTS), repeat=len(_MIXED))))
    members = labels[:, None] == np.arange(_COMPONENTS)[:, None]
    counts, sums = members.sum(axis=2), members @ _MIXED / _NOISE_SD**2
    precisions = counts / _NOISE_SD**2 + _MEAN_SD**-2
    of_means = sums**2 / precisions / 2 - np.log(precisions * _MEAN_SD**2) / 2
    terms = (of_means + special.gammaln(counts + 1)).sum(axis=1)
    shared = special.gammaln(_COMPONENTS) - special.gammaln(_COMPONENTS + len(_MIXED))
    shared += stats.norm.logpdf(_MIXED, 0, _NOISE_SD).sum()
    log_evidence = float(special.logsumexp(terms) + shared)
    return Case(name, _mixture_model, Reference(log_evidence=log_evidence))
