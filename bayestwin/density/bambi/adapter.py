"""A Bambi model as a `Density`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
import pymc as pm

from bayestwin.density.bambi.model import Fitted, rename
from bayestwin.density.interface import Density, Parameter, Values
from bayestwin.density.pymc.adapter import PyMCDensity
from bayestwin.density.pymc.graph.steps import Graph
from bayestwin.density.pymc.rewriting import copy_of
from bayestwin.density.pymc.structure import described

_AS_FITTED = "{} as fitted"


class BambiDensity(PyMCDensity):
    """The parameters are the variables of Bambi's `fit`, and the columns are what it samples.

    So centring and scaling are a part of `constrain`. `written` comes from `pymc_model_of`. In
    `model`, each sampled variable has the name of the parameter that it stands for.
    """

    def __init__(self, written: pm.Model) -> None:
        self.written, model = written, copy_of(written)
        self.fitted: Fitted = written.bambi
        del model.bambi
        for name, sampled in self.fitted.sampled_names.items():
            rename(model, name, _AS_FITTED.format(name))
            rename(model, sampled, name)
        super().__init__(model)

    @cached_property
    def derived(self) -> Sequence[Parameter]:  # type: ignore[override]
        kept = [each for each in self.model.deterministics if each.name in self._reported]
        return described(self.model, kept)

    @cached_property
    def _reported(self) -> dict[str, Graph]:
        graphs = dict(super()._reported)
        fitted = {name: graphs.pop(_AS_FITTED.format(name)) for name in self.fitted.sampled_names}
        return graphs | fitted

    @property
    def notes(self) -> Sequence[str]:  # type: ignore[override]
        priors = [
            f"{name}{' at the means of the predictors' * (name in self.fitted.means)} ~ {prior}"
            for name, prior in self.fitted.automatic.items()
        ]
        said = f"Bambi chose these priors, and it scales most by the data: {'; '.join(priors)}."
        return (*[said] * bool(priors), *super().notes)

    def sampled(self, values: Mapping[str, np.ndarray]) -> Values:
        """The values as the variables of `model` have them."""
        shapes = {each.name: each.shape for each in self.parameters}
        return dict(values) | self.fitted.sampled(values, shapes)

    def unconstrain(self, values: Mapping[str, np.ndarray]) -> np.ndarray:
        return super().unconstrain(self.sampled(values))

    def non_centred(self) -> Density:
        return self

    def simulate(self, seed: int) -> tuple[Values, Values]:
        sampled, data = super().simulate(seed)
        values = self.constrain(super().unconstrain(sampled))
        return {each.name: values[each.name][0] for each in self.parameters}, data

    def observing(self, data: Values) -> Density:
        other = PyMCDensity(self.written).observing(data)
        assert isinstance(other, PyMCDensity)
        other.model.bambi = self.fitted
        return BambiDensity(other.model)
