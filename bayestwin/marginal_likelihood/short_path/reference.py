"""A reference density q for one mode, and the path from q to the posterior as a `Density`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import sqrt

import numpy as np

from bayestwin.density.interface import Density, Parameter
from bayestwin.maps.fitting import MOST_DENSE, fit_transport
from bayestwin.maps.layers import Rescale, Transport, log_standard_normal
from bayestwin.marginal_likelihood.moves.dynamics import Dynamics, States, tuned
from bayestwin.marginal_likelihood.short_path.scouts import Scouts

# The chains move together in one batch. Each round of fitting goes on from the last, so needs
# little burn-in.
_CHAINS, _MOST_ROUNDS, _BURN_IN = 128, 24, 2
# The fitting ends after so many rounds of little gain.
_MOST_SLIGHT_ROUNDS = 6
# The points of a fit grow from round to round, as a rough map does not repay many.
_FIRST_POINTS, _LAST_POINTS, _LAST_POINTS_PER_COLUMN = 512, 3072, 12
# The points of one fit take at most 72 MB.
_MOST_NUMBERS = 9_000_000
# Up to this many parameters there are twice the points, and a second fit to them.
_MOST_REFITTED = 200
# Up to this many, more scouts, more moves and a check of the prior cost little.
MOST_CHEAP = 128
# So many draws judge a fit, by the spread of log p/q with its upper tail. Under the first bound no
# more refitting pays, and under the second none that has used the most points.
_JUDGED, _SMALL_SPREAD, _FAIR_SPREAD = 1536, 0.25, 2.4


@dataclass(frozen=True)
class FittedReference:
    """q is the image of N(0, I) under the `transport`. `step` suits the dynamics under it.

    `draws` are of the posterior's mode and came after the fit, and `log_ratios` is log p/q at them.
    It `has_converged` if they are spread as q's own draws are, and refitting has stopped gaining.
    """

    transport: Transport
    step: float
    draws: np.ndarray
    log_ratios: np.ndarray
    has_converged: bool

    def covers(self, z: np.ndarray, log_ratio: np.ndarray) -> np.ndarray:
        """Whether each point could be one of the draws. In another mode p/q is far larger."""
        low, high = np.quantile(self.log_ratios, [0.002, 0.998])
        margin, size = 1 + (high - low) / 4, z.shape[1]
        is_near = np.einsum("ij,ij->i", z, z) < 1.1 * size + 5 * sqrt(2 * size) + 10
        return is_near & (low - margin < log_ratio) & (log_ratio < high + margin)


def grow_reference(
    density: Density,
    scout: Scouts,
    floor: float,
    is_known: Callable[[np.ndarray], np.ndarray],
    rng: np.random.Generator,
) -> Iterator[FittedReference]:
    """Copies of one scout spread through its mode, while q is refitted to them round by round.

    A mode whose log evidence is under the `floor` does not matter, and gets only a rough fit.
    Copies that come to a point that `is_known` to lie in another mode are left out, while they
    are the fewer. One fit to both groups would suit neither.
    """
    U, step = np.repeat(scout.U, _CHAINS, axis=0), 0.1
    transport = Transport([Rescale(scout.U[0], scout.steps[0] / step)])
    points, last, is_cheap = _FIRST_POINTS, _LAST_POINTS, density.size <= _MOST_REFITTED
    if is_cheap:
        last *= 2
    elif density.size <= MOST_DENSE:
        last = max(last, min(_LAST_POINTS_PER_COLUMN * density.size, _MOST_NUMBERS // density.size))
    spread, full_fits, slight_rounds = np.inf, 0, 0
    earlier = np.empty((2, 0, density.size))
    for _ in range(_MOST_ROUNDS):
        dynamics = Dynamics(density.log_density_and_gradient, transport)
        kept, step = _sampled(dynamics, dynamics.at(transport.inverse(U)), step, _BURN_IN, rng)
        # The last fits need points in the stiff regions too.
        dynamics = replace(dynamics, refinements=int(points == last))
        kept, step = _sampled(dynamics, kept[-1], step, min(points, _JUDGED) // _CHAINS, rng)
        if 0 < (has_left := is_known(kept[-1].U)).mean() < 0.5:
            kept = [states[np.resize(np.flatnonzero(~has_left), _CHAINS)] for states in kept]
        judged = States.of_chains(kept)
        low, high = np.quantile(judged.log_ratio, [0.16, 0.995])
        before, spread = spread, (high - low) / 3.6
        is_level = spread < _FAIR_SPREAD or spread > 0.8 * before
        is_slight = judged.log_ratio.mean() < floor
        is_enough = is_slight or spread < _SMALL_SPREAD or (full_fits > is_cheap and is_level)
        has_converged = is_enough and _is_standard(judged.z, 0.4)
        yield FittedReference(transport, step, judged.U, judged.log_ratio, has_converged)
        # Deep in the neck of a funnel the copies never settle, and a fit to them only gets worse.
        if (slight_rounds := slight_rounds + is_slight) == _MOST_SLIGHT_ROUNDS:
            return

        more, step = _sampled(dynamics, kept[-1], step, points // _CHAINS - len(kept), rng)
        U, step = [*kept, *more][-1].U, min(2 * step, max(step, 0.5))
        draws, gradients = _usable([*kept, *more])
        del more
        if is_cheap and points == last:
            # Each fit lets the chains go further into the tails, where the next needs most points.
            draws, gradients = earlier = np.hstack([[draws, gradients], earlier[:, :last]])
        transport, full_fits = (
            fit_transport(draws, gradients, quick=is_slight),
            full_fits + (points == last),
        )
        # Large rounds are wasted while the chains are still on their way.
        if (_is_standard(judged.z, 0.8) and not is_slight) or points < min(4 * density.size, last):
            points = 2 * points if 3 * points < last else last


def _sampled(
    dynamics: Dynamics, states: States, step: float, count: int, rng: np.random.Generator
) -> tuple[list[States], float]:
    kept = []
    for _ in range(count):
        made = dynamics.step(states, step, rng)
        states, step = made.states, tuned(step, made)
        kept.append(states)
    return kept, step


def _usable(kept: list[States]) -> tuple[np.ndarray, np.ndarray]:
    drawn = States.of_chains(kept)
    rows = np.isfinite(drawn.gradient).all(axis=1) & np.isfinite(drawn.log_ratio)
    return drawn.U[rows], drawn.gradient[rows]


def _is_standard(z: np.ndarray, within: float) -> bool:
    return bool(np.abs([z.mean(axis=0) / 1.5, np.log(z.std(axis=0))]).max() < within)


class ShortPath(Density):
    """The model in a reference's coordinates, with N(0, I) as its prior and p/q as its likelihood.

    Its evidence is the model's. With `rivals`, the references of other modes, it is that of the
    region in which q is the largest of them, so that the modes' evidences add up.
    """

    keeps_constants = True

    def __init__(self, density: Density, transport: Transport, rivals: Sequence[Transport] = ()):
        self.parameters = (Parameter("z", (density.size,)),)
        self.transport, self._density, self._rivals = transport, density, rivals

    def draw_prior(self, n: int, rng: np.random.Generator) -> np.ndarray:
        return rng.standard_normal((n, self.size))

    def log_density(self, U: np.ndarray) -> np.ndarray:
        return np.add(*self.log_prior_and_likelihood(U))

    def log_prior_and_likelihood(self, U: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        points, log_det, _ = self.transport.push(U)
        prior = log_standard_normal(U)
        return prior, self._log_ratio(points, self._density.log_density(points), prior - log_det)

    def log_density_and_gradient(self, U: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        points, log_det, pullback = self.transport.push(U)
        log_p, gradient = self._density.log_density_and_gradient(points)
        prior = log_standard_normal(U)
        return prior + self._log_ratio(points, log_p, prior - log_det), pullback(gradient)

    def _log_ratio(self, points: np.ndarray, log_p: np.ndarray, log_q: np.ndarray) -> np.ndarray:
        counts = np.isfinite(log_p - log_q)
        for rival in self._rivals:
            counts &= ~(rival.log_density(points) > log_q)
        return np.where(counts, log_p - log_q, -np.inf)
