"""The posterior check: draws against a reference's marginal and conditional distributions."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from bayestwin.errors import InputError
from bayestwin.results.records import Check, CheckKind, ParameterResult
from bayestwin.results.verdict import Verdict
from bayestwin.validation.checks import plot_data, wording
from bayestwin.validation.checks.stages import Look, Rule
from bayestwin.validation.checks.statistics import (
    Statistic,
    chain_precision,
    dependence,
    location_and_scale,
    run_precision,
    tails,
)
from bayestwin.validation.matching import to_values

# Below this ESS, ArviZ's estimate of it is too unsteady to reject or to pass on.
MIN_ESS = 400
# Adaptive SMC is consistent but not unbiased, so this share of the tolerance is no fault in it.
SMC_ALLOWANCE = 0.1
_PLOTTED = 4
# Φ⁻¹ of the smallest probability that a float holds.
_LARGEST_SCORE = 38.0


@dataclass(frozen=True)
class PosteriorTest:
    """`particles` says that each chain is an independent SMC run. `kind` labels the record."""

    reference: Any
    engine: str
    tolerance: float
    rule: Rule
    particles: bool = False
    kind: CheckKind = "posterior"

    def look(self, draws: np.ndarray, *, seed: int = 0, weak: str | None = None) -> Look:
        """Judge draws (chain, draw, parameter). `seed` breaks the ties of discrete quantities."""
        marginals, tolerances = self._marginals, self._tolerances
        columns = dict(zip(marginals, np.moveaxis(draws, -1, 0).copy(), strict=True))
        if outside := _outside_support(marginals, columns):
            return Look([], self.rule, tolerances, self._bare, impossible=outside)
        if draws.shape[1] < 4 or (self.particles and len(draws) < 2):
            return Look([], self.rule, tolerances, self._bare, weak="too few draws to judge")

        rng = np.random.default_rng(seed)
        measure = run_precision if self.particles else chain_precision
        scores = {name: normal_scores(marginals[name], x, rng) for name, x in columns.items()}
        statistics: list[Statistic] = []
        for name, z in scores.items():
            mean, scale = location_and_scale(name, z, measure)
            statistics += tails(name, z, measure, (mean, scale))
            statistics += mean, in_proportion(scale, marginals[name], columns[name], z)
        if len(scores) > 1 and hasattr(self.reference, "normal_scores"):
            joint = self.reference.normal_scores(to_values(draws, list(marginals)))
            stacked = np.clip(list(joint.values()), -_LARGEST_SCORE, _LARGEST_SCORE)
            if count := int(np.isnan(stacked).any(axis=0).sum()):
                outside = f"{count:,} draws lie outside the joint support of the parameters"
                return Look([], self.rule, tolerances, self._bare, impossible=outside)
            for name, z in zip(joint, stacked, strict=True):
                if name not in scores or not np.allclose(z[:, :8], scores[name][:, :8]):
                    statistics += location_and_scale(name, z, measure, conditional=True)
            statistics += dependence(list(joint), stacked, measure)

        slowest = min((s for s in statistics if s.kind in ("mean", "scale")), key=lambda s: s.ess)
        if not self.particles and slowest.ess < MIN_ESS:
            weak = weak or f"{slowest.parameter} has an ESS of {slowest.ess:.0f}, under {MIN_ESS}"
        statistics = [self._allowing(s, tolerances.get(s.kind)) for s in statistics]
        describe = partial(self._describe, columns, scores)
        return Look(statistics, self.rule, tolerances, describe, weak=weak)

    def broken(self, message: str) -> Look:
        return Look([], self.rule, {}, self._bare, broken=message)

    @property
    def _marginals(self) -> Mapping[str, Any]:
        return self.reference.marginals

    @property
    def _tolerances(self) -> dict[str, float]:
        return {"mean": self.tolerance, "scale": self.tolerance / 2, "dependence": self.tolerance}

    def _allowing(self, statistic: Statistic, tolerance: float | None) -> Statistic:
        """Carry the reference's own error, and SMC's small bias, into a statistic."""
        # An error ε in a CDF moves a 1% tail by ε, and a score's moments by a few ε.
        error = getattr(self.reference, "cdf_error", 0.0) * (4 if tolerance else 1)
        allowance = SMC_ALLOWANCE * (tolerance or self.tolerance / 40) if self.particles else 0.0
        return statistic.allowing(error, bias=allowance)

    def _bare(self, look: Look, verdict: Verdict) -> Check:
        message = look.broken or look.impossible or look.weak or ""
        return Check(kind=self.kind, engine=self.engine, verdict=verdict, message=message)

    def _describe(
        self,
        columns: Mapping[str, np.ndarray],
        scores: Mapping[str, np.ndarray],
        look: Look,
        verdict: Verdict,
        remedy: str | None = None,
    ) -> Check:
        own = {(s.parameter, s.kind): s for s in look.statistics if not s.conditional}
        flagged = {name for s in look.rejected for name in (s.parameter, s.other)}
        parameters = {
            name: _in_own_units(self._marginals[name], x, own[name, "mean"], own[name, "scale"])
            for name, x in columns.items()
        }
        suspicion = {
            name: (name in flagged, abs(p.mean_error) + 2 * abs(p.scale_error))
            for name, p in parameters.items()
        }
        for name in sorted(scores, key=suspicion.__getitem__)[-_PLOTTED:]:
            parameters[name] = replace(
                parameters[name],
                density=plot_data.density_plot(self._marginals[name], columns[name]),
                ecdf=plot_data.ecdf_plot(special.ndtr(scores[name]), parameters[name].ess),
            )
        shape = next(iter(columns.values())).shape
        return Check(
            kind=self.kind,
            engine=self.engine,
            verdict=verdict,
            message=wording.about_draws(look, verdict, parameters, shape, self.particles, remedy),
            mean_bound=look.bound("mean"),
            scale_bound=look.bound("scale"),
            parameters=tuple(replace(p, flagged=p.name in flagged) for p in parameters.values()),
        )


def normal_scores(marginal: Any, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Φ⁻¹(F(x)), which is N(0, 1) for right draws whatever the tails of F."""
    below = np.asarray(marginal.cdf(x), float)
    if hasattr(marginal, "pmf"):
        below = below - rng.random(x.shape) * marginal.pmf(x)
    if np.isnan(below).any():
        raise InputError(f"the reference's cdf is not a number at {x[np.isnan(below)][0]:g}")
    z = special.ndtri(np.clip(below, 0, 1))
    # Near 1, a CDF has lost the digits that the survival function keeps.
    if not hasattr(marginal, "pmf") and hasattr(marginal, "sf") and (far := z > 4).any():
        z[far] = -special.ndtri(marginal.sf(x[far]))
    return np.clip(z, -_LARGEST_SCORE, _LARGEST_SCORE)


