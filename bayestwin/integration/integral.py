"""The integral under a layout, on ever more scrambled Sobol' points."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from bayestwin.integration.control_variate import MOST_FITTED, ControlVariate, control_variate
from bayestwin.integration.layout import Layout
from bayestwin.integration.nodes import LogDensity, Nodes, Weighted, standard_error
from bayestwin.integration.raking import raked

# Sobol' points gain most from few long sequences. Eight still give an error to within 27%.
REPLICATES = 8
# Eight replicates give an error with 7 degrees of freedom. Widened so, three of them cover the
# true error as often as three of a normal would.
STUDENT = 1.5
# Each refit throws the nodes so far away.
_MOST_REFITS = 3
# Drawing by rejection ignores the heaviest nodes, up to this share of the mass.
_CLIPPED = 1e-4


@dataclass(frozen=True, eq=False)
class Integral:
    """∫p = ∫g on the `cheap` nodes + ∫(p − g) on the `nodes`, for the `control` variate g."""

    nodes: Nodes
    control: ControlVariate | None = None
    cheap: Nodes | None = None

    @property
    def log_value(self) -> float:
        return self.nodes.log_integral + float(np.log(self._unscaled.weights.sum()))

    @cached_property
    def points(self) -> Weighted:
        rows, weights, replicate = vars(self._unscaled).values()
        return Weighted(rows, weights / weights.sum(), replicate).only(np.abs(weights) > 1e-30)

    @cached_property
    def se(self) -> float:
        """Of `log_value`, with the mass that the nodes may miss."""
        totals = np.bincount(self.points.replicate, self.points.weights, REPLICATES)
        spread = STUDENT * REPLICATES * float(standard_error(totals))
        return spread + self.nodes.unreached + self.lost

    def moment_error(self, X: np.ndarray) -> float:
        """The largest standard error of a mean or an sd, in sds, of quantities at the nodes.

        The cheap nodes are so many that they add little to it.
        """
        plain, own = self.nodes.weighted.weights, self._unscaled.only(slice(len(X)))
        centred = np.where(plain[:, None] > 0, X, 0)
        centred -= plain @ centred
        z = centred / (np.sqrt(plain @ centred**2) + 1e-300)
        errors = standard_error(own.by_replicate @ np.c_[z, (z**2 - 1) / 2])
        return STUDENT * REPLICATES * float(errors.max())

    @cached_property
    def lost(self) -> float:
        """The mass that the normal shells put where the density could not be computed."""
        nodes, is_lost = self.nodes, np.isnan(self.nodes.log_p)
        if not is_lost.any():
            return 0.0
        log_normal = nodes.mixture.log_density(nodes.rows[is_lost], nodes.counts * [1, 0, 0])
        return float(np.exp(log_normal - nodes.log_q[is_lost]).sum() / len(nodes))

    def smaller(self, points: int) -> Weighted:
        """A rule of about so many points with positive weights, and with this one's moments."""
        few = self.nodes.first(points).weighted
        return raked(few.only(few.weights > 1e-15), self.points)

    def draw(self, density: LogDensity, count: int, rng: np.random.Generator) -> np.ndarray:
        """Independent points with the density p."""
        nodes = self.nodes
        kept: list[np.ndarray] = []
        ceiling = ceiling_of(nodes.weighted.weights, _CLIPPED)
        while (missing := count - sum(map(len, kept))) > 0:
            U = nodes.mixture.draw(nodes.counts, min(int(missing * ceiling) + 16, 2**18), rng)
            ratio = density(U) - nodes.mixture.log_density(U, nodes.counts) - nodes.log_integral
            kept.append(U[-rng.standard_exponential(len(U)) < ratio - np.log(ceiling)])
        return np.concatenate(kept)[:count]

    @cached_property
    def _unscaled(self) -> Weighted:
        nodes, own = self.nodes, self.nodes.weighted
        if not (self.control and self.cheap) or len(nodes) > len(self.cheap) / 4:
            return own
        on_nodes = self.control.log_weights(nodes.rows, nodes.log_q)
        here, there = (
            np.exp(each - nodes.log_integral) / len(each)
            for each in (on_nodes, self.cheap.log_weights)
        )
        return Weighted(
            np.r_[own.rows, self.cheap.rows],
            np.r_[own.weights - here, there],
            np.r_[own.replicate, self.cheap.weighted.replicate],
        )


def integrals(
    density: LogDensity,
    layout: Layout,
    points: int,
    rng: np.random.Generator,
    pilots: Sequence[Nodes] = (),
    cheap_points: int = 0,
) -> Iterator[Integral]:
    """From about so many `points` on, each with twice the nodes. The caller says when to stop.

    With `pilots`, a control variate is fitted to them and integrated on the `cheap_points`.
    """
    refits_left, seen = _MOST_REFITS, list(pilots)
    while True:
        control = control_variate(seen, rng) if seen and points <= cheap_points / 4 else None
        nodes = Nodes.of(density, layout.mixture, points, REPLICATES, rng)
        cheap = _of_control(control, nodes, cheap_points, rng) if control else None
        while True:
            yield (integral := Integral(nodes, control, cheap))
            if refits_left and nodes.unreached > integral.se / 2:
                # More nodes would not reach what the layout misses, but the heaviest show where.
                layout, points, refits_left = (
                    layout.refitted(nodes.weighted, rng),
                    len(nodes),
                    refits_left - 1,
                )
                break
            if seen and sum(map(len, seen)) < MOST_FITTED / 2:
                # A better control variate gains more than these nodes, which it must not share.
                points = len(nodes) * 2 ** (len(seen) > len(pilots))
                break
            nodes = nodes.doubled(density)
        seen += [nodes] * bool(seen)


def _of_control(
    control: ControlVariate, nodes: Nodes, points: int, rng: np.random.Generator
) -> Nodes:
    """With the nodes' own proportions, so that both sets have the same density and the same g."""
    mixture, counts = nodes.mixture, nodes.counts
    rounds = range(2 ** max(round(np.log2(points * len(nodes.U) / len(nodes))), 0))
    seeds = rng.integers(2**62, size=REPLICATES)
    U = np.stack([mixture.nodes(counts, seed, rounds) for seed in seeds], axis=1)
    log_q = mixture.log_density(rows := U.reshape(-1, U.shape[-1]), counts)
    return Nodes(mixture, counts, seeds, U, control.log_weights(rows, log_q) + log_q)


def ceiling_of(weights: np.ndarray, clipped: float) -> float:
    """The lowest bound on weights of mean 1 that cuts off at most this share of their sum."""
    ordered = np.sort(weights)[::-1] * len(weights) / weights.sum()
    excess = (ordered.cumsum() - ordered * np.arange(1, len(ordered) + 1)) / len(ordered)
    return float(ordered[max(excess.searchsorted(clipped) - 1, 0)])


def margin(se: float, replicates: int) -> float:
    """An error that the truth passes once in 200 times."""
    return float(se * special.stdtrit(replicates - 1, 1 - 1 / 400))
