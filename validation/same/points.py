"""Where two densities are compared: in one posterior's bulk, and far out from it."""

from __future__ import annotations

import numpy as np

from bayestwin.density.interface import Density
from bayestwin.density.stand_in import with_a_prior
from bayestwin.engines.base import EngineSettings
from bayestwin.engines.nutpie_nuts import calling, sampler_of
from bayestwin.errors import InputError, describe_error
from bayestwin.marginal_likelihood.dequantised import dequantised
from bayestwin.marginal_likelihood.tempering import run_smc
from bayestwin.validation.same.gaps import comes_back
from bayestwin.validation.same.pairing import columns_by_name

# A short, shallow run of NUTS: its points need only lie in the bulk.
_CHAINS, _TUNE, _DRAWS, _DEPTH = 2, 150, 300, 8
# Distances from the bulk, in its own scale, and then values of the coordinates themselves.
_STRETCHES = (3, 8, 24, 100)
_MAGNITUDES = (0.5, 2, 6, 15, 100, 1e4, 1e6)
_SCATTERED, _CHECKED = 8, 50


class NoPosteriorPoints(Exception):
    """A model could not be sampled, as happens when a slip leaves its posterior improper."""


def posterior_points(density: Density, rng: np.random.Generator) -> np.ndarray:
    """A short run. It has only to find the bulk, and to size a difference roughly."""
    try:
        U = _sampled(density, rng)
    except (ArithmeticError, RuntimeError, InputError) as error:
        raise NoPosteriorPoints(describe_error(error)) from error
    if not comes_back(density, U[:: len(U) // _CHECKED]).mean() > 0.5:
        raise NoPosteriorPoints("its draws run off to infinity or onto a bound")
    return U


def _sampled(density: Density, rng: np.random.Generator) -> np.ndarray:
    particles = max(2000, 40 * density.size)
    if density.discrete:
        spread = dequantised(density)
        return spread.to_base(run_smc(spread, particles, rng).particles)
    if not density.has("gradient"):
        return run_smc(with_a_prior(density), particles, rng).particles
    sample = sampler_of(calling(density), EngineSettings(tune=_TUNE, options={"maxdepth": _DEPTH}))
    fit = sample(draws=_DRAWS, chains=_CHAINS, seed=int(rng.integers(2**31)))
    return density.wrap(np.asarray(fit["posterior"]["u"]).reshape(-1, density.size))


def tail_points(
    density: Density, bulk: np.ndarray, anchor: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """All parameters moved out together, then each one alone, then draws from the prior."""
    whole = density.discrete_columns

    def offsets(count: int) -> np.ndarray:
        return rng.choice(bulk, count) - bulk.mean(axis=0)

    stretches = np.outer(_STRETCHES, [1, -1]).reshape(-1, 1)
    magnitudes = np.outer(_MAGNITUDES, [1, -1]).reshape(-1, 1)
    together = np.repeat(stretches, _SCATTERED // 2, axis=0)
    # A vague prior shows only far from the data, and there only if a wide scale forgives the fit.
    wide = np.exp(rng.uniform(0, 7, (4 * _SCATTERED, 1)))
    points = [
        anchor + together * offsets(len(together)),
        rng.uniform(-2, 2, (_SCATTERED, density.size)),
    ]
    drawn = density.draw_prior(200, rng) if density.has("prior draws") else bulk
    is_logarithm = _is_logarithm(density, anchor)
    scattered = wide * rng.normal(size=(len(wide), density.size))
    points.append(np.where(is_logarithm, anchor + np.log(wide), anchor + scattered))
    points = [np.where(whole, rng.choice(bulk, len(each)), each) for each in points]
    for own in columns_by_name(density).values():
        if (own & whole).any():
            ends = drawn.min(axis=0), drawn.max(axis=0)
            alone = np.array([ends[0] - 1, *ends, ends[1] + 1])
        else:
            alone = np.vstack(
                [anchor + stretches * offsets(len(stretches)), magnitudes + 0 * anchor]
            )
        points.append(np.where(own, alone, anchor))
    U = np.vstack([*points, drawn[: 4 * _SCATTERED]])
    return U[np.isfinite(U).all(axis=1)]


def _is_logarithm(density: Density, u: np.ndarray) -> np.ndarray:
    """Which columns belong to a parameter that has constraints, as a scale has."""
    values, columns = density.constrain(u[None]), columns_by_name(density)
    flags = [
        not np.array_equal(np.sort(values[n], None), np.sort(u[at])) for n, at in columns.items()
    ]
    return np.repeat(flags, density.widths)
