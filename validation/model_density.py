"""A model's density, with the map from its coordinates to a reference's parameters."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bayestwin.density.differences import VolumeChange
from bayestwin.density.interface import Density, Values
from bayestwin.density.matching import FitVariable, select

# A complex step has no cancellation, so it can be tiny. A real one balances rounding and
# truncation.
_IMAGINARY_STEP, _REAL_STEP = 1e-20, 1e-6


def variables_in(density: Density, values: Values) -> dict[str, FitVariable]:
    """What `constrain` returns, in the form that `select` takes."""
    return {
        each.name: FitVariable.of(
            values[each.name].reshape(len(values[each.name]), each.size), each.axes.values()
        )
        for each in (*density.parameters, *density.derived)
    }


class MappedDensity:
    """u ↦ θ, the reference's `parameters` as found among the model's by `mapping`."""

    def __init__(
        self, density: Density, parameters: Sequence[str], mapping: Mapping[str, str]
    ) -> None:
        density.require_continuous("the identity")
        self.density, self._parameters, self._mapping = density, parameters, mapping

    def theta(self, U: np.ndarray) -> np.ndarray:
        return self._selected(variables_in(self.density, self.density.constrain(U)))

    def jacobian(self, u: np.ndarray) -> np.ndarray:
        """∂θ/∂u at one point. Without the capability "jacobian" it is good to about six digits."""
        if self.density.has("jacobian"):
            return self._selected(_Perturbed(self.density, u)).imag.T / _IMAGINARY_STEP
        steps = np.diag(_REAL_STEP * (1 + np.abs(u)))
        return (self.theta(u + steps) - self.theta(u - steps)).T / (2 * steps.diagonal())

    def log_volume(self, U: np.ndarray, free: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """log |det ∂θ/∂u| of the `free` entries of θ at each row, and its numerical error."""
        if self.density.has("jacobian"):
            exact = np.array([np.linalg.slogdet(self.jacobian(u)[free])[1] for u in U])
            return exact, np.zeros(len(U))
        scale = np.subtract(*np.quantile(U, [0.75, 0.25], axis=0))
        change = VolumeChange(lambda X: self.theta(X)[:, free], U[:3], np.where(scale, scale, 1))
        return change(U)

    def _selected(self, variables: Mapping[str, FitVariable]) -> Any:
        return select(variables, self._parameters, self._mapping, np)


class _Perturbed(Mapping[str, FitVariable]):
    """Each variable x as x + ih ∂x/∂u, so that a mapping's arithmetic carries the derivative.

    A derivative is computed only when it is asked for, as a variable may be as long as the data.
    """

    def __init__(self, density: Density, u: np.ndarray) -> None:
        self._density, self._u = density, u
        self._plain = variables_in(density, density.constrain(u[None]))

    def __getitem__(self, name: str) -> FitVariable:
        plain = self._plain[name]
        slopes = self._density.constrain_jacobian(self._u, name).T
        return replace(plain, values=plain.values + 1j * _IMAGINARY_STEP * slopes)

    def __contains__(self, name: object) -> bool:
        return name in self._plain

    def __iter__(self) -> Iterator[str]:
        return iter(self._plain)

    def __len__(self) -> int:
        return len(self._plain)
