"""A density that is made from another, and has the same evidence."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from bayestwin.density.interface import Capability, Density


class Wrapped(Density):
    """It can do what its `base` can, unless the subclass has no method for that."""

    keeps_constants = True

    def __init__(self, base: Density) -> None:
        self.base, self.parameters, self.constant_se = base, base.parameters, base.constant_se

    @property
    def widths(self) -> Sequence[int]:
        return self.base.widths

    @property
    def discrete(self) -> tuple[str, ...]:
        return ()

    @property
    def work(self) -> float:
        return self.base.work

    def other_starts(self) -> np.ndarray:
        return self.base.other_starts()

    def why_not(self, capability: Capability) -> str | None:
        return super().why_not(capability) or self.base.why_not(capability)

    def log_density(self, U: np.ndarray) -> np.ndarray:
        return np.add(*self.log_prior_and_likelihood(U))
