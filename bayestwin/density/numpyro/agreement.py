"""Compare our density with NumPyro's own evaluation, before anything relies on it.

Ours is compiled once, for batches. NumPyro's here runs the user's function afresh at each point,
line by line, with nothing put in but the parameters.
"""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING

import jax.numpy as jnp
import numpy as np
from numpyro import handlers
from scipy import optimize

from bayestwin.errors import InputError

if TYPE_CHECKING:
    from bayestwin.density.numpyro.adapter import NumPyroDensity

# Where NumPyro starts a chain, and the tails. Each point has its own state of the discrete
# parameters. So many steps uphill from the first bring one more point near the posterior's bulk.
_RADII, _STEPS = (2, 2, 6, 12), 30
# Compiling reorders sums. These allow for that in 64 bits, and in 32 where the data have those.
_ROUNDING, _SINGLE_ROUNDING = 1e-7, 1e-3


def require_agreement(density: NumPyroDensity) -> None:
    """Raise `InputError` if the two differ. It is to be called with 64-bit floats enabled."""
    points = _points(density)
    for u in (*points, _uphill(density, points[0])):
        try:
            own = _own_evaluation(density, u)
        except ValueError:
            # Only outside compiled code does NumPyro refuse a distribution's parameters.
            continue
        ours = density.log_density(u[None])[0]
        if not np.isfinite([ours, own]).any() or _is_close(ours, own, _ROUNDING):
            continue
        if not (density.single_precision and _is_close(ours, own, _SINGLE_ROUNDING)):
            raise InputError(
                f"the NumPyro function gives a log density of {own:.8g} when it is run, and of "
                f"{ours:.8g} at the same point when it is compiled; it must give the same result "
                "each time, so make any random numbers outside it"
            )


def _points(density: NumPyroDensity) -> np.ndarray:
    U = np.random.default_rng(0).uniform(-1, 1, (len(_RADII), density.size)) * np.c_[list(_RADII)]
    for seed, u in enumerate(U if density.discrete else ()):
        sites = density.program.sites.run(seed)
        states = [np.ravel(sites[name]["value"]) for name in density.discrete]
        u[density.discrete_columns] = np.concatenate(states)
    return U


def _uphill(density: NumPyroDensity, u: np.ndarray) -> np.ndarray:
    def loss(x: np.ndarray) -> tuple[float, np.ndarray]:
        log_p, gradient = density.log_density_and_gradient(x[None])
        return -log_p[0], -np.nan_to_num(gradient[0])

    if not density.size:
        return u
    with np.errstate(all="ignore"):
        return optimize.minimize(
            loss, u, jac=True, method="L-BFGS-B", options={"maxiter": _STEPS}
        ).x


def _own_evaluation(density: NumPyroDensity, u: np.ndarray) -> float:
    free = density.program.split(jnp.asarray(u))
    whole = {name: free.pop(name).astype(int) for name in density.discrete}
    with warnings.catch_warnings(action="ignore"):
        model = handlers.condition(density.function, whole)
        return float(density.program.as_numpyro_sees(model, free))


def _is_close(ours: float, own: float, share: float) -> bool:
    return bool(np.isclose(ours, own, rtol=share, atol=share))
