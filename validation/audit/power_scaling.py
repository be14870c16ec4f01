"""How far the posterior moves as the prior or the likelihood is raised to a power, by ArviZ."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import compress

import arviz_stats
import numpy as np
import xarray as xr
from arviz_stats.base import array_stats
from scipy import special, stats

from bayestwin.density.inspection import Inspection
from bayestwin.density.interface import Density, Values
from bayestwin.errors import InputError
from bayestwin.results.audit import Diagnosis, PowerScaled, PowerScaling
from bayestwin.validation.audit.draws import Draws, untied, varies
from bayestwin.validation.same.pairing import columns_by_name

# The threshold of Kallioinen et al. (2024), which ArviZ also uses.
THRESHOLD = 0.05
# That threshold is often passed by data that the model itself generated, so a concern also needs
# a change of practical size when the prior's power doubles: the shift for which the threshold was
# meant, or the narrowing that comes when the prior holds half of the posterior's precision.
_SHIFT, _RESCALING = 0.3, 1 - 2**-0.25
_MOST_QUANTITIES = 1000
# A bound cuts a posterior off if this share of it lies within so many sds. For a normal, that
# holds from a bound about 1.8 sds from its mean.
_NEAR_SHARE, _NEAR = 0.025, 0.25
# On the unconstrained scale, where a bounded parameter has come to rest at each end.
_FAR = np.array([-30.0, -35.0, 30.0, 35.0])


def power_scale(inspection: Inspection, draws: Draws, log_likelihood: Values) -> PowerScaling:
    """Only top-level priors are scaled: the distribution of group effects is part of the model."""
    values = inspection.as_in_priors(draws.values())
    priors = {name: inspection.log_prior(name, values[name]) for name in inspection.top_level()}
    flat = [name for name, terms in priors.items() if not varies(terms)]
    priors = {name: terms for name, terms in priors.items() if name not in flat}
    if not priors:
        raise InputError("every top-level prior is flat, so raising it to a power changes nothing")
    varying = {name: x for name, x in draws.elements().items() if varies(x)}
    names = list(varying)[:_MOST_QUANTITIES]

    def total(terms: Values) -> xr.Dataset:
        summed = sum(x.reshape(draws.count, -1).sum(axis=1) for x in terms.values())
        by_chain = untied(np.reshape(summed, (draws.chains, -1)))
        return xr.Dataset({"total": (("chain", "draw"), by_chain)})

    matrix = np.stack([varying[name] for name in names], axis=-1).astype(float)
    tree = xr.DataTree.from_dict(
        {
            "posterior": xr.Dataset({"x": (("chain", "draw", "quantity"), matrix)}),
            "log_prior": (log_prior := total(priors)),
            "log_likelihood": total(log_likelihood),
        }
    )
    of_prior, of_likelihood = (
        arviz_stats.psense(tree, group=group)["x"].values for group in ("prior", "likelihood")
    )
    if not np.isfinite([of_prior, of_likelihood]).all():
        raise InputError("ArviZ could not weight the draws by their log densities")
    quantities = [
        _scaled(name, varying[name], log_prior["total"].values, p, q)
        for name, p, q in zip(names, of_prior.tolist(), of_likelihood.tolist(), strict=True)
    ]
    return PowerScaling(
        priors=tuple(priors),
        threshold=THRESHOLD,
        material_shift=_SHIFT,
        material_rescaling=_RESCALING,
        quantities=tuple(sorted(quantities, key=lambda each: (not each.material, -each.prior))),
        left_out=len(varying) - len(names),
        unscaled=tuple(p.name for p in inspection.density.parameters if p.name not in priors),
        at_bound=tuple(_at_bound(inspection.density, flat, values)),
    )


def _at_bound(density: Density, flat: Sequence[str], values: Values) -> Iterator[str]:
    """A power leaves a flat prior as it is, but its bounds may still decide the answer.

    0 and ±1 are taken for the natural ends of a scale, a probability or a correlation.
    """
    for each in (each for each in density.parameters if each.name in flat and not each.discrete):
        far = np.where(columns_by_name(density)[each.name], _FAR[:, None], density.initial_point())
        ends = density.constrain(far)[each.name].reshape(2, 2, each.size)
        x = values[each.name].reshape(-1, each.size)
        is_bound = np.isclose(ends[:, 0], ends[:, 1]) & ~np.isin(abs(ends[:, 1]).round(9), (0, 1))
        near = np.mean(abs(x - ends[:, 1:]) < _NEAR * x.std(axis=0), axis=1)
        yield from compress(each.elements, (is_bound & (near > _NEAR_SHARE)).any(axis=0))


def _scaled(
    name: str, x: np.ndarray, log_prior: np.ndarray, prior: float, likelihood: float
) -> PowerScaled:
    """The derivative of a posterior mean by the power is its covariance with the log prior."""
    z = special.ndtri(stats.rankdata(x) / (x.size + 1)).reshape(x.shape)
    z, change = (z - z.mean()) / z.std(), np.log(2) * (log_prior - log_prior.mean())
    terms = z * change, (z**2 - 1) / 2 * change
    diagnosis, limits = _diagnosis(prior, likelihood), (_SHIFT, -np.log1p(-_RESCALING))
    return PowerScaled(
        name=name,
        prior=prior,
        likelihood=likelihood,
        diagnosis=diagnosis,
        shift=float(terms[0].mean()),
        rescaling=float(np.expm1(terms[1].mean())),
        # Among hundreds of quantities, one would pass a limit by Monte Carlo error alone.
        material=diagnosis != "none"
        and any(
            abs(each.mean()) - 3 * array_stats.mcse(each) > limit
            for each, limit in zip(terms, limits, strict=True)
        ),
    )


def _diagnosis(prior: float, likelihood: float) -> Diagnosis:
    if prior < THRESHOLD:
        return "none"
    return "conflict" if likelihood >= THRESHOLD else "weak_likelihood"
