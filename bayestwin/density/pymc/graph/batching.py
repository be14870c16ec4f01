"""Turn a PyTensor graph of one point into a function of many.

The graph runs on whole NumPy arrays, with nothing to compile, once that has given PyTensor's own
values at a few points. Otherwise, or if it has a loop, PyTensor compiles it for one point.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from math import ceil, log2
from typing import Any

import numpy as np
import pytensor

from bayestwin.density.pymc.graph.canonical import as_written, canonical, unwrapped
from bayestwin.density.pymc.graph.comparing import GraphComparison
from bayestwin.density.pymc.graph.flat import probes_of
from bayestwin.density.pymc.graph.steps import ONE_AT_A_TIME, Graph, quickly
from bayestwin.density.pymc.graph.sums import with_short_sums
from bayestwin.density.pymc.graph.vectorised import Vectorised
from bayestwin.errors import InputError, describe_error

# Numbers in a block's widest array: the quickest by measurement, and the most that a block may
# reach so that its points share one pass over large data.
_USUAL_SIZE, _LARGEST_SIZE, _SHARING_POINTS = 2**18, 2**22, 8
_KEPT_SIZE = 4_000_000
# Each comparison with PyTensor comes after this many times as many calls as the one before.
_RARER = 4

Arrays = list[np.ndarray]


class Batched:
    """f(U)[i] = f(U[i]) for each output, in blocks of rows that bound the memory.

    A caller that keeps the `canonical` form of the outputs may give a function that returns it, and
    the outputs `as_written`. `why_looped` is None, or what went wrong on whole arrays.
    """

    @quickly()
    def __init__(
        self,
        point: Graph,
        outputs: Sequence[Graph],
        canonical_form: Callable[[], Sequence[Graph]] | None = None,
    ) -> None:
        # Once glibc has freed a block this large, it keeps smaller ones for reuse. Otherwise it
        # returns each temporary array to the system, and page faults take most of the time.
        np.empty(_KEPT_SIZE)
        self._point, self._block, self._calls = point, _SHARING_POINTS, 0
        self._written = outputs if canonical_form else as_written(outputs)
        self.why_looped: str | None = None
        self.program: Vectorised | None = None
        try:
            self._try_arrays(
                canonical_form() if canonical_form else canonical(point, self._written)
            )
        except InputError:
            raise
        except Exception as error:
            # A user's Op may fail here in any way.
            self.why_looped = describe_error(error)
        if self.why_looped:
            self.program = None

    def _try_arrays(self, outputs: Sequence[Graph]) -> None:
        point, probes = self._point, probes_of(self._point)
        outputs = unwrapped(point, outputs)
        program = Vectorised(point, with_short_sums(point, outputs), probes[0])
        if not program.is_slow:
            sharing = min(_SHARING_POINTS, _LARGEST_SIZE // program.widest)
            self.program, self._block = program, max(_USUAL_SIZE // program.widest, sharing, 1)
            self._comparison = GraphComparison(point, self._written, outputs)
            self.why_looped = self._comparison.difference(probes, self)

    def __call__(self, U: np.ndarray) -> Arrays:
        if not len(U):
            return [each[:0] for each in self(probes_of(self._point)[:1])]
        evaluate, results = self.program or self._point_by_point, Arrays()
        size = ceil(len(U) / ceil(len(U) / self._block))
        with np.errstate(all="ignore"):
            for start in range(0, len(U), size):
                found = evaluate(np.asarray(U[start : start + size], float))
                results = results or [np.empty((len(U), *x.shape[1:]), x.dtype) for x in found]
                for result, x in zip(results, found, strict=True):
                    result[start : start + size] = x
        return results

    def confirm_highest(self, U: np.ndarray, heights: np.ndarray) -> None:
        """Now and then, compare the highest point too, which a search brings to the bulk."""
        self._calls += 1
        is_due = self._calls >= _RARER and not log2(self._calls) % log2(_RARER)
        if is_due and self.program and np.isfinite(heights).any():
            highest = U[None, heights.argmax()]
            if difference := self._comparison.difference(highest, self):
                raise InputError(f"our evaluation of the model is not PyTensor's: {difference}")

    @cached_property
    def _function(self) -> Any:
        return _compiled(self._point, self._written)

    def _point_by_point(self, U: np.ndarray) -> Arrays:
        with ONE_AT_A_TIME:
            rows = [[np.array(x) for x in self._function(u)] for u in np.array(U, order="C")]
        try:
            return [np.stack(column) for column in zip(*rows, strict=True)]
        except ValueError as error:
            raise InputError("the shape of a Deterministic changes with the parameters") from error


def _compiled(point: Graph, outputs: Sequence[Graph]) -> Any:
    return pytensor.function(
        [point], list(outputs), mode="NUMBA", on_unused_input="ignore", trust_input=True
    )
