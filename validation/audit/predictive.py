"""The data beside data simulated from the prior, or from the posterior."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Literal

import numpy as np

from bayestwin.density.interface import Values
from bayestwin.errors import InputError
from bayestwin.results.audit import PredictiveCheck, Statistic
from bayestwin.validation.audit.description import finite
from bayestwin.validation.audit.draws import affordable
from bayestwin.validation.audit.subject import Subject

SIMULATIONS = 4000
_FEWEST_SIMULATIONS, _QUANTILES = 100, 41
# A prior that is c times too wide lowers the evidence about c times, and a Bayes factor of 100 is
# what Jeffreys called decisive.
WIDE = 100
# Of five normal values, the range is below a fifth of its mean once in 400 times.
_FEWEST_FOR_A_RANGE = 5
# The band ends at the 95% point, so beyond this share of overflows its end is infinite.
_OVERFLOWS = 0.05
# This share of probabilities is within 0.1% of 0 or 1 if their log odds have an sd of 27.
_CERTAIN, _MOSTLY_CERTAIN, _CERTAINTY_DRAWS = 1e-3, 0.8, 400
# Unbounded counts reach their largest simulated value once or a few times in thousands. If this
# share of them does, that value is a bound.
_PILED = 0.05

type Side = Literal["both", "high", "low"]


def _dispersion(sets: np.ndarray) -> np.ndarray:
    """The mean squared Pearson residual. Unlike the sd, it is not swamped by strong predictors."""
    mean, variance = sets[1:].mean(axis=0), sets[1:].var(axis=0)
    # A count that no simulation happened to change is not thereby impossible.
    floor = 1 / len(sets) if (sets == sets.round()).all() else np.finfo(float).tiny
    return np.mean((sets - mean) ** 2 / np.maximum(variance, floor), axis=1)


# Each takes the data in the first row, and a simulated data set in each of the others.
_STATISTICS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "mean": lambda sets: sets.mean(axis=1),
    "median": lambda sets: np.median(sets, axis=1),
    "sd": lambda sets: sets.std(axis=1, ddof=sets.shape[1] > 1),
    "minimum": lambda sets: sets.min(axis=1),
    "maximum": lambda sets: sets.max(axis=1),
    "share of zeros": lambda sets: np.mean(sets == 0, axis=1),
    "dispersion": _dispersion,
}
# Width is measured apart, so only data that are more extreme than a prior allows count here.
_OF_PRIOR: dict[str, Side] = {"median": "both", "sd": "high", "minimum": "low", "maximum": "high"}
# A fitted model lies closer to its own data than to new data, so a low dispersion is no fault.
_OF_POSTERIOR: dict[str, Side] = {
    **dict.fromkeys(("mean", "sd", "minimum", "maximum", "share of zeros"), "both"),
    "dispersion": "high",
}


def observed_by(subject: Subject) -> Values:
    if observed := subject.density.observed():
        return observed
    raise InputError(f"the {subject.density.language} model does not declare its data as observed")


def prior_checks(
    subject: Subject, false_alarm: float, rng: np.random.Generator
) -> tuple[PredictiveCheck, ...]:
    density, observed = subject.density, observed_by(subject)
    if reason := density.why_not("simulation") or density.why_not("prior draws"):
        raise InputError(reason)
    draws = affordable(SIMULATIONS, density.size + sum(x.size for x in observed.values()))
    values = density.constrain(density.draw_prior(draws, rng)) if density.parameters else {}
    simulated = subject.inspection.replicate(values, draws, rng)
    checks = _checks(observed, simulated, _OF_PRIOR, false_alarm)
    if binary := [c.variable for c in checks if _is_binary(simulated[c.variable])]:
        few = {name: x[:_CERTAINTY_DRAWS] for name, x in values.items()}
        terms = subject.inspection.log_likelihood(few, min(draws, _CERTAINTY_DRAWS))
    return tuple(
        _with_certainty(check, observed[check.variable], terms[check.variable])
        if check.variable in binary
        else _with_width(check, observed[check.variable], simulated[check.variable])
        for check in checks
    )


def _is_binary(x: np.ndarray) -> bool:
    return bool(np.isin(x[np.isfinite(x)], (0, 1)).all())


def _with_width(check: PredictiveCheck, y: np.ndarray, simulated: np.ndarray) -> PredictiveCheck:
    """A few values may lie close together by chance, so their size stands in for their range."""
    rows = simulated.reshape(len(simulated), -1)
    rows = rows[np.isfinite(rows).all(axis=1)]
    low = float(np.quantile(rows.min(axis=1), 0.05, method="inverted_cdf"))
    high = float(np.quantile(rows.max(axis=1), 0.95, method="inverted_cdf"))
    y = y.astype(float)
    span = np.ptp(y) if y.size >= _FEWEST_FOR_A_RANGE else max(np.ptp(y), np.abs(y).max())
    width = finite((high - low) / span) if span else None
    is_wide = (width or 0) > WIDE or check.failed > _OVERFLOWS * len(simulated)
    check = replace(check, reach=(low, high), width=width, wide=is_wide)
    return check if is_wide else _with_bounds(check, y, rows)


def _with_bounds(check: PredictiveCheck, y: np.ndarray, rows: np.ndarray) -> PredictiveCheck:
    """Wide priors pile up counts that have two bounds, such as binomial ones, at those bounds.

    They are too wide if the share between the bounds is under a fifth of the data's.
    """
    low, high, y = rows.min(axis=0), rows.max(axis=0), y.ravel()
    free = low < high
    if not free.any() or (rows != rows.round()).any() or np.mean((rows == high)[:, free]) < _PILED:
        return check
    inside, of_data = (float(np.mean(((low < x) & (x < high))[..., free])) for x in (rows, y))
    is_wide = inside < (1 - _MOSTLY_CERTAIN) * of_data
    return replace(check, at_limits=1 - inside, data_at_limits=1 - of_data, wide=is_wide)


def _with_certainty(check: PredictiveCheck, y: np.ndarray, terms: np.ndarray) -> PredictiveCheck:
    """However wide the priors, such data stay in range. It is their probabilities that run out."""
    share = float(np.mean(np.abs(np.exp(terms) - 0.5) > 0.5 - _CERTAIN))
    is_mixed = 10 * _CERTAIN < y.mean() < 1 - 10 * _CERTAIN
    return replace(check, at_limits=share, wide=bool(is_mixed and share > _MOSTLY_CERTAIN))


def posterior_checks(
    observed: Values, simulated: Values, false_alarm: float
) -> tuple[PredictiveCheck, ...]:
    return _checks(observed, simulated, _OF_POSTERIOR, false_alarm)


def _checks(
    observed: Values, simulated: Values, sides: Mapping[str, Side], false_alarm: float
) -> tuple[PredictiveCheck, ...]:
    """The statistics of all variables share `false_alarm` by Bonferroni's rule."""
    checks = [_check(name, y, simulated[name], sides) for name, y in observed.items() if y.size]
    share = false_alarm / max(sum(len(check.statistics) for check in checks), 1)
    return tuple(_flagged(check, share) for check in checks)


