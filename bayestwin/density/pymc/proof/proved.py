"""The structure that a PyMC model's graph proves."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from math import isqrt
from typing import TYPE_CHECKING

import numpy as np
from pymc.distributions.transforms import CholeskyCovPacked
from scipy import sparse

from bayestwin.density.pymc.graph.batching import Batched
from bayestwin.density.pymc.proof.degree import Degrees
from bayestwin.density.pymc.proof.dependence import ElementDependence
from bayestwin.density.pymc.proof.quadratic import GraphQuadratic
from bayestwin.density.pymc.proof.ranges import range_of
from bayestwin.density.pymc.proof.sums import GraphProfiles, GraphSums
from bayestwin.density.pymc.proof.terms import Terms
from bayestwin.density.structure import Profiles, Quadratic, Structure, Sums
from bayestwin.errors import NotDerivable

if TYPE_CHECKING:
    from bayestwin.density.pymc.adapter import PyMCDensity

_NO_SHAPES = "the length of an array depends on a discrete variable"


class GraphStructure(Structure):
    """Each row of `ties` is one element of one term of the log density."""

    def __init__(self, density: PyMCDensity) -> None:
        self.density, self._model = density, density.model
        self._terms = terms = Terms(density)
        self.work, self.example = terms.work, terms.example
        self._ties: dict[tuple[bytes, bool], sparse.csr_array] = {}
        self._degrees: dict[bytes, Degrees] = {}

    @cached_property
    def triangular_rows(self) -> Sequence[np.ndarray]:  # type: ignore[override]
        rows = []
        for name, columns in self._terms.columns.items():
            if isinstance(self._model.rvs_to_transforms[self._model[name]], CholeskyCovPacked):
                entries = self._terms.shape_of(self._terms.reported[name])[-1]
                ends = np.arange(1, isqrt(2 * entries) + 1).cumsum()
                rows += np.split(columns[:entries], ends[:-1])[1:]
        return rows

    def ties(self, columns: np.ndarray, merged: bool = False) -> sparse.csr_array:
        if (key := (columns.tobytes(), merged)) not in self._ties:
            self._ties[key] = super().ties(columns[:1] if merged else columns)
            if self._terms.has_fixed_shapes:
                dependence = ElementDependence(self._terms, columns, merged=merged)
                parts = (dependence[term.graph] for term in self._terms.terms)
                self._ties[key] = sparse.vstack(list(parts), format="csr")
        return self._ties[key]

    def are_apart(self, these: np.ndarray, those: np.ndarray) -> bool:
        if not (len(these) and len(those)):
            return True
        return not (self.ties(these, merged=True).T @ self.ties(those, merged=True)).nnz

    def why_tied(self, columns: np.ndarray) -> str:
        if not self._terms.has_fixed_shapes:
            return f"{_NO_SHAPES}; write the slices with pm.math.where"
        terms = self._terms.terms
        ends = np.cumsum([self._terms.values[term.graph].size for term in terms])
        widest = ends.searchsorted(np.diff(self.ties(columns).indptr).argmax(), "right")
        return f"the density of {terms[widest].owner} ties its elements together"

    def why_not_quadratic(self, columns: np.ndarray) -> str | None:
        if not self._terms.has_fixed_shapes:
            return _NO_SHAPES
        degrees = self._degrees_in(columns)
        if found := degrees.obstacle():
            return f"it passes through {found[0]} in the density of {found[1]}"
        return None if any(degrees[t.graph] == 2 for t in self._terms.terms) else "it is linear"

    def quadratic(self, columns: np.ndarray) -> Quadratic:
        return GraphQuadratic(self._terms, columns)

    def sums(self, sets: np.ndarray) -> Sums:
        return GraphSums(self._terms, sets, self.ties(np.unique(sets)))

    def profiles(self, groups: np.ndarray) -> Profiles:
        return GraphProfiles(self.sums(groups), groups)

    def ranges(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        ends = np.zeros((2, len(self.example)))
        for name in self._terms.names_of(columns):
            if isinstance(found := self._ranges[name], NotDerivable):
                raise found
            ends[:, self._terms.columns[name]] = found
        return ends[0, columns], ends[1, columns]

    def depends(self, name: str, columns: np.ndarray) -> bool:
        return bool(self._degrees_in(columns)[self._terms.reported[name]])

    def values(self, names: Sequence[str]) -> Callable[[np.ndarray], list[np.ndarray]]:
        graphs = [self._terms.reported[name].ravel().astype("float64") for name in names]
        return Batched(self._terms.point, graphs)

    def rounding(self, points: np.ndarray) -> np.ndarray:
        if not self._terms.cancelling:
            return np.zeros(len(points))
        return np.finfo(float).eps * np.nan_to_num(self._terms.cancelling(points)[0], posinf=0)

    def _degrees_in(self, columns: np.ndarray) -> Degrees:
        if (key := columns.tobytes()) not in self._degrees:
            self._degrees[key] = Degrees(self._terms, columns)
        return self._degrees[key]

    @cached_property
    def _ranges(self) -> dict[str, np.ndarray | NotDerivable]:
        found: dict[str, np.ndarray | NotDerivable] = {}
        for name in self.density.discrete:
            shape = self._terms.shape_of(self._terms.reported[name])
            try:
                ends = [np.broadcast_to(end, shape).ravel() for end in range_of(self._model, name)]
                found[name] = np.array(ends)
            except NotDerivable as reason:
                found[name] = reason
        return found
