"""Where the nodes go: a mixture that is moved, round by round, to where the weight is."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from bayestwin.errors import QuadratureError
from bayestwin.integration.mixture import NodeMixture
from bayestwin.integration.nodes import HEAVY, LogDensity, Nodes, Weighted

# Every mode that the search found keeps this share of the nodes, however the fit goes.
_ANCHORS_SHARE = 0.05
# These bound the time of one step of EM.
_FITTING_POINTS, _MOST_COMPONENTS, _NEW_COMPONENTS = 2**13, 64, 4
# The deepest funnels among the tests need eight rounds.
_MOST_ROUNDS = 12
# A mixture that is better than this gains less from another round than the round costs.
GOOD_EFFICIENCY = 0.5
# A mass that is a tenth of the usual error.
_NEGLIGIBLE = 2e-4
# A ridge that is thinner than this, for the size of its coordinates, is made by rounding.
_RESOLUTION = 1e-12


@dataclass(frozen=True, eq=False)
class Layout:
    """The `fit` to the density as a whole, and the `anchors` that stay where modes were found."""

    fit: NodeMixture
    anchors: NodeMixture

    @classmethod
    def about(cls, summits: NodeMixture) -> Layout:
        # A small mode may hold much of a variance, so its anchor is as large as a large mode's.
        share = np.minimum(summits.share, _NEGLIGIBLE)
        return cls(summits, replace(summits, share=share / share.sum()))

    @classmethod
    def of_moments(cls, points: Weighted) -> Layout:
        """One component, a tenth wider than the points."""
        centre = points.weights @ points.rows
        root = np.linalg.qr((points.rows - centre) * np.sqrt(points.weights)[:, None], mode="r").T
        root = 1.1 * root * np.sign(root.diagonal())
        return cls.about(NodeMixture(centre[None], root[None], np.ones(1)))

    @property
    def mixture(self) -> NodeMixture:
        if len(self.fit) == len(self.anchors) == 1:
            # Sobol' points gain most where one component holds them all.
            return self.fit
        return self.fit.evened().joined(self.anchors, _ANCHORS_SHARE)

    def widened(self, factor: float) -> Layout:
        return replace(self, fit=replace(self.fit, root=factor * self.fit.root))

    def adapted(
        self, density: LogDensity, points: int, rng: np.random.Generator, least: int
    ) -> tuple[Layout, list[Nodes]]:
        """The layout after at `least` so many rounds of about so many `points`, and their nodes."""
        layout, rounds = self, []
        while True:
            rounds.append(nodes := Nodes.of(density, layout.mixture, points, 1, rng))
            if not np.isfinite(nodes.log_integral):
                raise QuadratureError("its density is zero at every node")
            is_good = nodes.efficiency > GOOD_EFFICIENCY and nodes.unreached < _NEGLIGIBLE
            if (is_good and len(rounds) >= least) or len(rounds) == _MOST_ROUNDS:
                break
            layout = layout.refitted(nodes.weighted, rng)
        if layout.fit.share[~(layout.fit.resolution > _RESOLUTION)].sum() > _NEGLIGIBLE:
            raise QuadratureError(
                "its mass lies on a ridge that is too long or too thin for double precision; "
                "rescale the parameters, or use proper priors"
            )
        return layout, rounds

    def refitted(self, points: Weighted, rng: np.random.Generator) -> Layout:
        """Three steps of EM, with new components where the heaviest nodes are."""
        rows, weights = points.rows, points.weights
        # A sample that keeps every heavy node serves as well as all of them.
        chance = np.minimum(weights * _FITTING_POINTS, 1)
        kept = rng.random(len(chance)) < chance
        sample = rows[kept], np.minimum(weights[kept] / chance[kept], 0.02)
        fit = self.fit.fitted(*sample)
        heaviest = np.argsort(weights)[-8 * _NEW_COMPONENTS :][::-1]
        heavy = heaviest[weights[heaviest] * len(rows) > HEAVY]
        if len(heavy) and len(fit) < _MOST_COMPONENTS:
            both = fit.joined(self.anchors, _ANCHORS_SHARE)
            nearest = both.claims(rows[heavy])[0].argmax(axis=0)
            new = NodeMixture(rows[heavy], 0.7 * both.root[nearest], weights[heavy]).distinct()
            new = new.only(np.arange(min(len(new), _NEW_COMPONENTS)))
            fit = fit.joined(new, float(np.clip(weights[heavy].sum(), 1e-3, 0.3)))
        return replace(self, fit=fit.fitted(*sample).fitted(*sample))
