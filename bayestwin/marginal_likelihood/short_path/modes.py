"""A reference for each mode that some scout has found."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bayestwin.density.interface import Density
from bayestwin.density.starts import chain_starts
from bayestwin.execution.progress import Progress
from bayestwin.marginal_likelihood.label_switching import Ordered, ordered
from bayestwin.marginal_likelihood.moves.dynamics import Dynamics
from bayestwin.marginal_likelihood.short_path.reference import (
    MOST_CHEAP,
    FittedReference,
    ShortPath,
    grow_reference,
)
from bayestwin.marginal_likelihood.short_path.scouts import Scouts, start_scouts
from bayestwin.results.evidence import Reason

# Each mode costs a fit of its own. So many draws tell whether two fits cover one mode, to 4%.
_MOST_REFERENCES, _COPIES = 12, 128
# A scout belongs to a mode once it has looked like a draw of it so many times in a row.
_MOST_ITERATIONS, _ALONGSIDE, _STEPS, _IN_A_ROW = 80, 30, 5, 4
# A mode whose evidence is this many nats below the best cannot move the sum.
_NEGLIGIBLE = 9.0


@dataclass(frozen=True)
class Mode:
    """`scouts` holds the points of the independent chains that came to this mode."""

    reference: FittedReference
    scouts: np.ndarray

    @property
    def bound(self) -> float:
        """The mean of log p/q under the posterior, which is at least the mode's log evidence."""
        return float(self.reference.log_ratios.mean())


@dataclass(frozen=True)
class Survey:
    """The `modes` of the `density` that matter. So many scouts are `lost`, in no known mode."""

    density: Density
    modes: tuple[Mode, ...]
    lost: int

    @property
    def reasons(self) -> tuple[Reason, ...]:
        reasons = []
        if not all(mode.reference.has_converged for mode in self.modes):
            reasons.append(Reason.of("reference_not_converged"))
        # A mode that one chain alone has found suggests others that none has (Good, 1953).
        if chains := self.lost + sum(len(mode.scouts) == 1 for mode in self.modes):
            reasons.append(Reason.of("modes_not_exhausted", modes=len(self.modes), chains=chains))
        return tuple(reasons)

    @property
    def paths(self) -> list[ShortPath]:
        transports = [mode.reference.transport for mode in self.modes]
        return [
            ShortPath(self.density, own, [other for other in transports if other is not own])
            for own in transports
        ]


def count_scouts(density: Density) -> int:
    return 64 if density.size <= MOST_CHEAP else 32


def surveyed(
    density: Density, rng: np.random.Generator, progress: Progress, also: np.ndarray | None = None
) -> Survey:
    """The modes that chains find from scattered starts, and `also` from these points."""
    starts = chain_starts(density, count_scouts(density), rng, from_prior=True)
    progress(f"  {len(starts)} chains from scattered starts")
    with np.errstate(all="ignore"):
        scouts = start_scouts(density, starts if also is None else np.vstack([starts, also]), rng)
        return _survey(density, scouts, rng, progress)


def _survey(
    density: Density, scouts: Scouts, rng: np.random.Generator, progress: Progress
) -> Survey:
    """Fit a reference about one scout, see which others come to it, and go on with the rest."""
    modes: list[Mode] = []
    waiting = scouts
    for attempt in range(_MOST_REFERENCES):
        if not len(waiting):
            break
        progress(f"  Fitting a reference, with {len(waiting)} of {len(scouts)} chains to place")
        # The most probable point may be in the neck of a funnel, and the least on its way in.
        seed = np.argsort(density.log_density(waiting.U))[len(waiting) * 2 // 3]
        known = None
        scout, is_known = waiting[np.array([seed])], partial(_covered, modes, density)
        for reference in grow_reference(density, scout, _floor(modes), is_known, rng):
            known = next((at for at, m in enumerate(modes) if _is_in(m, density, reference)), None)
            if known is not None or reference.has_converged:
                break
            if modes and len(waiting) > 1:
                # Scouts that are stuck in the same place, such as a funnel's neck, leave together.
                waiting.U[:] = _gathered(density, reference, waiting.U, _ALONGSIDE, rng)[1]
        if known is None:
            known, modes = len(modes), [*modes, Mode(reference, scouts.U[:0])]
        # The scout goes on from the last of its copies that has come to the mode.
        inside = _covered([modes[known]], density, reference.draws[-_COPIES:])
        waiting.U[seed] = reference.draws[-1 - inside[::-1].argmax()]
        has_come, U = _gathered(density, modes[known].reference, waiting.U, _MOST_ITERATIONS, rng)
        has_come[seed] = True
        modes[known] = replace(modes[known], scouts=np.vstack([modes[known].scouts, U[has_come]]))
        waiting = Scouts(U, waiting.steps)[~has_come]
        may_switch = len(waiting) and not attempt and not isinstance(density, Ordered)
        if may_switch and (one_order := ordered(density, reference.draws, rng)):
            # The steps of a relabelled scout are those of other columns, so they start short.
            steps = np.broadcast_to(scouts.steps.min(axis=0), scouts.steps.shape)
            return _survey(one_order, Scouts(one_order.wrap(scouts.U), steps), rng, progress)
    kept = [mode for mode in modes if not mode.bound < _floor(modes)]
    return Survey(density, tuple(kept), len(waiting))


def _floor(modes: list[Mode]) -> float:
    """The log evidence under which a mode is negligible, from a low guess at the best one's."""
    guesses = (m.bound - m.reference.log_ratios.var() for m in modes if m.reference.has_converged)
    return max(guesses, default=-np.inf) - _NEGLIGIBLE


def _is_in(mode: Mode, density: Density, other: FittedReference) -> bool:
    return bool(_covered([mode], density, other.draws[:: len(other.draws) // _COPIES]).mean() > 0.5)


def _covered(modes: list[Mode], density: Density, U: np.ndarray) -> np.ndarray:
    """Whether each point could be a draw of one of the modes."""
    covered = np.zeros(len(U), bool)
    for mode in modes:
        path = ShortPath(density, mode.reference.transport)
        z = path.transport.inverse(U)
        covered |= mode.reference.covers(z, path.log_prior_and_likelihood(z)[1])
    return covered


def _gathered(
    density: Density, reference: FittedReference, U: np.ndarray, most: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Which chains come to the reference's mode under its dynamics, and where they all end."""
    dynamics = Dynamics(density.log_density_and_gradient, reference.transport)
    states, U = dynamics.at(reference.transport.inverse(U)), U.copy()
    longest = min(reference.step, 1.5 / _STEPS)
    rows, sizes, inside = np.arange(len(U)), np.full(len(U), longest), np.zeros(len(U), int)
    for _ in range(most):
        made = dynamics.transition(states, sizes * rng.uniform(0.8, 1.2, len(rows)), _STEPS, rng)
        states, sizes = made.states, np.minimum(sizes * np.where(made.accepted, 1.4, 0.4), longest)
        U[rows[made.accepted]] = states.U[made.accepted]
        inside[rows] = (inside[rows] + 1) * reference.covers(states.z, states.log_ratio)
        outside = inside[rows] < _IN_A_ROW
        if not outside.any():
            break
        states, rows, sizes = states[outside], rows[outside], sizes[outside]
    return inside >= _IN_A_ROW, U
