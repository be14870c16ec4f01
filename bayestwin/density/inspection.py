"""What an audit asks of a model beyond its density: its equations, and its terms one by one."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from bayestwin.density.interface import Density, Values
from bayestwin.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

type Role = Literal["parameter", "deterministic", "observed", "potential", "input"]

# By name, so that no language is imported before it is met.
_INSPECTIONS = {
    "PyMCDensity": "bayestwin.density.pymc.inspection:PyMCInspection",
    "BambiDensity": "bayestwin.density.bambi.inspection:BambiInspection",
    "NumPyroDensity": "bayestwin.density.numpyro.inspection:NumPyroInspection",
    "StanDensity": "bayestwin.density.stan.inspection:StanInspection",
}
# What doubles an effect, if its scale is written as an sd, a variance, a precision or a log sd.
_DOUBLINGS = (lambda s: 2 * s, lambda s: 4 * s, lambda s: s / 4, lambda s: s + np.log(2))


@dataclass(frozen=True)
class Node:
    """A variable, with its distribution or formula in words and the variables that this uses.

    The definition is of the element at `index`. An input that picks elements `is_index`.
    """

    name: str
    role: Role
    shape: tuple[int, ...]
    definition: str = ""
    parents: tuple[str, ...] = ()
    index: tuple[str, ...] = ()
    dims: tuple[str, ...] = ()
    is_index: bool = False


class Inspection:
    """What any `Density` tells. A language's subclass adds the rest, or `InputError` says why not.

    `values` always holds the parameters on their own scales, with one of the `draws` in each row.
    """

    # The number of an array's first element.
    first_index = 0

    def __init__(self, density: Density) -> None:
        self.density = density

    def variables(self) -> list[Node]:
        """Each after its parents."""
        density = self.density
        observed = density.observed() or {}
        return [
            *(Node(p.name, "parameter", p.shape) for p in density.parameters),
            *(Node(p.name, "deterministic", p.shape) for p in density.derived),
            *(Node(name, "observed", x.shape) for name, x in observed.items()),
        ]

    def inputs(self) -> Values:
        """The data that the model conditions on and does not explain, such as predictors."""
        return {}

    def source(self) -> str:
        return ""

    def statement(self) -> dict[str, str]:
        """What the author wrote in place of equations, such as a formula and a family."""
        return {}

    def table(self) -> pd.DataFrame | None:
        """The columns that the model uses, if it was given a table."""
        return None

    def replicate(self, values: Values, draws: int, rng: np.random.Generator) -> Values:
        """New data for each draw. A data set that cannot be simulated is nan."""
        raise self._lacks("how to simulate data given its parameters")

    def log_likelihood(self, values: Values, draws: int) -> Values:
        """Of each observation of each observed variable, for each draw."""
        raise self._lacks("the likelihood of each observation")

    def joint_log_likelihood(self, values: Values, draws: int) -> Values:
        """Terms that add up to the log likelihood, where those of each observation are unknown."""
        return self.log_likelihood(values, draws)

    def top_level(self) -> list[str]:
        """The parameters whose priors the author fixed, and so not the effects of groups."""
        raise self._lacks("the prior of each parameter")

    def as_in_priors(self, values: Values) -> Values:
        """The values on the scale for which the priors are stated, as for a centred intercept."""
        return values

    def log_prior(self, name: str, value: np.ndarray) -> np.ndarray:
        """Of one of `top_level` for each draw, on its own scale and so without a Jacobian."""
        raise self._lacks("the prior of each parameter")

    def centre(self, name: str) -> np.ndarray | None:
        """The point about which one of `top_level` widens: 0 if it is positive, None if bounded."""
        raise self._lacks("the prior of each parameter")

    def with_input(self, name: str, value: float) -> Any:
        """A copy of the model with another value in one of `inputs`."""
        raise self._lacks("how to change its inputs")

    def _lacks(self, what: str) -> InputError:
        return InputError(f"a {self.density.language} program does not tell {what}")


def is_standardised_effect(name: str, point: Values, total: Callable[[Values], float]) -> bool:
    """Whether halving a standard normal array is undone by doubling a scale elsewhere in `point`.

    `total` is the log likelihood at a point.
    """
    written, halved = total(point), point | {name: point[name] / 2}
    return not np.isclose(total(halved), written, rtol=1e-9) and any(
        np.isclose(total(halved | {other: doubled(x)}), written, rtol=1e-9)
        for other, x in point.items()
        if other != name and x.dtype.kind == "f"
        for doubled in _DOUBLINGS
    )


def numeric(given: Mapping[str, Any]) -> Values:
    """Those that are numbers or arrays of numbers."""
    arrays = {}
    for name, value in given.items():
        with suppress(ValueError):  # A ragged list.
            arrays[name] = np.asarray(value)
    return {name: x for name, x in arrays.items() if x.dtype.kind in "biuf"}


def inspection_of(density: Density) -> Inspection:
    known = (_INSPECTIONS.get(kind.__name__) for kind in type(density).__mro__)
    own = next(filter(None, known), None)
    inspection: Inspection = (resolve_name(own) if own else Inspection)(density)
    return inspection
