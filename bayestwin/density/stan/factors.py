"""The densities in a Stan prior whose variates are simply elements of the parameters.

The text cannot show which elements a loop or an index reaches. So the program is run at a few
random points, where each value in a variate tells which element it is.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from bayestwin.density.stan.families import OF_TYPES, OF_VECTORS, UNIVARIATE
from bayestwin.density.stan.flow import Call, Key, joined
from bayestwin.density.stan.statements import UNBOUNDED
from bayestwin.density.stan.tracing import ARGUMENTS, VARIATE, Record, Tracer

if TYPE_CHECKING:
    from bayestwin.density.stan.adapter import StanDensity

BY_ELEMENT = (*UNBOUNDED, "Lower", "Upper", "LowerUpper")
ORDERED = ("Ordered", "PositiveOrdered")
# Stan looks for its first point in the same way.
_TRIES, _RADIUS, _POINTS = 100, 2, 4
# On the unconstrained scale, this is within rounding of a bound.
_NEAR_END = 35
# The check of a chain moves each element in turn. Past this many numbers in all it is given up.
_MOST_NUMBERS, _BLOCK_NUMBERS = 2**31, 2**23


@dataclass(frozen=True)
class PriorFactor:
    """The site of a density, the `elements` that are its variates, and what else it uses.

    Elements are counted through all parameters in turn. `names` are those that they are of.
    """

    site: int
    family: str
    elements: np.ndarray
    names: frozenset[str]
    parents: frozenset[str]

    def distribution(self, record: Record) -> Any:
        """SciPy's, with a row for each point of the record and a column for each element."""
        arrays = (np.broadcast_arrays(*visit.arrays) for visit in record.visits[self.site])
        _, *columns = map(np.concatenate, zip(*arrays, strict=True))
        return UNIVARIATE[self.family](*(record.rows[:, each] for each in columns))


