"""A prior to start from, for a model that has none to draw from."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import stats

from bayestwin.density.interface import Capability, Density, Values

# A Student-t that is wide, and whose heavy tails reach a posterior that lies far outside its scale.
_DEGREES, _SCALE = 3, 10
_WIDE = stats.t(_DEGREES, scale=_SCALE)


def with_a_prior(density: Density) -> Density:
    return density if density.has("prior draws", "prior and likelihood") else StandInPrior(density)


class StandInPrior(Density):
    """The same joint density, split into a wide Student-t about the initial point and the rest."""

    def __init__(self, plain: Density) -> None:
        self.plain, self._centre = plain, plain.initial_point()
        self.parameters, self.derived, self.notes = plain.parameters, plain.derived, plain.notes
        self.keeps_constants, self.language = plain.keeps_constants, plain.language

    @property
    def widths(self) -> Sequence[int]:
        return self.plain.widths

    def why_not(self, capability: Capability) -> str | None:
        if "gradient" in capability:
            return self.plain.why_not("gradient")
        if capability == "constants":
            return self.plain.why_not(capability)
        return super().why_not(capability)

    def log_density(self, U: np.ndarray) -> np.ndarray:
        return self.plain.log_density(U)

    def log_density_and_gradient(self, U: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.plain.log_density_and_gradient(U)

    def constrain(self, U: np.ndarray) -> Values:
        return self.plain.constrain(U)

    def unconstrain(self, values: Mapping[str, np.ndarray]) -> np.ndarray:
        return self.plain.unconstrain(values)

    def wrap(self, U: np.ndarray) -> np.ndarray:
        return self.plain.wrap(U)

    def initial_point(self) -> np.ndarray:
        return self._centre

    def draw_prior(self, n: int, rng: np.random.Generator) -> np.ndarray:
        U = self._centre + _WIDE.rvs((n, self.size), random_state=rng)
        return np.where(self.discrete_columns, np.round(U), U)

    def log_prior_and_likelihood(self, U: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        stand_in = self._log_stand_in(U)
        return stand_in, self.log_density(U) - stand_in

    def log_prior_and_likelihood_with_gradients(
        self, U: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        stand_in, offset = self._log_stand_in(U), U - self._centre
        slope = -(_DEGREES + 1) * offset / (_DEGREES * _SCALE**2 + offset**2)
        log_p, gradient = self.log_density_and_gradient(U)
        return stand_in, log_p - stand_in, slope, gradient - slope

    def _log_stand_in(self, U: np.ndarray) -> np.ndarray:
        return np.nan_to_num(_WIDE.logpdf(U - self._centre).sum(axis=1), nan=-1e300)
