"""Errors in a parameter's own mean and sd, which is what a pass makes its claim about.

Normal scores pull a far mode in, so it may move no score and yet rule the variance. These errors
therefore count against a pass. They never reject, as heavy tails would raise false alarms.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from bayestwin.results.records import ParameterResult
from bayestwin.validation.checks.statistics import Statistic

# Up to the first kurtosis, that of a t with 6 degrees of freedom, an sd takes at most 2.5 times
# the draws that a normal's takes. Beyond the second, its standard error cannot be estimated.
_LIGHT, HEAVY = 6.0, 20.0
# Chance gives an error of this many standard errors about once in 15,000 parameters.
_EVIDENT = 4.0


def kurtosis_of(x: np.ndarray) -> float:
    squares = np.square(x - x.mean())
    return float(np.nan_to_num(np.square(squares / squares.mean()).mean(), nan=np.inf))


def in_own_units(
    x: np.ndarray, exact: tuple[float, float], mean: Statistic, scale: Statistic
) -> tuple[ParameterResult, bool]:
    """Errors in the parameter itself and True, or in its scores where it has no moments."""
    exact_mean, exact_sd, own_mean, sd = (
        float(value) if np.isfinite(value) else None for value in (*exact, x.mean(), x.std())
    )
    result = replace(
        of_scores(mean, scale),
        mean=own_mean,
        sd=sd,
        reference_mean=exact_mean,
        reference_sd=exact_sd,
    )
    if exact_mean is None or not exact_sd or not sd or sd > 1e50 * exact_sd:
        return result, False
    standard = (x - x.mean()) / exact_sd
    return replace(
        result,
        mean_error=float(x.mean() - exact_mean) / exact_sd,
        mean_error_se=float(standard.std() / np.sqrt(mean.ess)),
        scale_error=sd / exact_sd - 1,
        scale_error_se=float(np.square(standard).std() / np.sqrt(scale.ess) / (2 * sd / exact_sd)),
    ), True


def of_scores(mean: Statistic, scale: Statistic) -> ParameterResult:
    return ParameterResult(
        name=mean.parameter,
        mean_error=float(mean.error),
        mean_error_se=float(mean.se),
        scale_error=float(scale.error),
        scale_error_se=float(scale.se),
        ess=float(min(mean.own_ess or mean.ess, scale.own_ess or scale.ess)),
    )


def own_bounds(
    result: ParameterResult,
    scores: tuple[Statistic, Statistic],
    kurtosis: float,
    tolerances: Mapping[str, float],
    miss: float,
) -> tuple[Statistic, ...]:
    """The own errors that a pass must bound, or none if the tails are too heavy for that."""
    errors = (result.mean_error, result.mean_error_se), (result.scale_error, result.scale_error_se)
    own = tuple(
        replace(statistic, error=error, se=se, deviate=0.0, weight=0.0)
        for statistic, (error, se) in zip(scores, errors, strict=True)
    )
    are_bounded = all(s.bound(miss) < tolerances[s.kind] for s in own)
    is_evident = any(abs(s.error) > _EVIDENT * s.se for s in own)
    # By chance heavy tails give too small an sd, but hardly one that is too large by many errors.
    is_too_wide = own[1].error > _EVIDENT * own[1].se
    is_light = kurtosis <= (HEAVY if are_bounded or is_evident else _LIGHT)
    return own if is_light or is_too_wide else ()