def _outside_support(marginals: Mapping[str, Any], columns: Mapping[str, np.ndarray]) -> str | None:
    for name, x in columns.items():
        low, high = getattr(marginals[name], "support", lambda: (-np.inf, np.inf))()
        if (outside := (x < low) | (x > high)).any():
            return (
                f"{name}: {outside.sum():,} of {x.size:,} draws lie outside its support "
                f"[{low:g}, {high:g}], such as {x[outside][0]:.6g}"
            )
    return None


def in_proportion(scale: Statistic, marginal: Any, x: np.ndarray, z: np.ndarray) -> Statistic:
    """An error in the scale of the scores z, as one in the scale of the parameter x."""
    response = _response_to_scale(marginal, x, z)
    return replace(scale, error=scale.error / response, se=scale.se / response)


def _response_to_scale(marginal: Any, x: np.ndarray, z: np.ndarray) -> float:
    """How far the scores' sd moves when the parameter's does, if less than in proportion.

    Scores pull heavy tails in: at 3 degrees of freedom, a 5% error in scale moves them by 3.5%.
    """
    if hasattr(marginal, "pmf"):
        return 1.0
    step, shrink = max(x.size // 2000, 1), 0.02
    x, z = x.ravel()[::step], z.ravel()[::step]
    centre = np.median(x)
    shrunk = normal_scores(marginal, centre + (1 - shrink) * (x - centre), np.random.default_rng(0))
    return float(np.clip((1 - shrunk.std() / z.std()) / shrink, 0.2, 1.0)) if z.std() > 0 else 1.0


def _in_own_units(
    marginal: Any, x: np.ndarray, mean: Statistic, scale: Statistic
) -> ParameterResult:
    """Errors in the parameter itself where it has moments, and in its scores where not."""
    exact_mean, exact_sd = (
        float(value) if np.isfinite(value := getattr(marginal, moment, lambda: np.nan)()) else None
        for moment in ("mean", "std")
    )
    sd = float(x.std())
    result = ParameterResult(
        name=mean.parameter,
        mean_error=float(mean.error),
        mean_error_se=float(mean.se),
        scale_error=float(scale.error),
        scale_error_se=float(scale.se),
        ess=float(min(mean.ess, scale.ess)),
        mean=float(x.mean()),
        sd=sd if np.isfinite(sd) else None,
        reference_mean=exact_mean,
        reference_sd=exact_sd,
    )
    if exact_mean is None or not exact_sd or not 0 < sd < 1e50 * exact_sd:
        return result
    standard = (x - x.mean()) / exact_sd
    return replace(
        result,
        mean_error=float(x.mean() - exact_mean) / exact_sd,
        mean_error_se=float(standard.std() / np.sqrt(mean.ess)),
        scale_error=sd / exact_sd - 1,
        scale_error_se=float(np.square(standard).std() / np.sqrt(scale.ess) / (2 * sd / exact_sd)),
    )
