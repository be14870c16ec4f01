"""Which elements of a density depend on which, and in which of them it is quadratic.

`columns` number the entries of the model's point, and `points` has one such point in each row.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Protocol, runtime_checkable

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from bayestwin.errors import NotDerivable

if TYPE_CHECKING:
    from bayestwin.density.interface import Density
    from bayestwin.sparse.cholesky import Factor

# So many numbers are constrained at a time, which bounds the memory.
_BLOCK_NUMBERS = 2**22


class Quadratic(Protocol):
    """log p = c + bᵀx − ½ xᵀQx in some columns x, where c, b and Q depend on the other columns.

    `affine` names the variables whose conditional means and sds it can give.
    """

    work: float

    @property
    def affine(self) -> Sequence[str]: ...

    def __call__(self, points: np.ndarray) -> tuple[Factor, np.ndarray]:
        """The factor of Q, and b as (column, row)."""

    def moments(
        self, names: Sequence[str], points: np.ndarray, mean: np.ndarray, factor: Factor
    ) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """The mean and the sd of each, as (row, element), if x has this mean and precision."""


class Sums(Protocol):
    """For each of some sets of columns, the part of the log density that depends on that set."""

    work: float

    def __call__(self, points: np.ndarray, x: np.ndarray) -> np.ndarray:
        """(row, draw, set), with the sets' columns at x (row, draw, column) in ascending order."""


class Profiles(Protocol):
    """The log density of each of some independent groups, up to a constant for each."""

    work: float

    def __call__(
        self, points: np.ndarray, centre: np.ndarray, root: np.ndarray, z: np.ndarray
    ) -> np.ndarray:
        """(row, node, group), at centre + root @ z for each node z (node, member).

        `centre` is (row, group, member), and `root` has one more axis of members.
        """


@runtime_checkable
class SlopedProfiles(Profiles, Protocol):
    """Profiles of groups of one member, whose slopes cost less than their heights."""

    def slopes(self, points: np.ndarray, x: np.ndarray) -> np.ndarray:
        """At x (row, point, group). They are nan where the density is lost."""


class Structure:
    """This class knows nothing, so all columns are tied. A subclass proves or conjectures more.

    `work` is about how many numbers one evaluation of the density computes, and `example` is a
    point at which it can be evaluated. Each of `triangular_rows` holds the columns of one row of a
    Cholesky factor, the last of which is the log of its diagonal entry.
    """

    proved = True
    triangular_rows: Sequence[np.ndarray] = ()

    def __init__(self, density: Density) -> None:
        self.density, self.work = density, density.work
        self.example = density.initial_point().astype(float)

    def ties(self, columns: np.ndarray) -> sparse.csr_array:
        """A boolean matrix over the columns. Two of them interact only if a row holds both."""
        return sparse.csr_array(np.ones((1, len(columns)), bool))

    def are_apart(self, these: np.ndarray, those: np.ndarray) -> bool:
        """Whether no column of the one set interacts with a column of the other."""
        return not (len(these) and len(those))

    def why_tied(self, columns: np.ndarray) -> str:
        return "its elements are tied together"

    def why_not_quadratic(self, columns: np.ndarray) -> str | None:
        return "the model shows no structure"

    def quadratic(self, columns: np.ndarray) -> Quadratic:
        raise NotImplementedError

    def sums(self, sets: np.ndarray) -> Sums:
        """For sets (set, member), one of which must hold each row of their columns' `ties`."""
        raise NotImplementedError

    def profiles(self, groups: np.ndarray) -> Profiles:
        raise NotImplementedError

    def ranges(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The least and the greatest value of each of these discrete columns."""
        raise NotDerivable(
            f"{', '.join(self.density.discrete)} is discrete, and a {self.density.language} model "
            "does not tell which values it takes"
        )

    def depends(self, name: str, columns: np.ndarray) -> bool:
        """Whether the value of this parameter or Deterministic may depend on the columns."""
        density = self.density
        if name not in density.spans:
            return bool(len(columns))
        # The bounds of a parameter may depend on others.
        points = np.tile(self.example, (2, 1))
        points[1, columns] += np.linspace(0.3, 0.7, len(columns))
        before, after = density.constrain(points)[name]
        return not np.array_equal(before, after)

    def values(self, names: Sequence[str]) -> Callable[[np.ndarray], list[np.ndarray]]:
        """From points to these parameters and Deterministics, each as (row, element)."""
        density = self.density
        width = sum(each.size for each in (*density.parameters, *density.derived))

        def evaluate(points: np.ndarray) -> list[np.ndarray]:
            blocks = np.array_split(points, len(points) * width // _BLOCK_NUMBERS + 1)
            found = (density.values_of(block, names) for block in blocks)
            parts = ([each[name] for name in names] for each in found)
            columns = map(np.concatenate, zip(*parts, strict=True))
            return [each.reshape(len(points), -1).astype(float) for each in columns]

        return evaluate

    def rounding(self, points: np.ndarray) -> np.ndarray:
        """A bound on the error of the log density where large terms cancel, in nats."""
        return np.zeros(len(points))


def components_of(ties: sparse.csr_array) -> np.ndarray:
    """A label for each column, which is shared by those that a path of ties joins."""
    rows, members = ties.nonzero()
    firsts, count = ties.indices[ties.indptr[rows]], ties.shape[1]
    links = sparse.csr_array((np.ones(len(rows), bool), (firsts, members)), shape=(count, count))
    return connected_components(links, directed=False)[1]


def groups_of(structure: Structure, columns: np.ndarray) -> list[np.ndarray]:
    """The independent groups among the columns, in one array (group, member) for each size."""
    labels = components_of(structure.ties(columns))
    order, sizes = np.argsort(labels, kind="stable"), np.bincount(labels)
    of_member = sizes[labels[order]]
    return [columns[order[of_member == size]].reshape(-1, size) for size in np.unique(sizes)]
