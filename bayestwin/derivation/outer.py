"""The search for the modes of what the rules left, and the layout of nodes about them."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from bayestwin.density.starts import scattered
from bayestwin.derivation.coordinates import Coordinates
from bayestwin.derivation.meter import Meter
from bayestwin.derivation.remainder import Remainder
from bayestwin.derivation.rules.rule import rules_of
from bayestwin.derivation.scores import column_names
from bayestwin.derivation.slices import most_points, scan_slices
from bayestwin.errors import NoPosterior, QuadratureError
from bayestwin.integration.ascent import ascend
from bayestwin.integration.layout import GOOD_EFFICIENCY, Layout
from bayestwin.integration.nodes import LogDensity, Nodes, Weighted
from bayestwin.integration.rays import Rays
from bayestwin.integration.search import ARRIVALS, HeadStart, Search
from bayestwin.maps.warp import Warp

# The work that each part of a search may take as a matter of course, which is about 0.2 s, and the
# work that it may take where the density shows signs of more modes.
USUAL_WORK, _LONG_WORK = 1e8, 2e10
# Bounds on the starts that are evaluated, and on the climbs.
_STARTS, _USUAL_CLIMBS, _MOST_CLIMBS = (48, 2048), (ARRIVALS, 64), (48, 2048)
# A climb takes about ten iterations. Bounds on the nodes of a round that fits the layout.
_ITERATIONS, _ROUND_POINTS = 10, (256, 2048)
# The steps of L-BFGS before a costly climb, and the length in sds of a step that ends them.
_ASCENT = 200, 0.001
# That pays if a climb of Newton's costs so many evaluations of the whole model.
_ASCENT_WORK = 100
# In nats for each parameter. The joint mode of a hierarchical model lies less far under its summit.
_DEEP_START = 10.0
# In nats for each unit of work, which is about 10,000 for each datum.
_DEEPEST_START = 1000.0
# A glance takes so many nodes, which is twice the points that a guard draws from them.
_GLANCE = 64
# A flattened density falls as the true one does once it is so many nats down, and one a dimension.
_DEEPEST = 4.0
# So many draws of the prior hold one from a mode of 0.1% all but once in 3,000 times, in 16 MB.
_POOL, _POOL_NUMBERS = 2**13, 2**21


class Outer:
    """The `layout` covers the density of φ, whose `coordinates` give the remainder's own points.

    `rounds` holds the nodes on which it was fitted.
    """

    def __init__(self, remainder: Remainder, rng: np.random.Generator, meter: Meter) -> None:
        self.remainder, self.coordinates, self._meter = remainder, Coordinates.of(remainder), meter
        self.search = self._searched(rng)
        self.layout = Layout.about(self.search.summits())
        self.rounds: list[Nodes] = []

    def density(self, phi: np.ndarray) -> np.ndarray:
        counted = self._meter.counted(self.remainder.where_known, self.remainder.work)
        return self.in_coordinates(counted)(phi)

    def in_coordinates(self, density: LogDensity) -> LogDensity:
        """A density of the remainder's own points, as one of φ."""
        return lambda phi: density(self.coordinates(phi)) + self.coordinates.log_jacobian(phi)

    def glance(self, rng: np.random.Generator) -> None:
        """One small round under the search's own layout, from which to draw some points."""
        self.rounds = [Nodes.of(self.density, self.layout.mixture, _GLANCE, 1, rng)]

    def survey(self, density: LogDensity, work: float, rng: np.random.Generator) -> None:
        """Move the layout until it covers this density of φ, whose evaluation takes this work."""
        self._meter.now("Fitting the nodes to the posterior")
        self._points = max(
            int(np.clip(USUAL_WORK / work, *_ROUND_POINTS)), 32 * self.remainder.size
        )
        self.layout, self.rounds = self.layout.adapted(density, self._points, rng, least=1)

    def fit(self, density: LogDensity, rng: np.random.Generator) -> None:
        """Fit the layout to the last round, in warped coordinates if that helps."""
        pilot, plain = self.rounds[-1], self.coordinates
        if self.search.modes == 1 and (warp := Warp.fit(pilot.rows, pilot.weighted.weights)):
            self.coordinates = replace(plain, warp=warp)
            start = Layout.of_moments(pilot.weighted.at(warp.inverse(pilot.rows)))
            layout, rounds = start.adapted(density, self._points, rng, least=1)
            # Along a thin ridge, a warp of each coordinate alone makes matters worse.
            is_good = rounds[-1].efficiency > GOOD_EFFICIENCY * pilot.efficiency
            if is_good and len(layout.fit) <= len(self.layout.fit):
                self.layout, self.rounds = layout, rounds
                return
        self.coordinates, start = plain, self.layout.refitted(pilot.weighted, rng)
        self.layout, self.rounds = start.adapted(density, self._points, rng, least=1)

    def draws(self, count: int, rng: np.random.Generator, power: float = 1.0) -> Weighted:
        """Weighted points of the model, as φ is drawn from this `power` of the density."""
        nodes = self.rounds[-1]
        relative = np.exp(
            np.fmax(nodes.log_p - np.nanmax(nodes.log_p), -_DEEPEST - self.remainder.size)
        )
        chances = nodes.weighted.weights * relative ** (power - 1)
        chosen = rng.choice(len(nodes), count, p=chances / chances.sum())
        points = self.remainder.filled(self.coordinates(nodes.rows[chosen]))
        weights = relative[chosen] ** (1 - power)
        return Weighted(points, weights / weights.sum(), np.zeros(count, int))

    def _searched(self, rng: np.random.Generator) -> Search:
        remainder, size = self.remainder, self.remainder.size
        self._meter.now("Searching for modes")
        count = int(np.clip(USUAL_WORK / remainder.work, *_STARTS))
        climb_work = remainder.work * _ITERATIONS * (size + 1) * (size + 2) / 2
        starts = self.coordinates.inverse(_with_extremes(remainder, count, rng))
        deepest = _DEEPEST_START * remainder.structure().work
        try:
            search = Search(self.density, starts, deepest, self._head_start(climb_work))
        except QuadratureError as error:
            raise QuadratureError(
                f"the integral is zero, infinite or lost to rounding at all {count:,} starting "
                "points. Check that the data identify each parameter that has a flat prior"
            ) from error
        for rule in rules_of(remainder):
            rule.start_near(remainder.filled(self.coordinates(search.best[0][None]))[0])
        names = np.array(column_names(remainder.whole))[remainder.columns].tolist()
        if not remainder.has("constants"):
            centre, root = search.best
            given_the_others = 1 / np.linalg.norm(np.linalg.inv(root), axis=0)
            axes = np.linalg.svd(root)
            directions = np.r_[np.diag(given_the_others), (axes.U * axes.S).T]
            refuse_improper(Rays.of(self.density, centre, directions), names)
            # Where the density is level, the climb may have ended just short of where it is lost.
            refuse_improper(Rays.of(self.density, starts[0], np.eye(size)), names)
        rough = scan_slices(self.density, search, starts, most_points(remainder), names)
        if len(others := remainder.other_starts()):
            search.climb_from(self.coordinates.inverse(others))
        least = int(np.clip(USUAL_WORK / climb_work, *_USUAL_CLIMBS))
        most = int(np.clip(_LONG_WORK / climb_work, *_MOST_CLIMBS))

        def more_starts() -> np.ndarray:
            U = scattered(remainder.whole, count, rng, remainder.names)[:, remainder.columns]
            return self.coordinates.inverse(U)

        search.exhaust(least, most, rough, more_starts)
        return search

    def _head_start(self, climb_work: float) -> HeadStart | None:
        """For costly climbs, if the starts are not from the prior and so may be absurd."""
        whole, whole_work = self.remainder.whole, self.remainder.structure().work
        is_costly = ARRIVALS * climb_work > USUAL_WORK and climb_work > _ASCENT_WORK * whole_work
        if not is_costly or whole.has("prior draws") or whole.discrete or not whole.has("gradient"):
            return None
        return HeadStart(self._ascended, _DEEP_START * whole.size)

    def _ascended(self, phi: np.ndarray) -> np.ndarray:
        """By L-BFGS on the whole model, each step of which takes one cheap and exact gradient."""
        remainder, work = self.remainder, self.remainder.structure().work
        slopes = self._meter.counted(remainder.whole.log_density_and_gradient, work)
        points = remainder.filled(self.coordinates(phi))
        points = ascend(lambda _, x: slopes(x), points, lambda g: g, *_ASCENT, rescaled=True)[0]
        return self.coordinates.inverse(points[:, remainder.columns])


def _with_extremes(remainder: Remainder, count: int, rng: np.random.Generator) -> np.ndarray:
    """Scattered starts, and the outermost of many draws, which show a rare mode of the prior."""
    whole, names, columns = remainder.whole, remainder.names, remainder.columns
    many = whole.draw_starts(min(_POOL, _POOL_NUMBERS // whole.size), rng, names)[:, columns]
    outermost = np.unique(np.argsort(many, axis=0)[[0, 1, -2, -1]])
    return np.r_[scattered(whole, count, rng, names)[:, columns], many[outermost]]


def refuse_improper(rays: Rays, names: list[str]) -> None:
    if (direction := rays.endless()) is not None:
        largest = np.flatnonzero(np.abs(direction) > np.abs(direction).max() / 3)[:4]
        ways = (f"{names[at]} {'grows' if direction[at] > 0 else 'falls'}" for at in largest)
        raise NoPosterior(
            f"the posterior is improper: its density does not fall off as {' and '.join(ways)}, so "
            "it has no finite integral. Give a proper prior"
        )
