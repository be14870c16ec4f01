"""An improper prior that several models share, whose undefined constant cancels between them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph import ancestors

from bayestwin.density.interface import Density
from bayestwin.density.pymc.adapter import PyMCDensity
from bayestwin.density.pymc.graph.batching import Batched
from bayestwin.density.pymc.prior_variable import ImproperPrior
from bayestwin.errors import InputError

# The points at which two priors are compared lie this far from zero, on the unconstrained scale.
_SPREADS = np.geomspace(0.1, 20, 200)[:, None]


class ImproperPart:
    """The variables that have no draws, and the Potentials of those variables alone.

    A Potential such as −log σ is how Jeffreys' prior is written, so here it counts as prior.
    """

    def __init__(self, density: PyMCDensity) -> None:
        # A subclass may give its parameters on another scale than their priors have.
        density = density if type(density) is PyMCDensity else PyMCDensity(density.model)
        self._density, model = density, density.model
        self._start = density.constrain(density.initial_point()[None])
        self.names = sorted(filter(self._has_no_draws, density.columns_of))
        self._potentials = [
            potential.name
            for potential in model.potentials
            if (parents := set(ancestors([potential], model.basic_RVs)) & set(model.basic_RVs))
            and all(parent.name in self.names for parent in parents)
        ]

    def _has_no_draws(self, name: str) -> bool:
        variable = next(each for each in self._density.prior.variables if each.name == name)
        try:
            variable.draw(1, self._start, np.random.default_rng(0))
        except ImproperPrior:
            return True
        return False

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        return {name: self._start[name].shape[1:] for name in self.names}

    def require_proper_rest(self) -> None:
        """Given these variables, the model must be one that has an evidence."""
        fixed = {name: self._start[name][0] for name in self.names}
        rest = PyMCDensity(pm.do(self._density.model, fixed))
        rest.require("constants", purpose="a Bayes factor")
        if cut := ", ".join(rest.prior.mass.names):
            raise InputError(
                f"the transform of {cut} cuts off a part of its prior, which cannot be normalised "
                "beside an improper one; use a prior that has the constraint built in"
            )

    @cached_property
    def probed(self) -> np.ndarray:
        """The log prior and the variables' values, at points that are the same for every model."""
        density, rng = self._density, np.random.default_rng(0)
        columns = np.r_[*(density.columns_of[name] for name in self.names)]
        shared = _SPREADS * rng.standard_normal((len(_SPREADS), len(columns)))
        U = density.initial_point() + rng.standard_normal((len(shared), density.size))
        U[:, columns] = shared
        point, factors, values = density.graphs()
        log_prior = sum(factors[name].sum() for name in (*self.names, *self._potentials))
        flat = [pt.as_tensor(log_prior)[None], *(values[name].ravel() for name in self.names)]
        return Batched(point, [pt.concatenate(flat)])(U)[0]


def shared_improper_prior(named: Sequence[tuple[str, Density]]) -> tuple[str, ...]:
    """The names of the variables with an improper prior, which must be the same in every model."""
    if len(named) < 2 or all(density.has("constants") for _, density in named):
        return ()
    parts = {name: ImproperPart(d) for name, d in named if isinstance(d, PyMCDensity)}
    first = next((name for name, part in parts.items() if part.names), None)
    if first is None:
        return ()
    expected = parts[first]
    refusal = (
        f"the prior of {', '.join(expected.names)} is improper in {first}, so a Bayes factor "
        "exists only if every model has that same prior, but "
    )
    for name, _ in named:
        part = parts.get(name)
        if part is None or not part.names:
            raise InputError(f"{refusal}{name} has none; use proper priors")
        if part.shapes != expected.shapes:
            found, wanted = (
                ", ".join(f"{n}{list(shape) or ''}" for n, shape in each.shapes.items())
                for each in (part, expected)
            )
            raise InputError(f"{refusal}{name} has one on {found} and not on {wanted}")
        if part.probed.shape != expected.probed.shape or not np.allclose(
            part.probed, expected.probed, rtol=1e-9, atol=1e-9, equal_nan=True
        ):
            raise InputError(
                f"{refusal}its density or its transform differs in {name}; write both alike, with "
                "any Potential of these variables apart from the others"
            )
        try:
            part.require_proper_rest()
        except InputError as error:
            raise InputError(f"{name}: {error}") from error
    return tuple(expected.names)
