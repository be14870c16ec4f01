"""Quadrature of a model's own density as its reference."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from bayestwin.analytic.quadrature.integration import QuadratureError, integrate
from bayestwin.analytic.quadrature.tables import JointScores
from bayestwin.execution.seeds import derive_seed
from bayestwin.validation.case import Case
from bayestwin.validation.references.estimates import Draws
from bayestwin.validation.references.inspection import density_for
from bayestwin.validation.references.protocol import Declined, Reference
from bayestwin.validation.settings import Settings

if TYPE_CHECKING:
    from bayestwin.validation.references.own_density import OwnDensity

MAX_DIMENSIONS = 5
_SCOPE = (
    "The reference is quadrature of the model's own density. A pass shows that the engines "
    "reproduce that density, on these data and at these settings. It does not show that the model "
    "is the one that you meant, nor rule out a mode too narrow for a search from the prior to find."
)
_STARTS, _CANDIDATES = 2048, 2**16
# Points times observations, which bounds the time that large data take.
_WORK, _FEWEST_POINTS, _MOST_POINTS = 2**29, 2**16, 2**21
# Enough draws to say, when an engine fails, what the correlations should have been.
_DRAWS = 1000


def by_quadrature(case: Case, settings: Settings) -> Reference:
    """There is no `logpdf`, as an identity between the model and itself could not fail."""
    density = density_for(case.density)
    if density.plain.size > MAX_DIMENSIONS:
        raise Declined(
            f"it takes {MAX_DIMENSIONS} dimensions, and the model has {density.plain.size}"
        )
    seed = derive_seed(settings.seed, case.name, "quadrature")
    try:
        return _integrated(density, settings.tolerance, seed)
    except QuadratureError as reason:
        raise Declined(str(reason)) from reason


def _scores(scores: JointScores, values: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    X = np.concatenate([np.atleast_3d(x) for x in values.values()], axis=-1)
    return dict(zip(scores.names, np.moveaxis(scores(X), -1, 0), strict=True))


def _integrated(density: OwnDensity, tolerance: float, seed: int) -> Reference:
    points = int(np.clip(_WORK / max(density.observations, 1), _FEWEST_POINTS, _MOST_POINTS))
    found = integrate(
        density.plain.log_density,
        _starts(density, points, np.random.default_rng(seed)),
        quantities=lambda U: dict(zip(density.varying, density.values(U).T, strict=True)),
        error=min(tolerance / 100, 1e-3),
        max_points=points,
        seed=seed,
    )
    error = found.log_integral_error + 4 * density.plain.constant_se
    draws = density.values(
        found.draw(density.plain.log_density, _DRAWS, np.random.default_rng(seed))
    )
    return Reference(
        marginals=found.marginals,
        entries=density.entries,
        constants=density.constants,
        dims=density.dims,
        density=density.plain if density.plain.derived else None,
        cdf_error=found.cdf_error,
        log_evidence=found.log_integral if density.is_proper else None,
        log_evidence_error=error,
        normal_scores=partial(_scores, found.scores),
        draws=Draws(parameters=density.varying, matrix=draws[None]),
        blame="engine",
        scope=_SCOPE,
        description=(
            f"Quadrature of the model's own density on {found.points:,} points, good to "
            f"{found.cdf_error:.1g} in a probability"
            + (f" and {error:.1g} nats in the log evidence" if density.is_proper else "")
        ),
    )


def _starts(density: OwnDensity, points: int, rng: np.random.Generator) -> np.ndarray:
    """Draws from the prior. Some are thrown further, and some are the best of many more."""
    count = _STARTS if points > 4 * _FEWEST_POINTS else _STARTS // 4
    U = density.with_prior.draw_prior(min(_CANDIDATES, points // 4), rng)
    U = U[np.isfinite(U).all(axis=1)]
    if len(U) < count:
        raise Declined("most draws from the prior overflow or underflow")
    starts, centre = U[:count].copy(), np.median(U, axis=0)
    # Data can outweigh a prior by any amount, and so put a mode where it has no draws.
    far = starts[1::4]
    starts[1::4] = centre + (far - centre) * 2 ** rng.uniform(1, 5, (len(far), 1))
    best = np.argsort(-density.plain.log_density(U))[: count // 64]
    starts[: 4 * len(best) : 4] = U[best]
    return starts