def _flagged(check: PredictiveCheck, share: float) -> PredictiveCheck:
    # Data beyond every simulation are flagged, even if the simulations are too few for the share.
    level = max(share, 2 / (check.simulated + 1))
    statistics = tuple(replace(s, flagged=s.p_value <= level) for s in check.statistics)
    return replace(check, level=level, statistics=statistics)


def _check(
    name: str, y: np.ndarray, simulated: np.ndarray, sides: Mapping[str, Side]
) -> PredictiveCheck:
    rows = simulated.reshape(len(simulated), -1)
    rows = rows[np.isfinite(rows).all(axis=1)]
    if len(rows) < _FEWEST_SIMULATIONS:
        raise InputError(
            f"only {len(rows)} of {len(simulated):,} simulations of {name} gave finite numbers"
        )
    sets = np.vstack([y.reshape(1, -1), rows])
    if _is_binary(sets):
        # The mean says all that the other summaries can.
        sides = {"mean": "both", **{name: sides[name] for name in sides.keys() & {"dispersion"}}}
    found = {statistic: _STATISTICS[statistic](sets) for statistic in sides}
    if y.dtype.kind == "f" and rows.all():
        # Rounding makes some continuous data zero, which no simulation ever is.
        found.pop("share of zeros", None)
    points = min(y.size, _QUANTILES)
    probabilities = (np.arange(points) + 0.5) / points
    quantiles = np.sort(sets, axis=1)[:, (probabilities * y.size).astype(int)]
    band = np.quantile(quantiles[1:], [0.05, 0.5, 0.95], axis=0, method="inverted_cdf")
    lower, median, upper = map(tuple, band.tolist())
    return PredictiveCheck(
        variable=name,
        simulated=len(rows),
        failed=len(simulated) - len(rows),
        level=0.0,
        statistics=tuple(
            _statistic(statistic, t[0], t[1:], sides[statistic])
            for statistic, t in found.items()
            if (t != t[0]).any()
        ),
        probabilities=tuple(probabilities.tolist()),
        observed=tuple(quantiles[0].tolist()),
        lower=lower,
        median=median,
        upper=upper,
    )


def _statistic(name: str, observed: float, simulated: np.ndarray, side: Side) -> Statistic:
    """The data count as one more simulation, and ties count for the model."""
    high = (1 + np.sum(~(simulated < observed))) / (1 + len(simulated))
    low = (1 + np.sum(~(simulated > observed))) / (1 + len(simulated))
    lower, upper = map(finite, np.quantile(simulated, [0.025, 0.975], method="inverted_cdf"))
    p_value = {"high": high, "low": low, "both": min(2 * high, 2 * low, 1)}[side]
    return Statistic(
        name=name, observed=finite(observed), lower=lower, upper=upper, p_value=float(p_value)
    )
