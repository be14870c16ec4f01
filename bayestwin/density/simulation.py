"""Simulated data, and the quantities that SBC ranks, for any `Density`.

PyMC's adapter has its own pair of classes, which compile once for all data.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bayestwin.density.interface import Density, Parameter, Values
from bayestwin.errors import InputError

DENSITIES = ("log prior", "log likelihood")
# The ranks of every parameter in every fit are held in memory.
MAX_PARAMETERS = 5000
# A Deterministic with a value per observation would only dilute the tests of the parameters.
MAX_DERIVED = 100


def derived_to_rank(
    parameters: Sequence[Parameter], derived: Sequence[Parameter]
) -> list[Parameter]:
    """The smallest ones, up to `MAX_DERIVED` values in all."""
    if (size := sum(each.size for each in parameters)) > MAX_PARAMETERS:
        raise InputError(f"SBC is limited to {MAX_PARAMETERS:,} parameters, not {size:,}")
    by_size = sorted(derived, key=lambda each: each.size)
    totals = np.cumsum([each.size for each in by_size])
    return by_size[: (totals <= MAX_DERIVED).sum()]


class DensitySimulator:
    """`model` observes the data that were last given to `observe`."""

    def __init__(self, density: Density) -> None:
        density.require("simulation", "new data", "prior and likelihood", purpose="sbc")
        self.model = self._given = density
        self.containers: dict[str, Any] = {}

    def __call__(self, seed: int) -> tuple[Values, Values]:
        return self._given.simulate(seed)

    def observe(self, data: Values) -> None:
        self.model = self._given.observing(data)


class DensityQuantities:
    """Each element of the parameters and of the smaller derived quantities, then `DENSITIES`."""

    def __init__(self, simulator: DensitySimulator) -> None:
        self._simulator, density = simulator, simulator.model
        self._ranked = [*density.parameters, *derived_to_rank(density.parameters, density.derived)]
        self.left_out = [each.name for each in density.derived if each not in self._ranked]
        self.names = [*(name for each in self._ranked for name in each.elements), *DENSITIES]

    def __call__(self, draws: Mapping[str, np.ndarray]) -> np.ndarray:
        density = self._simulator.model
        U = density.unconstrain(draws)
        values = density.constrain(U) | dict(draws)
        columns = [values[each.name].reshape(len(U), -1) for each in self._ranked]
        return np.column_stack([*columns, *density.log_prior_and_likelihood(U)])

    def compile(self) -> None:
        """A density compiles itself when it is first used."""