class Factors:
    """`factors` are those that are added to the target once, and `others` the prior's other calls.

    At the `points` the prior is positive. There are none if no such points were found.
    """

    def __init__(self, density: StanDensity, tracer: Tracer) -> None:
        self._density, self.tracer, source = density, tracer, density.source
        assert source.statements
        self.statements = statements = source.statements
        self.transforms = {
            p.name: statements.parameters[p.name].transform for p in density.parameters
        }
        self.shapes = {each.name: each.shape for each in density.parameters}
        self.owners = np.repeat(list(self.transforms), [p.size for p in density.parameters])
        self.column_owners = np.repeat(list(self.transforms), density.widths)
        U = np.random.default_rng(0).uniform(-_RADIUS, _RADIUS, (_TRIES, density.size))
        self.points = self._valid(U)
        self.factors: list[PriorFactor] = []
        self.others: list[Call] = []
        by_key: dict[Key, list[Call]] = {}
        for call in statements.priors.values():
            if call.is_density and call.body is None:
                by_key.setdefault(call.key, []).append(call)
        sites = {at: by_key[key] for at, key in enumerate(source.keys) if key in by_key}
        if len(self.points):
            wanted = {at: self._wanted(calls[0].family) for at, calls in sites.items()}
            record = tracer.record(self.points, tracer.likelihood, wanted)
            for at, calls in sites.items():
                if factor := self._factor(at, calls, record):
                    self.factors.append(factor)
                elif at in record.visits or any(call.control.parameters for call in calls):
                    self.others += calls

    def of(self, name: str) -> list[PriorFactor]:
        return [factor for factor in self.factors if name in factor.names]

    @cached_property
    def counts(self) -> np.ndarray:
        """How many of the factors each element is a variate of."""
        elements = np.concatenate([np.empty(0, int), *(f.elements for f in self.factors)])
        return np.bincount(elements, minlength=len(self.owners))

    @cached_property
    def in_other_terms(self) -> frozenset[str]:
        """The parameters of those terms of the prior that are not among the factors."""
        priors = self.statements.priors.values()
        custom = [call for call in priors if call.body and call.body.parameters]
        cuts = (call.variate for call in priors if not call.is_density)
        used = joined(call.inputs for call in (*self.others, *custom)) | joined(cuts)
        names = used.parameters.union(*self.statements.by_hand.values())
        return names.intersection(self.transforms)

    def parents(self, name: str) -> frozenset[str]:
        """What the parameter's factors and bounds depend on."""
        bounds = self.statements.parameters[name].bounds.parameters
        return bounds.union(*(factor.parents for factor in self.of(name))).intersection(
            self.transforms
        )

    def values(self, U: np.ndarray) -> np.ndarray:
        """Every element, for each point."""
        values = self._density.written(U, self._density.parameters).values()
        return np.hstack([np.empty((len(U), 0)), *(x.reshape(len(U), -1) for x in values)])

    def record(self, U: np.ndarray, factors: Sequence[PriorFactor], muted: set[int]) -> Record:
        """The arguments of the `factors`. All factors are muted, so that none rejects a point."""
        muted = muted | self.tracer.likelihood | {factor.site for factor in self.factors}
        return self.tracer.record(U, muted, {factor.site: ARGUMENTS for factor in factors})

    def bounds(self, U: np.ndarray, name: str) -> tuple[np.ndarray, np.ndarray]:
        """Of a parameter's elements at each point, by sending its columns to infinity."""
        shape = len(U), int((self.owners == name).sum())
        if (transform := self.transforms[name]) in (*UNBOUNDED, *ORDERED):
            low = 0.0 if transform == "PositiveOrdered" else -np.inf
            return np.full(shape, low), np.full(shape, np.inf)

        def at(end: float) -> np.ndarray:
            return self.values(np.where(self.column_owners == name, end, U))[:, self.owners == name]

        ends = [at(-np.inf), at(np.inf)]
        if np.isnan(ends).any():
            # The bounds of another parameter may have no room there. They have, a little inside.
            near = np.array([at(-_NEAR_END), at(_NEAR_END)]).round(12)
            near = np.where(np.abs(near) > np.exp(_NEAR_END - 1), np.inf * near, near)
            ends = list(np.where(np.isnan(ends), near, ends))
        return np.minimum(*ends), np.maximum(*ends)

    def in_circles(self) -> set[str]:
        """The parameters with an element whose density depends, through others, on itself."""
        names = list(self.transforms)
        uses = np.array([np.isin(names, list(self.parents(name))) for name in names])
        uses = uses.reshape(len(names), len(names))
        suspects = {name for name, is_in in zip(names, _in_circles(uses), strict=True) if is_in}
        if not suspects or any(
            self.statements.parameters[n].bounds.parameters & suspects for n in suspects
        ):
            return suspects
        finer = self._uses(suspects)
        return suspects if finer is None else set(self.owners[_in_circles(finer)].tolist())

    def _uses(self, names: set[str]) -> sparse.csr_array | None:
        """Which elements' densities change as each element of these parameters is moved."""
        factors = [factor for factor in self.factors if factor.names & names]
        record, size = self.record(self.points[:1], factors, set()), len(self.owners)
        moved, width = np.flatnonzero(np.isin(self.owners, list(names))), record.rows.shape[1]
        if len(moved) * width > _MOST_NUMBERS:
            return None
        pairs = [pair for factor in factors for pair in _arguments_and_elements(factor, record)]
        columns, elements = map(np.concatenate, zip(*pairs, strict=True))
        reaches = sparse.csr_array((np.ones(len(columns)), (columns, elements)), (width, size))
        start, other = self.values(self.points[:2])
        uses = sparse.lil_array((size, size))
        for block in np.array_split(moved, len(moved) * (width + size) // _BLOCK_NUMBERS + 1):
            X = np.tile(start, (len(block) + 1, 1))
            X[1:][range(len(block)), block] += (other - start)[block] / 1000
            values = {name: X[:, self.owners == name] for name in self.transforms}
            rows = self.record(self._density.unconstrain(values), factors, set()).rows
            is_changed = ~np.isclose(rows[1:], rows[0], rtol=1e-11, atol=1e-11)
            uses[block] = sparse.csr_array(is_changed) @ reaches
        return uses.tocsr()

    def _valid(self, U: np.ndarray) -> np.ndarray:
        for block in np.split(U, [2 * _POINTS]):
            valid = block[np.isfinite(self.tracer.target(block, self.tracer.likelihood)[0])]
            if len(valid) >= _POINTS:
                return valid[:_POINTS]
        # Where few points are valid, those near one of them are.
        near = valid[:1, None] + U / 1000
        near = near.reshape(-1, U.shape[1])
        near = near[np.isfinite(self.tracer.target(near, self.tracer.likelihood)[0])]
        return near[:_POINTS] if len(near) >= _POINTS else near[:0]

    @staticmethod
    def _wanted(family: str) -> int:
        return ARGUMENTS if family in UNIVARIATE else VARIATE

    def _factor(self, site: int, calls: list[Call], record: Record) -> PriorFactor | None:
        family, inputs = calls[0].family, joined(call.inputs for call in calls)
        if site not in record.visits or any(call.control.parameters for call in calls):
            return None
        ids = {at for at, call in self.statements.priors.items() if call in calls}
        if ids & self.statements.bent or inputs.reads_target:
            return None
        variates = record.variates(site)
        if family in UNIVARIATE:
            arrays = (np.broadcast_arrays(*visit.arrays)[0] for visit in record.visits[site])
            variates = record.rows[:, np.concatenate(list(arrays))]
        elements = self._elements(variates, family, joined(c.variate for c in calls).parameters)
        if elements is None:
            return None
        parents = joined(call.arguments | (call.truncation or joined([])) for call in calls)
        names = frozenset(self.owners[elements].tolist())
        factor = PriorFactor(site, family, elements, names, parents.parameters)
        values = record.rows[:, [visit.value for visit in record.visits[site]]].sum(axis=1)
        without, _ = self.tracer.target(self.points, self.tracer.likelihood | {site})
        sums = [record.target - without]
        if family in UNIVARIATE:
            sums.append(factor.distribution(record).logpdf(variates).sum(axis=1))
        rounding = 1e-9 * (1 + np.abs(record.target) + np.abs(values))
        return factor if (np.abs(np.array(sums) - values) <= rounding).all() else None

    @cached_property
    def _at_points(self) -> np.ndarray:
        return self.values(self.points)

    def _elements(
        self, variates: np.ndarray, family: str, sources: frozenset[str]
    ) -> np.ndarray | None:
        """Which elements the variates are, if the family has a density on their type."""
        if family in UNIVARIATE or family in OF_VECTORS:
            suited = (*BY_ELEMENT, *ORDERED, "SumToZero") if family in UNIVARIATE else UNBOUNDED
            names = [name for name in sources if self.transforms.get(name) in suited]
        else:
            names = [n for n in sources if family in OF_TYPES.get(self.transforms.get(n, ""), ())]
        own = np.flatnonzero(np.isin(self.owners, names))
        if not len(own):
            return None if variates.size else own
        if family in UNIVARIATE or family in OF_VECTORS or family == "dirichlet":
            order = own[np.argsort(self._at_points[0, own])]
            places = np.searchsorted(self._at_points[0, order], variates[0])
            found = order[places.clip(0, len(own) - 1)]
            return found if np.array_equal(self._at_points[:, found], variates) else None
        # Some elements of a matrix are always 0 or 1, or equal, so it is taken as a whole.
        return own if np.array_equal(np.sort(self._at_points[:, own]), np.sort(variates)) else None


def _arguments_and_elements(
    factor: PriorFactor, record: Record
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Pairs of a column of the record, and an element whose density takes that as an argument."""
    end = 0
    for visit in record.visits[factor.site]:
        arrays = np.broadcast_arrays(*visit.arrays) if factor.family in UNIVARIATE else visit.arrays
        variate, *arguments = arrays
        elements = factor.elements[end : (end := end + len(variate))]
        yield elements[:0], elements[:0]
        for at, columns in enumerate(arguments):
            is_location = at == OF_VECTORS.get(factor.family) and len(columns) == len(elements)
            if factor.family in UNIVARIATE or is_location:
                yield columns, elements
            else:
                yield np.repeat(columns, len(elements)), np.tile(elements, len(columns))


def _in_circles(uses: Any) -> np.ndarray:
    _, labels = connected_components(uses, connection="strong")
    return (np.bincount(labels)[labels] > 1) | (uses.diagonal() != 0)
