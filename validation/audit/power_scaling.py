"""How far the posterior moves as the prior or the likelihood is raised to a power, by ArviZ."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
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
from bayestwin.validation.audit.draws import AuditDraws, untied, varies
from bayestwin.validation.same.pairing import columns_by_name

# The threshold of Kallioinen et al. (2024), which ArviZ also uses.
THRESHOLD = 0.05
# That threshold is often passed by data that the model itself generated, so a caveat also needs
# a change of practical size when the prior's power doubles: the shift for which the threshold was
# meant, or the narrowing that comes when the prior holds half of the posterior's precision.
_SHIFT, _RESCALING = 0.3, 1 - 2**-0.25
# A concern needs a shift that such data give at most this often, in any of the priors.
_FALSE_ALARM = 0.01
# The prior's share of the precision is estimated to a few percent, and never taken to be nearer
# than that to 0 or 1.
_SHARES = 0.03, 0.95
_MOST_QUANTITIES = 1000
# A bound cuts a posterior off if this share of it lies within so many sds. For a normal, that
# holds from a bound about 1.8 sds from its mean.
_NEAR_SHARE, _NEAR = 0.025, 0.25
# On the unconstrained scale, where a bounded parameter has come to rest at each end.
_FAR = np.array([-30.0, -35.0, 30.0, 35.0])


def power_scale(inspection: Inspection, draws: AuditDraws, log_likelihood: Values) -> PowerScaling:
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
    tests = min(len(names), sum(values[name][0].size for name in priors))
    critical = -special.ndtri(_FALSE_ALARM / 2 / tests)
    free = {
        name: terms + _log_jacobian(inspection, name, values[name])
        for name, terms in priors.items()
    }
    unbounded = total(free)["total"].values
    quantities = [
        _scaled(name, varying[name], log_prior["total"].values, p, q)
        for name, p, q in zip(names, of_prior.tolist(), of_likelihood.tolist(), strict=True)
    ]
    quantities = [
        replace(q, surprising=q.material and _is_surprising(varying[q.name], unbounded, critical))
        for q in quantities
    ]
    return PowerScaling(
        priors=tuple(priors),
        threshold=THRESHOLD,
        material_shift=_SHIFT,
        material_rescaling=_RESCALING,
        quantities=tuple(sorted(quantities, key=_urgency)),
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


def _changes(x: np.ndarray, log_prior: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Their means are the shift and the change in the log sd, as the prior's power doubles.

    The derivative of a posterior mean by the power is its covariance with the log prior.
    """
    z = special.ndtri(stats.rankdata(x) / (x.size + 1)).reshape(x.shape)
    z, change = (z - z.mean()) / z.std(), np.log(2) * (log_prior - log_prior.mean())
    return z * change, (z**2 - 1) / 2 * change


def _scaled(
    name: str, x: np.ndarray, log_prior: np.ndarray, prior: float, likelihood: float
) -> PowerScaled:
    terms = _changes(x, log_prior)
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


def _is_surprising(x: np.ndarray, log_prior: np.ndarray, critical: float) -> bool:
    """If a normal prior holds the share w of the precision, the log sd changes by −w·log(2)/2.

    For data from the model itself, the shift then has an sd of at most log(2)·√(w(1 − w)).
    """
    shift, rescaling = (each.mean() / np.log(2) for each in _changes(x, log_prior))
    share = np.clip(-2 * rescaling, *_SHARES)
    return bool(abs(shift) > critical * np.sqrt(share * (1 - share)))


def _log_jacobian(inspection: Inspection, name: str, x: np.ndarray) -> np.ndarray | float:
    """Of the logarithm of a positive parameter, or the log odds of a probability.

    A density that rises to a bound pulls every posterior towards it, whatever the data. On those
    scales it does not.
    """
    if name in inspection.density.discrete:
        return 0.0
    total = np.zeros(len(x))
    for gap, beyond in ((x, -x[:1]), (1 - x, 1 + x[:1])):
        if (gap > 0).all() and not np.isfinite(inspection.log_prior(name, beyond)).any():
            total += np.log(gap).reshape(len(x), -1).sum(axis=1)
    return total


def _urgency(quantity: PowerScaled) -> tuple[bool, bool, float]:
    return not quantity.surprising, not quantity.material, -quantity.prior


def _diagnosis(prior: float, likelihood: float) -> Diagnosis:
    if prior < THRESHOLD:
        return "none"
    return "conflict" if likelihood >= THRESHOLD else "weak_likelihood"
