"""A model's own density, as quadrature and the other engines need it."""

from __future__ import annotations

import numpy as np

from bayestwin.density.interface import Density
from bayestwin.errors import InputError

# A block takes 32 MB.
_BLOCK_NUMBERS = 2**22


def constants_of(density: Density) -> dict[str, float]:
    """The entries of continuous parameters that no point changes, as a Cholesky factor's zeros."""
    noise = np.random.default_rng(0).normal(size=(8, density.size)) * ~density.discrete_columns
    values = density.constrain(density.initial_point() + noise)
    return {
        name: float(x[0])
        for each in density.parameters
        if not each.discrete
        for name, x in zip(each.elements, values[each.name].reshape(8, -1).T, strict=True)
        if not np.ptp(x)
    }


def dims_of(density: Density) -> dict[str, tuple[str, ...]]:
    return {each.name: tuple(each.axes) for each in (*density.parameters, *density.derived)}


class OwnDensity:
    """The `plain` density, and what is judged of it.

    `entries` names each element of the parameters. `varying` names those that are not among the
    `constants`.
    """

    def __init__(self, plain: Density) -> None:
        self.plain = plain
        if reason := plain.why_singular():
            raise InputError(reason)
        # The density is built when first used, and may be refused then.
        plain.log_density(plain.initial_point()[None])
        self.is_proper = plain.has("constants")
        self.entries = tuple(name for each in plain.parameters for name in each.elements)
        self.constants, self.dims = constants_of(plain), dims_of(plain)
        self._varies = np.array([name not in self.constants for name in self.entries], bool)
        self.varying = tuple(np.array(self.entries)[self._varies].tolist())
        self.observations = sum(values.size for values in (plain.observed() or {}).values())

    def values(self, U: np.ndarray) -> np.ndarray:
        """The `varying` entries at each row."""
        return self._entries(U)[:, self._varies]

    def _entries(self, U: np.ndarray) -> np.ndarray:
        """In blocks, as a derived quantity may be as long as the data."""
        parameters = self.plain.parameters
        width = sum(each.size for each in (*parameters, *self.plain.derived))
        blocks = map(self.plain.constrain, np.array_split(U, len(U) * width // _BLOCK_NUMBERS + 1))
        rows = [[values[p.name].reshape(-1, p.size) for p in parameters] for values in blocks]
        return np.block(rows).astype(float)
