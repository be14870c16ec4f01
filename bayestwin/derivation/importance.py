"""The outer integral in many dimensions: weighted draws under a map that is fitted to each mode."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy import special

from bayestwin.density.starts import scattered
from bayestwin.derivation.annealing import Schedule, Target, cheapest_schedule, variance_of
from bayestwin.derivation.laplace import Laplace, Peaks
from bayestwin.derivation.meter import Meter
from bayestwin.derivation.other_modes import climbs_to_others, that_matter, unseen_mass
from bayestwin.derivation.outer import USUAL_WORK
from bayestwin.derivation.remainder import Remainder
from bayestwin.derivation.rules.rule import rules_of
from bayestwin.derivation.slices import refuse_rough
from bayestwin.errors import NotDerivable
from bayestwin.integration.nodes import Weighted
from bayestwin.maps.fitting import fit_transport
from bayestwin.maps.layers import Linear, Rescale, Transport
from bayestwin.results.derivation import Step

# The first climb begins at the highest of so many starts, and so many more look for other modes.
# One that draws 7% of 64 climbs, or 44% of the 8 that a costly density gets, is then missed once
# in 100 times. A climb takes about so many gradients.
_STARTS, _CLIMBS, _CLIMB_GRADIENTS = 16, (8, 64), 100
# More modes than this are a sign of many more. A mode with a share under the second is dropped.
_MOST_MODES, _NEGLIGIBLE = 6, 1e-5
# The variance of the log weights is measured on so many draws, which is to within 15%.
_PILOT_DRAWS = 256
# Below this variance, no refit gains what it costs. One must remove this share to earn another.
_GOOD_VARIANCE, _LEAST_GAIN, _MOST_FITS = 0.5, 0.2, 8
# A map is fitted to so many points, and to at least so many for each dimension.
_FIT_POINTS, _POINTS_PER_COLUMN = 768, 12
# In a refit, no one draw counts for more than this share.
_MOST_WEIGHT = 0.002
# Below this work for each evaluation, the points of a fit are annealed, which brings them closer.
_CHEAP_WORK = 1e5


class Importance:
    """Each mode has a map, and answers for the region in which its map's density is the largest."""

    # One is usual.
    most_refits = 3

    def __init__(self, remainder: Remainder, rng: np.random.Generator, meter: Meter) -> None:
        self.remainder, self._laplace = remainder, Laplace(remainder, remainder.names)
        self._heights = meter.counted(remainder.where_known, remainder.work)
        self._gradients = meter.counted(remainder.gradient, 2 * remainder.work)
        self._meter, self._schedule, self._refits = meter, Schedule(), 0
        self._climbs = int(np.clip(4 * USUAL_WORK / _CLIMB_GRADIENTS / remainder.work, *_CLIMBS))
        meter.now("Searching for modes")
        peaks = self._modes(rng)
        conditional = self._laplace.conditional(peaks)
        self._shares = special.softmax(peaks.height + conditional.log_volume)
        identity = np.broadcast_to(np.eye(remainder.size), (len(peaks.x), *[remainder.size] * 2))
        self._maps = [
            Transport(
                [Rescale(x, np.ones(len(x))), Linear(root, np.linalg.inv(root), -log_det / 2)]
            )
            for x, root, log_det in zip(
                peaks.x,
                conditional.from_scores(identity) - peaks.x[:, None],
                conditional.factor.log_det,
                strict=True,
            )
        ]

    def points(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Points of the whole model, drawn about the largest mode."""
        normals = rng.standard_normal((count, self.remainder.size))
        return self.remainder.filled(self._maps[self._shares.argmax()].push(normals)[0])

    def fit(self, rng: np.random.Generator) -> None:
        """Fit the maps, and choose the annealing."""
        self._meter.now("Fitting a map to the posterior")
        for mode in range(len(self._maps)):
            self._fit_mode(mode, rng)
        self._choose_annealing(rng)

    def refit(self, points: Weighted, rng: np.random.Generator) -> None:
        """To draws in proportion to their weights, which reach into the tails that were missed."""
        self._meter.now("Fitting the map again")
        weights = np.minimum(points.weights, _MOST_WEIGHT)
        count = 2 * max(2 * _FIT_POINTS, _POINTS_PER_COLUMN * self.remainder.size)
        x = points.rows[np.sort(rng.choice(len(weights), count, p=weights / weights.sum()))]
        owners = self._owners(x)
        for mode in np.flatnonzero(np.bincount(owners) > _FIT_POINTS):
            self._maps[mode] = self._fitted(x[owners == mode])
        self._choose_annealing(rng)
        self._refits += 1
        # Annealing carries draws into a tail that two refits could not cover.
        if self._refits > 2 and not self._schedule.turns:
            self._schedule = Schedule(1, 9)

    def _choose_annealing(self, rng: np.random.Generator) -> None:
        largest = int(self._shares.argmax())
        pilot = partial(self._draws, largest, _PILOT_DRAWS, rng=rng)
        self._schedule, self.variance = cheapest_schedule(lambda schedule: pilot(schedule)[1])

    @property
    def draw_work(self) -> float:
        return self._schedule.work * (self.remainder.work + self.remainder.size**2 / 10)

    def replicate(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        count = abs(count)
        # Small modes get more than their share, as they hold the tails.
        shares = np.sqrt(self._shares) / np.sqrt(self._shares).sum()
        counts = rng.multinomial(count, shares) if len(shares) > 1 else [count]
        parts = []
        for mode in np.flatnonzero(counts).tolist():
            x, log_weights = self._draws(mode, counts[mode], self._schedule, rng)
            parts.append((x, log_weights - np.log(shares[mode])))
        return np.concatenate([x for x, _ in parts]), np.concatenate([w for _, w in parts])

    def steps(self, draws: int) -> Sequence[Step]:
        steps, modes = self._schedule.turns * self._schedule.steps, len(self._maps)
        fitted = f"each of its {modes} modes" if modes > 1 else "the posterior"
        return [
            Step(
                rule="importance",
                variables=self.remainder.names,
                dimensions=self.remainder.size,
                points=draws,
                starts=self._climbs + 1,
                method="by importance sampling",
                description=(
                    "The integral over $variables ($dimensions) was taken on $points weighted "
                    f"draws from a map that was fitted to {fitted}"
                    + f", each annealed in {steps} steps" * bool(steps)
                    + ", after a search for modes from $starts starting points."
                ),
                formula=r"$after = \mathrm{E}_{x \sim q} \frac{$before}{q(x)}",
            )
        ]

    def _modes(self, rng: np.random.Generator) -> Peaks:
        remainder, laplace = self.remainder, self._laplace
        starts = scattered(remainder.whole, _STARTS, rng, remainder.names)[:, remainder.columns]
        point = remainder.filled(starts[[np.fmax(self._heights(starts), -np.inf).argmax()]])[0]
        peak = laplace.peaks(point[None])
        if not np.isfinite(peak.height[0]):
            raise NotDerivable(f"its density is zero at all {_STARTS} starting points")
        point[remainder.columns] = peak.x[0]
        for rule in rules_of(remainder):
            rule.start_near(point)
        self.unseen = unseen_mass(laplace, point, peak, rng)
        if not peak.settled[0]:
            raise NotDerivable("Newton's method does not settle on a mode, as in a funnel")
        refuse_rough(remainder, peak.x[0], starts)
        if not (others := climbs_to_others(laplace, point, peak, self._climbs, rng)):
            return peak
        return _distinct(laplace, Peaks.joined([peak, others]))

    def _fit_mode(self, mode: int, rng: np.random.Generator) -> None:
        """Draws are thinned by their tempered weights, so each fit is nearer to the posterior."""
        count = max(_FIT_POINTS, _POINTS_PER_COLUMN * self.remainder.size)
        is_cheap = self.remainder.work < _CHEAP_WORK
        count, schedule = (2 * count, Schedule(1, 6)) if is_cheap else (count, Schedule())
        best: tuple[float, Transport] | None = None
        for _ in range(_MOST_FITS):
            x, log_weights = self._draws(mode, count if best else _PILOT_DRAWS, Schedule(), rng)
            variance, before = variance_of(log_weights), best[0] if best else np.inf
            best = (variance, self._maps[mode]) if not best or variance < before else best
            if variance < _GOOD_VARIANCE or variance > (1 - _LEAST_GAIN) * before:
                break
            if is_cheap or len(x) < count:
                x, log_weights = self._draws(mode, count, schedule, rng)
            self._maps[mode] = self._fitted(_thinned(x, log_weights, rng))
        assert best
        self._maps[mode] = best[1]

    def _fitted(self, x: np.ndarray) -> Transport:
        gradients = self._gradients(x)
        is_finite = np.isfinite(gradients).all(axis=1)
        return fit_transport(x[is_finite], gradients[is_finite])

    def _owners(self, x: np.ndarray) -> np.ndarray:
        return np.argmax([np.fmax(each.log_density(x), -np.inf) for each in self._maps], axis=0)

    def _draws(
        self, mode: int, count: int, schedule: Schedule, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        normals = rng.standard_normal((count, self.remainder.size))
        target = Target(self._heights, self._gradients, self._maps[mode].push)
        x, log_weights = target.draws(normals, schedule, rng)
        if len(self._maps) > 1:
            log_weights[self._owners(x) != mode] = -np.inf
        return x, log_weights


def _thinned(x: np.ndarray, log_weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """About two thirds of the draws, each kept with a chance that rises with its weight."""
    sd = max(variance_of(log_weights) ** 0.5, 1)
    chance = np.exp((log_weights - np.quantile(log_weights, 0.6, method="lower")) / sd)
    return x[rng.random(len(x)) < chance]


def _distinct(laplace: Laplace, peaks: Peaks) -> Peaks:
    """The modes that matter. One that was reached only once suggests unseen ones (Good, 1953)."""
    conditional = laplace.conditional(peaks)
    masses = np.where(peaks.settled, peaks.height + conditional.log_volume, -np.inf)
    best = int(masses.argmax())
    matters = that_matter(laplace, peaks[best : best + 1], peaks)
    scores = conditional.to_scores(np.broadcast_to(peaks.x, (len(peaks.x), *peaks.x.shape)))
    same = np.linalg.norm(scores, axis=-1) < 1
    firsts = np.unique(same.argmax(axis=0)[matters])
    is_lone = (same.sum(axis=1)[firsts] < 2) & (firsts > 0)
    if len(firsts) > _MOST_MODES or is_lone.any() or not peaks.settled[firsts].all():
        raise NotDerivable(
            f"it has several modes: {len(peaks.x) - 1} climbs from scattered starts "
            "did not reach the first, and there may be more than they found"
        )
    return peaks[firsts[masses[firsts] > masses[best] + np.log(_NEGLIGIBLE)]]
