"""Errors in a parameter's own units, which is what a pass makes its claim about.

Normal scores pull a far mode in, and hardly see a wrong scale of a skewed parameter. So these
errors count against a pass. They never reject, as heavy tails would raise false alarms.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from bayestwin.results.records import ParameterResult
from bayestwin.validation.checks.mixing import quantiles_of
from bayestwin.validation.checks.rounding import tie_breaker
from bayestwin.validation.checks.statistics import CheckStatistic, Measure
from bayestwin.validation.references.distribution import GivenDistribution

# Up to the first kurtosis, that of a t with 6 degrees of freedom, an sd takes at most 2.5 times
# the draws that a normal's takes. Beyond the second, its standard error cannot be estimated.
_LIGHT, HEAVY = 6.0, 20.0
# Chance gives an error of this many standard errors about once in 15,000 parameters.
_EVIDENT = 4.0
# The ends of the interval that is reported.
_ENDS = np.array([0.025, 0.975])
# The median, between the ends of the central 68% interval. Half its width is a normal's sd.
_CENTRAL = special.ndtr([-1.0, 0.0, 1.0])
# A quantile's slope is measured over this much probability on either side.
_STEP = 0.05
# The quantiles of draws with fewer values than this jump, and so have no standard error.
_FEW_VALUES = 100

type Pair = tuple[CheckStatistic, CheckStatistic]


@dataclass(frozen=True)
class Exact:
    """What the reference knows of one parameter.

    `mean` and `sd` are nan where they do not exist, and are good to `error` sds. `size` is the
    number of independent draws that the `marginal` is worth.
    """

    mean: float
    sd: float
    marginal: GivenDistribution | None = None
    error: float = 0.0
    cdf_error: float = 0.0
    size: float | None = None


def kurtosis_of(x: np.ndarray) -> float:
    squares = np.square(x - x.mean())
    kurtosis = float(np.square(squares / squares.mean()).mean())
    return np.inf if np.isnan(kurtosis) else kurtosis


def in_own_units(
    x: np.ndarray, exact: Exact, scores: Pair, kurtosis: float, measure: Measure
) -> tuple[ParameterResult, tuple[CheckStatistic, ...]]:
    """The record of the draws (chain, draw), and the errors that a pass must bound.

    These are the mean's and the sd's. Under heavy tails the width of the central interval stands
    in for the sd, and where there are no moments the median stands in for the mean.
    """
    moments = _moments(x, exact, scores)
    own: tuple[CheckStatistic, ...] = moments
    central = None
    if not moments or kurtosis > _LIGHT:
        central = _central(x, exact, scores[0].parameter, measure)
        own = (moments or central or ())[:1]
        own += moments[1:] if moments and _sd_counts(*moments, kurtosis=kurtosis) else ()
        own += central[1:] if central else ()
    mean, scale = moments or central or scores
    ends = quantiles_of(np.sort(x, None), _ENDS)
    exact_ends = exact.marginal.quantiles(_ENDS, x) if exact.marginal else np.full(2, np.nan)
    # Where there is no sd, the unit is the sd of a normal with the same interval.
    unit = exact.sd if moments else np.ptp(exact_ends) / (2 * special.ndtri(_ENDS[1]))
    # The ends of a discrete parameter jump by whole steps, however small the error.
    is_smooth = exact.marginal and not exact.marginal.pmf
    return replace(
        of_scores(*scores),
        mean_error=float(mean.error),
        mean_error_se=float(mean.se),
        scale_error=float(scale.error),
        scale_error_se=float(scale.se),
        mean=_finite(x.mean()),
        sd=_finite(x.std()),
        lower=_finite(ends[0]),
        upper=_finite(ends[1]),
        reference_mean=_finite(exact.mean),
        reference_sd=_finite(exact.sd),
        reference_lower=_finite(exact_ends[0]),
        reference_upper=_finite(exact_ends[1]),
        tail_error=_finite(max((ends - exact_ends) / unit, key=abs)) if is_smooth else None,
        width_error=_finite(central[1].error) if central else None,
    ), own


def of_scores(mean: CheckStatistic, scale: CheckStatistic) -> ParameterResult:
    return ParameterResult(
        name=mean.parameter,
        mean_error=float(mean.error),
        mean_error_se=float(mean.se),
        scale_error=float(scale.error),
        scale_error_se=float(scale.se),
        ess=float(min(mean.own_ess or mean.ess, scale.own_ess or scale.ess)),
    )


def _finite(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None


def _moments(x: np.ndarray, exact: Exact, scores: Pair) -> tuple[CheckStatistic, ...]:
    """The errors of the mean and the sd, or none where either side has no moments."""
    mean = float(x.mean())
    squares = np.square((x - mean) / exact.sd)
    ratio = float(np.sqrt(squares.mean()))
    if not (np.isfinite(exact.mean) and ratio < 1e50):
        return ()
    errors = (mean - exact.mean) / exact.sd, ratio - 1
    spreads = ratio, float(squares.std()) / (2 * ratio) if ratio else 0.0
    return tuple(
        replace(
            score,
            error=error,
            se=spread / np.sqrt(score.ess),
            deviate=0.0,
            weight=0.0,
            reference_error=score.reference_error + exact.error,
        )
        for score, error, spread in zip(scores, errors, spreads, strict=True)
    )


def _sd_counts(*moments: CheckStatistic, kurtosis: float) -> bool:
    """Even under heavy tails, an sd that is plainly wrong stands in the way of a pass."""
    is_evident = any(abs(s.error) > _EVIDENT * s.se for s in moments)
    # By chance heavy tails give too small an sd, but hardly one that is too large by many errors.
    return bool((is_evident and kurtosis <= HEAVY) or moments[1].error > _EVIDENT * moments[1].se)


def _central(x: np.ndarray, exact: Exact, name: str, measure: Measure) -> Pair | None:
    """The errors of the median and of the width of the central interval, if these can be had."""
    if not (marginal := exact.marginal):
        return None
    levels = _CENTRAL + _STEP * np.array([[0], [-1], [1]])
    quantiles = marginal.quantiles(levels.ravel(), x).reshape(levels.shape)
    if marginal.pmf and (x == x.round()).all():
        # On both sides, each whole number is spread evenly over the numbers that round to it.
        x, whole = x + tie_breaker().uniform(-0.5, 0.5, x.shape), quantiles.round()
        quantiles = whole + 0.5 - (marginal.cdf(whole) - levels) / marginal.pmf(whole)
    elif marginal.pmf and len(np.unique(x)) < _FEW_VALUES:
        return None
    (low, median, high), own = quantiles[0], quantiles_of(np.sort(x, None), _CENTRAL)
    ratio = (own[2] - own[0]) / (high - low)
    if not (np.isfinite(quantiles).all() and ratio < 1e50):
        return None
    slopes = (quantiles[2] - quantiles[1]) / (2 * _STEP * (high - low))
    # To first order, a quantile's error is its slope times the error of the share below it.
    influences = np.array(
        [2 * slopes[1] * (x < own[1]), slopes[0] * (x < own[0]) + slopes[2] * (x > own[2])]
    )
    precision = measure(influences)
    ses = max(ratio, 1.0) * influences.std(axis=(1, 2)) / np.sqrt(precision.ess)
    errors = 2 * (own[1] - median) / (high - low), ratio - 1
    allowed = exact.cdf_error * np.array([2 * slopes[1], slopes[0] + slopes[2]])
    location, scale = (
        CheckStatistic(
            ("mean", "scale")[at],
            name,
            float(errors[at]),
            float(ses[at]),
            float(precision.df[at]),
            0.0,
            float(precision.ess[at]),
            weight=0.0,
            reference_error=float(allowed[at]),
            is_quantile=True,
        )
        for at in (0, 1)
    )
    if exact.size:
        return location.against_table(exact.size), scale.against_table(exact.size)
    return location, scale
