"""A field that is close to Gaussian given the rest. Weights correct Laplace's conditional."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from bayestwin.derivation.annealing import (
    GRADIENT_WORK,
    Schedule,
    Target,
    cheapest_schedule,
    variance_of,
)
from bayestwin.derivation.laplace import Laplace, Peaks
from bayestwin.derivation.linear_start import can_follow, linear_start
from bayestwin.derivation.other_modes import climbs_to_others, that_matter, unseen_mass
from bayestwin.derivation.remainder import Remainder
from bayestwin.derivation.rules.gaussian import GaussianConditional
from bayestwin.derivation.rules.rule import Correction, Names, Proposal
from bayestwin.errors import NotDerivable
from bayestwin.integration.nodes import Weighted
from bayestwin.maps.layers import Pushed
from bayestwin.results.derivation import Step

# A smaller field is no gain over the outer integral. A larger variable is no hyperparameter.
_LEAST_FIELD, _LARGEST_HYPERPARAMETER = 8, 10
# A climb from a start nearby takes about so many gradients beside its Hessian, and one that tries
# for other modes is made so many times, at each of so many values of the rest.
_USUAL_STEPS, _CLIMBS, _CLIMBED_POINTS = 10, 8, 3
# The variance of the log weights is measured on so many draws, which is to within 15%, at so
# many values of the rest. Below the last figure it is not worth a shift.
_PILOT_DRAWS, _PILOT_POINTS, _SMALL_VARIANCE = 256, 8, 0.1
# About so many draws share the work of one conditional.
_USUAL_SHARING = 12


class Latent(Proposal):
    """Its own density is Laplace's approximation. `weighted_draws` estimates the true one."""

    name = "latent"

    def __init__(self, base: Remainder, variables: Names) -> None:
        super().__init__(base, variables)
        self._laplace, self._schedule = Laplace(base, self.variables), Schedule()
        self._shift = np.zeros(len(self.removed))
        self._near: Peaks | None = None
        self._start = lambda points: base.structure().example[self.removed]

    @classmethod
    def matches(cls, base: Remainder) -> Iterator[Names]:
        """The field is all but the scales, which are the small variables that have bounds.

        A scale may be written as its log, so the unbounded scalars may stay outside too.
        """
        if base.discrete or not base.has("gradient"):
            return
        bounded = _bounded(base)
        small = [name for name in base.names if base.size_of(name) <= _LARGEST_HYPERPARAMETER]
        scales = [name for name in small if name in bounded]
        for outside in (scales, [*scales, *(name for name in small if base.size_of(name) == 1)]):
            field = [name for name in base.names if name not in outside]
            if len(base.columns_of(field)) >= _LEAST_FIELD:
                yield field

    def given(self, points: np.ndarray) -> GaussianConditional:
        return self._laplace.conditional(self._peaks(points))

    def weighted_draws(
        self, points: np.ndarray, draws: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        shape = len(points), draws, len(self.removed)
        normals = rng.standard_normal((shape[0] * draws, shape[2]))
        peaks = self._peaks(points)
        target = self._target(points, self._laplace.conditional(peaks))
        x, log_weights = target.draws(normals, self._schedule, rng)
        is_resolved = self._laplace.is_resolved(peaks)[:, None]
        return x.reshape(shape), np.where(is_resolved, log_weights.reshape(shape[:2]), np.nan)

    def step(self) -> Step:
        annealed = f" and {self._schedule.turns * self._schedule.steps} steps of annealing"
        return Step(
            rule=self.name,
            variables=self.variables,
            dimensions=len(self.removed),
            points=self._schedule.turns * self._schedule.steps,
            method="by weighted draws from Laplace's conditional",
            description=(
                "Given the rest, the field $variables ($dimensions) is close to Gaussian. It was "
                f"drawn by Laplace's method{annealed * bool(self._schedule.turns)}, and each draw "
                "was weighted by the model's own density."
            ),
            formula=r"$after = \mathrm{E}_{x \sim q} \frac{$before}{q(x)}",
        )

    def start_near(self, point: np.ndarray) -> None:
        if (peak := self._peaks(point[None])).settled.all():
            self._near, self._start = peak, lambda points: peak.x

    def refine(self, draws: Weighted, nats: float, rng: np.random.Generator) -> Correction:
        """Look for mass that the draws would miss, and choose the annealing."""
        points = draws.rows if self.size else draws.rows[:1]
        peaks = Peaks.joined([self._peaks(points[at]) for at in self.batches(len(points))])
        unseen = unseen_mass(self._laplace, points[0], peaks[:1], rng)
        if not peaks.settled.all():
            raise NotDerivable("Newton's method does not settle on a mode of the field")
        for at in range(min(len(points), _CLIMBED_POINTS)):
            count, peak = _CLIMBS * (1 if self.size else _CLIMBED_POINTS), peaks[at : at + 1]
            others = climbs_to_others(self._laplace, points[at], peak, count, rng)
            if others and that_matter(self._laplace, peak, others).any():
                raise NotDerivable("the field has several modes, given the other parameters")
        if can_follow(points, self.columns):
            self._start = linear_start(points, self.columns, peaks.x)
        self._tune(points[:_PILOT_POINTS], peaks[:_PILOT_POINTS], rng)
        return Correction(nats=unseen, probability=unseen)

    @property
    def rough_work(self) -> float:
        hessian = self._laplace.hessian
        gradients = GRADIENT_WORK * (hessian.colours + _USUAL_STEPS)
        return gradients * self.base.rough_work + 3 * hessian.factoring_work

    @property
    def draw_work(self) -> float:
        return self._schedule.work * (self.base.work + self._laplace.hessian.solving_work)

    def batches(self, rows: int, work: float | None = None) -> Iterator[np.ndarray]:
        """A climb holds one Hessian at a time, and its many small steps gain from large batches."""
        return super().batches(rows, work) if work else self._laplace.batches(rows)

    def _peaks(self, points: np.ndarray) -> Peaks:
        points = points.copy()
        points[:, self.removed] = self._start(points)
        return self._laplace.peaks(points, self._near.entries if self._near else None)

    def _tune(self, points: np.ndarray, peaks: Peaks, rng: np.random.Generator) -> None:
        """Shift the draws from the mode to the mean, and choose the annealing.

        In scores, that shift hardly depends on the rest.
        """
        target = self._target(points, self._laplace.conditional(peaks))
        shape = len(points), _PILOT_DRAWS // len(points), len(self.removed)

        def log_weights(schedule: Schedule) -> np.ndarray:
            normals = rng.standard_normal((shape[0] * shape[1], shape[2]))
            return target.draws(normals, schedule, rng)[1].reshape(shape[:2])

        before = variance_of(log_weights(Schedule()))
        for share in (1, 1, 0.5) if before > _SMALL_VARIANCE else ():
            normals = rng.standard_normal((shape[0], shape[1] // 2, shape[2]))
            forces = target.force(np.hstack([normals, -normals]).reshape(-1, shape[2]))
            self._shift = self._shift + share * forces.mean(axis=0)
        if not variance_of(log_weights(Schedule())) < before:
            self._shift = 0 * self._shift
        sharing = self.work / _USUAL_SHARING / self.base.work * bool(self.size)
        self._schedule, self.variance = cheapest_schedule(log_weights, sharing)

    def _target(self, points: np.ndarray, conditional: GaussianConditional) -> Target:
        """Its rows are an equal number of draws for each of the points."""
        shape, factor = (len(points), -1, len(self.removed)), conditional.factor

        def pullback(gradient: np.ndarray) -> np.ndarray:
            whitened = factor.whitened(np.moveaxis(gradient.reshape(shape), -1, 0))
            return whitened.reshape(shape[2], -1).T

        def push(z: np.ndarray) -> Pushed:
            x = conditional.from_scores(z.reshape(shape) + self._shift).reshape(z.shape)
            return x, -factor.log_det.repeat(len(z) // len(points)) / 2, pullback

        return Target(
            lambda x: self._laplace.heights(points, x.reshape(shape)),
            lambda x: self._laplace.gradients(points, x.reshape(shape)),
            push,
        )


def _bounded(base: Remainder) -> set[str]:
    """The variables whose values are not linear in their columns."""
    offsets = np.outer([0.25, 0.75, 1.25], np.linspace(0.5, 1.0, base.size))
    values = base.constrain(base.initial_point() + offsets)
    return {name for name, x in values.items() if not np.allclose(x[0] + x[2], 2 * x[1])}
