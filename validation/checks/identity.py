"""Bayes' rule as a check without sampling: log p(θ, D) − log p(θ | D) = log p(D) for every θ."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from bayestwin.density.matching import to_matrix, to_values
from bayestwin.errors import InputError
from bayestwin.reference import Reference
from bayestwin.results.records import Blame, Check
from bayestwin.results.verdict import Verdict
from bayestwin.validation.model_density import MappedDensity
from bayestwin.validation.references.distribution import GivenDistribution

# A fault in a tenth of the posterior shows at so many points 99 times in 100.
_POINTS = 48
# Half of the points are thrown this many times as far from the centre, into the tails.
_STRETCHES = (1.0, 1.0, 1.0, 2.0, 4.0, 8.0)
# Sums of many terms, and special functions, lose up to about this many units in the last place.
_ULPS = 1000
_NUDGE = 8 * np.finfo(float).eps
# If rounding alone may move the gap this far, the identity cannot show a wrong model.
_COARSEST = 0.01


@dataclass(frozen=True)
class _Gaps:
    gap: np.ndarray
    allowed: np.ndarray
    theta: np.ndarray


def check_identity(mapped: MappedDensity, reference: Reference, *, seed: int) -> Check:
    parameters = list(reference.marginals)
    free = [index for index, name in enumerate(parameters) if name not in reference.redundant]
    if (size := mapped.density.size) != len(free):
        return _record(
            "fail" if size < len(free) else "inconclusive",
            f"the model has {size} free dimensions and the reference {len(free)}, "
            "so their densities cannot be compared",
        )
    rng = np.random.default_rng(seed)
    with np.errstate(all="ignore"):
        points = _points(mapped, _targets(reference, parameters, seed)[:, free], free)
        found = _gaps(mapped, reference, parameters, free, points, rng)
    if not mapped.density.keeps_constants:
        return _judge(found, None, parameters, "the model drops constants")
    return _judge(found, reference.log_evidence, parameters, "the reference gives no evidence")


def _targets(reference: Reference, parameters: Sequence[str], seed: int) -> np.ndarray:
    if reference.sample:
        draws = reference.sample(_POINTS, chains=1, seed=seed)
        return to_matrix(draws["posterior"].to_dataset(), parameters)[0]
    quantiles = [ppf for m in reference.marginals.values() if (ppf := GivenDistribution.of(m).ppf)]
    if len(quantiles) < len(parameters):
        raise InputError("a reference with logpdf needs sample, or marginals with ppf")
    levels = special.ndtr(np.random.default_rng(seed).normal(size=(len(parameters), _POINTS)))
    return np.array([ppf(p) for ppf, p in zip(quantiles, levels, strict=True)]).T


def _points(mapped: MappedDensity, targets: np.ndarray, free: list[int]) -> np.ndarray:
    """Unconstrained points near the reference's draws. The identity holds wherever they land."""
    centre, spread = np.median(targets, axis=0), np.subtract(*np.quantile(targets, [0.8, 0.2], 0))

    def residual(u: np.ndarray) -> np.ndarray:
        return mapped.theta(u[None])[0, free] - centre

    u = mapped.density.initial_point().astype(float)
    for _ in range(200):
        if np.abs(residual(u) / spread).max() < 0.01:
            break
        solve = np.linalg.pinv(mapped.jacobian(u)[free] / spread[:, None], rcond=0) / spread
        step = solve @ residual(u)
        # Newton's method, damped until the next step would be shorter (Deuflhard's test).
        shorter = (
            trial
            for trial in (u - step / 2**halvings for halvings in range(60))
            if np.linalg.norm(solve @ residual(trial)) < np.linalg.norm(step)
        )
        if (trial := next(shorter, None)) is None:
            break
        u = trial
    solve = np.linalg.pinv(mapped.jacobian(u)[free] / spread[:, None], rcond=0) / spread
    offsets = (targets - centre) @ solve.T
    return u + offsets * np.resize(_STRETCHES, len(targets))[:, None]


