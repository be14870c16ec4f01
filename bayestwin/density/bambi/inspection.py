"""A Bambi model's equations and terms, which are in the variables that it samples."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from bayestwin.density.bambi.adapter import BambiDensity
from bayestwin.density.inspection import Node
from bayestwin.density.interface import Values
from bayestwin.density.pymc.adapter import PyMCDensity
from bayestwin.density.pymc.inspection import PyMCInspection


class BambiInspection(PyMCInspection):
    density: BambiDensity

    @cached_property
    def _written(self) -> PyMCInspection:
        return PyMCInspection(PyMCDensity(self.density.written))

    def variables(self) -> list[Node]:
        return self._written.variables()

    def inputs(self) -> Values:
        return self._written.inputs()

    def as_in_priors(self, values: Values) -> Values:
        return self.density.sampled(values)

    def replicate(self, values: Values, draws: int, rng: np.random.Generator) -> Values:
        return super().replicate(self.density.sampled(values), draws, rng)

    def log_likelihood(self, values: Values, draws: int) -> Values:
        return super().log_likelihood(self.density.sampled(values), draws)
