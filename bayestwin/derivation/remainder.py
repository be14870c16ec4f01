"""What is left of a model once rules have integrated some of its variables out."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np

from bayestwin.density.interface import Capability, Density, Values
from bayestwin.density.structure import Structure
from bayestwin.derivation.threads import in_threads

# The work of one batch: enough to hide Python's overhead, and little enough for the memory.
_BATCH_WORK = 2**23
# A value that rounding may have moved by more than this many nats is not used.
_MOST_ROUNDING = 0.1


class Remainder(Density):
    """The density of the variables in `names`. Before any rule, that is the `whole` model.

    Its own points U hold the `columns` alone. Rules work on `points` of the whole model, and never
    read the columns that are gone.
    """

    def __init__(self, whole: Density, structure: Structure, names: Iterable[str] | None = None):
        self.whole, self._structure, self._spans = whole, structure, whole.spans
        wanted = set(self._spans if names is None else names)
        self.parameters = [p for p in whole.parameters if p.name in wanted and self.size_of(p.name)]
        self.names = tuple(each.name for each in self.parameters)
        self.columns = self.columns_of(self.names)
        self.language = whole.language
        # Points of the whole model at modes that an earlier plan met.
        self.missed_modes: list[np.ndarray] = []

    def structure(self) -> Structure:
        return self._structure

    @property
    def widths(self) -> Sequence[int]:
        return [self.size_of(name) for name in self.names]

    @property
    def work(self) -> float:
        return self._structure.work + self.whole.size

    @property
    def rough_work(self) -> float:
        """As `work`, from the structure alone. The planner ranks plans by it."""
        return self.work

    @property
    def continuous(self) -> list[str]:
        """The names of the continuous variables, largest first."""
        return self.by_size(each.name for each in self.parameters if not each.discrete)

    def by_size(self, names: Iterable[str]) -> list[str]:
        return sorted(names, key=lambda name: -self.size_of(name))

    def size_of(self, name: str) -> int:
        return len(self._spans[name])

    def columns_of(self, names: Iterable[str]) -> np.ndarray:
        return np.sort(np.concatenate([np.empty(0, int), *(self._spans[name] for name in names)]))

    def why_not(self, capability: Capability) -> str | None:
        if capability in ("gradient", "constants"):
            return self.whole.why_not(capability)
        return super().why_not(capability)

    def at(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log density at points of the whole model, and a bound on its rounding error."""
        return self.whole.log_density(points), self._structure.rounding(points)

    def gradient_at(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log density, and its gradient in all the columns of the whole model."""
        return self.whole.log_density_and_gradient(points)

    def filled(self, U: np.ndarray) -> np.ndarray:
        """The points of the whole model that have these values in the `columns`."""
        if U.shape[1] == len(self._structure.example):
            return U
        points = np.tile(self._structure.example, (len(U), 1))
        points[:, self.columns] = U
        return points

    def where_known(self, U: np.ndarray) -> np.ndarray:
        """The log density, or nan where it cannot be computed."""

        def evaluate(rows: np.ndarray) -> np.ndarray:
            values, rounding = self.at(self.filled(U[rows]))
            return np.where((values < np.inf) & (rounding <= _MOST_ROUNDING), values, np.nan)

        return np.concatenate([np.empty(0), *in_threads(evaluate, self.batches(len(U)))])

    def log_density(self, U: np.ndarray) -> np.ndarray:
        return np.fmax(self.where_known(U), -np.inf)

    def log_density_and_gradient(self, U: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        found = in_threads(lambda at: self.gradient_at(self.filled(U[at])), self.batches(len(U)))
        values, gradients = map(np.concatenate, zip(*found, strict=True))
        return np.where(values < np.inf, values, -np.inf), gradients[:, self.columns]

    def gradient(self, U: np.ndarray) -> np.ndarray:
        found = in_threads(lambda at: self.whole.gradient(self.filled(U[at])), self.batches(len(U)))
        return np.concatenate(found)[:, self.columns]

    def other_starts(self) -> np.ndarray:
        return np.vstack([self.whole.other_starts(), *self.missed_modes])[:, self.columns]

    def initial_point(self) -> np.ndarray:
        return self._structure.example[self.columns]

    def constrain(self, U: np.ndarray) -> Values:
        values = self.whole.constrain(self.filled(U))
        return {name: values[name] for name in self.names}

    def unconstrain(self, values: Mapping[str, np.ndarray]) -> np.ndarray:
        rows = len(values[self.names[0]])
        others = {name: x.repeat(rows, axis=0) for name, x in self._example_values.items()}
        return self.whole.unconstrain({**others, **values})[:, self.columns]

    def batches(self, rows: int, work: float | None = None) -> Iterator[np.ndarray]:
        """The numbers of so many rows, in batches that bound the memory."""
        step = max(int(_BATCH_WORK / ((work or self.work) + 1)), 1)
        return (np.arange(start, min(start + step, rows)) for start in range(0, rows, step))

    @cached_property
    def _example_values(self) -> Values:
        return self.whole.constrain(self._structure.example[None])
