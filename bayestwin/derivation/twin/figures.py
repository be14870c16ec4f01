"""The mean, sd and interval of each element, each with its own standard error."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import floor, isfinite, log10

import numpy as np

from bayestwin.density.interface import Parameter
from bayestwin.derivation.deriving import Derivation
from bayestwin.derivation.guard import Guarded
from bayestwin.integration.marginals import INTERPOLATION, MarginalTable, WithAtoms
from bayestwin.results.fit import ParameterSummary

# A bound counts as so many standard errors. An error ε in a CDF moves a moment by a few ε sds.
_BOUND, _SDS_PER_PROBABILITY = 3.0, 4.0
# A quantile's slope is taken over at least so many errors of its probability, and so sees a gap.
_REACH = 4.0
# A paper's table holds about so many elements. Tabulating them again takes a second or two.
_MOST_REFINED = 32


def summary_of(table: MarginalTable, prob: float) -> ParameterSummary:
    marginal = table.distribution
    figures = marginal.mean(), marginal.std(), *marginal.ppf(_levels(prob))
    mean, sd, lower, upper = (float(each) if isfinite(each) else None for each in figures)
    return ParameterSummary(mean=mean, sd=sd, lower=lower, upper=upper)


def errors_of(table: MarginalTable, prob: float, guarded: Guarded) -> ParameterSummary:
    """The spread of the replicates, with what they share: the table's knots and the rules' grids.

    An end that is an atom has none, as it jumps by a whole step however small the error.
    """
    marginal, levels, (known, ses) = table.distribution, _levels(prob), table.cdf_ses
    shared = (INTERPOLATION + guarded.probability) / _BOUND
    variances = levels * (1 - levels)
    # Relative to a binomial's, the error changes slowly with the probability.
    own = np.interp(levels, known, ses / np.sqrt(known * (1 - known) + 1e-300)) * variances**0.5
    of_levels = np.hypot(own, shared * np.minimum((variances / 0.025) ** 0.5, 1))
    step = np.clip(_REACH * of_levels, variances / 5, variances * 0.9)
    slopes = (marginal.ppf(levels + step) - marginal.ppf(levels - step)) / (2 * step)
    at = marginal.ppf(levels)
    is_atom = marginal.pmf(at) > 0 if isinstance(marginal, WithAtoms) else False
    ends = np.where(is_atom, np.nan, slopes * of_levels)
    spread = marginal.std() if isfinite(marginal.std()) else np.ptp(at) / 4
    moments = np.hypot(
        [table.mean_se, table.sd_se], spread * (_SDS_PER_PROBABILITY * shared + guarded.nats)
    )
    moments[~np.isfinite([marginal.mean(), marginal.std()])] = np.nan
    mean, sd, lower, upper = (float(f"{e:.2g}") if isfinite(e) else None for e in (*moments, *ends))
    return ParameterSummary(mean=mean, sd=sd, lower=lower, upper=upper)


def refined(
    derivation: Derivation,
    variables: Sequence[Parameter],
    tables: Mapping[str, MarginalTable],
    prob: float,
) -> dict[str, MarginalTable]:
    """The smallest variables whose quantiles lack a third digit are tabulated again.

    The error of weighted draws is that of the draws themselves, which no table can lessen.
    """
    coarse: list[Parameter] = []
    for each in sorted(variables, key=lambda each: each.size):
        if (
            derivation.solution.effective_size
            or sum(v.size for v in (*coarse, each)) > _MOST_REFINED
        ):
            break
        if any(_is_coarse(tables[name], prob, derivation.guarded) for name in each.elements):
            coarse.append(each)
    return {**tables, **(derivation.marginals(coarse, finer=True) if coarse else {})}


def _is_coarse(table: MarginalTable, prob: float, guarded: Guarded) -> bool:
    """An end that is nearer to zero than one sd needs no more decimals than the sd."""
    figures, errors = summary_of(table, prob), errors_of(table, prob, guarded)
    return any(
        error > 10.0 ** (floor(log10(max(abs(end), figures.sd or 0))) - 2)
        for end, error in ((figures.lower, errors.lower), (figures.upper, errors.upper))
        if end and error
    )


def _levels(prob: float) -> np.ndarray:
    return np.array([(1 - prob) / 2, (1 + prob) / 2])