def _gaps(
    mapped: MappedDensity,
    reference: Reference,
    parameters: list[str],
    free: list[int],
    points: np.ndarray,
    rng: np.random.Generator,
) -> _Gaps:
    def terms(U: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        theta = mapped.theta(U)
        assert reference.logpdf
        exact = np.asarray(reference.logpdf(to_values(theta, parameters)), float)
        volume, error = mapped.log_volume(U, free)
        return np.array([mapped.density.log_density_as_written(U), -exact, -volume]), theta, error

    at_points, theta, volume_error = terms(points)
    # Moving the input by a few units in the last place shows how much rounding is amplified.
    nudged, *_ = terms(points + _NUDGE * (np.abs(points) + 1) * rng.choice([-1, 1], points.shape))
    log_evidence = reference.log_evidence or 0.0
    size = np.abs(np.nan_to_num(at_points, posinf=0, neginf=0)).sum(axis=0)
    size += abs(log_evidence) + len(free)
    amplified = np.nan_to_num(np.abs(nudged - at_points), posinf=0).sum(axis=0)
    # PyTensor works out a function of an integer constant, such as log 2, in single precision.
    rounding = 8 * np.finfo(np.float32).eps if mapped.density.single_precision else 0.0
    allowed = (_ULPS * np.finfo(float).eps + rounding) * size + 30 * amplified
    allowed += 30 * np.median(amplified) + reference.log_evidence_error
    allowed += 30 * (volume_error + np.nanmedian(volume_error))
    # Where θ has rounded onto the edge of its support, neither side says anything.
    inside = np.isfinite(at_points[2] + volume_error) & (
        np.isfinite(at_points[0]) | np.isfinite(at_points[1])
    )
    for column, marginal in zip(theta.T, reference.marginals.values(), strict=True):
        for edge in GivenDistribution.of(marginal).support:
            inside &= ~np.isclose(column, edge, rtol=1e-9, atol=1e-150)
    return _Gaps(at_points.sum(axis=0)[inside], allowed[inside], theta[inside])


def _judge(found: _Gaps, log_evidence: float | None, parameters: list[str], why_not: str) -> Check:
    """`why_not` says why there is no `log_evidence`, if there is none."""
    gap, allowed = found.gap, found.allowed
    if len(gap) < _POINTS // 4:
        return _record("inconclusive", "too few points have a finite density and Jacobian")
    if not np.isfinite(gap).all():
        count = int((~np.isfinite(gap)).sum())
        message = f"only one of them has a density at {count} of {len(gap)} points"
        return _record("fail", f"model and reference disagree: {message}", "model-or-reference")
    best = allowed.argmin()
    varying = np.abs(gap - gap[best]) > allowed + allowed[best]
    gap = gap - (gap[best] if log_evidence is None else log_evidence)
    worst = (np.abs(gap) / allowed).argmax()
    figures = {"gap": float(gap[worst]), "allowed_gap": float(allowed[worst])}
    if varying.any():
        message = (
            f"model and reference disagree: the gap in log density varies from {gap.min():+.3g} "
            f"to {gap.max():+.3g} nats over {len(gap)} points{_along(found, parameters)}"
        )
        return _record("fail", message, "model-or-reference", **figures)
    if abs(gap[worst]) > allowed[worst]:
        message = (
            f"model and reference disagree by a constant gap of {gap[best]:+.6g} nats: "
            "the posterior is the same, the evidence is not"
        )
        return _record("fail", message, "evidence-constant", **figures)
    if allowed[best] > _COARSEST:
        message = f"rounding alone may move log p by {allowed[best]:.2g} nats; rescale the data"
        return _record("inconclusive", message, **figures)
    message = f"holds to {np.abs(gap).max():.1g} nats at {len(gap)} points in the bulk and tails"
    if log_evidence is None:
        message += f", up to a constant, as {why_not}"
    return _record("pass", message, **figures)


def _along(found: _Gaps, parameters: list[str]) -> str:
    """The parameter whose ranks explain the gap's best, by a cubic."""
    gap = found.gap.argsort().argsort()
    ranks = found.theta.argsort(axis=0).argsort(axis=0) / len(gap)
    misfit = [np.square(np.polyval(np.polyfit(r, gap, 3), r) - gap).sum() for r in ranks.T]
    return f", most of all with {parameters[int(np.argmin(misfit))]}"


def _record(verdict: Verdict, message: str, blame: Blame | None = None, /, **figures: Any) -> Check:
    if verdict == "fail":
        blame = blame or "model-or-reference"
    return Check(
        kind="identity", engine=None, verdict=verdict, message=message, blame=blame, **figures
    )
