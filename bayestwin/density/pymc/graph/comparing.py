"""Our values of a graph against PyTensor's own, which compiles and rewrites nothing for them.

A graph as it was written can lose all its digits, as log(1 − sigmoid(40)) does. So where ours
differ, it is run again with random rounding. A difference that this rounding explains is accepted,
if ours are PyTensor's values of the stabilised graph.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
from pytensor import scalar
from pytensor.graph import ancestors
from pytensor.graph.traversal import toposort
from pytensor.tensor.elemwise import Elemwise
from pytensor.tensor.extra_ops import CumOp
from pytensor.tensor.math import Sum
from pytensor.tensor.subtensor import AdvancedIncSubtensor

from bayestwin.density.pymc.graph.batch_forms import Arrays
from bayestwin.density.pymc.graph.steps import (
    ONE_AT_A_TIME,
    Graph,
    fixed_value,
    own_step,
    simplified,
    wraps_a_graph,
)

# Sums in another order differ by far less, and no result is stated to so many digits. A log density
# is a single number, whose absolute error matters. Arrays, such as gradients, need fewer digits.
_ABSOLUTE, _RELATIVE, _RELATIVE_IN_ARRAYS = 1e-7, 1e-9, 1e-6
# Each result is moved by up to so many units in its last place. Ours may be off by so many times
# the largest change in so many runs. Rounding at a kink shows in only half of them, so it is taken
# for a difference once in a million.
_ULPS, _SPREADS, _RUNS = 4, 100, 20
# The square of a larger number overflows, in one order of operations sooner than in another.
_OVERFLOWING = 1e150
_EXACT = scalar.Switch | scalar.Second | scalar.Identity | scalar.Cast | scalar.Neg | scalar.Abs
_EXACT |= scalar.Floor | scalar.Ceil | scalar.Trunc | scalar.Sign | scalar.RoundHalfToEven


class GraphComparison:
    """`written` and `stabilised` are two forms of the same outputs."""

    def __init__(self, point: Graph, written: Sequence[Graph], stabilised: Sequence[Graph]) -> None:
        self._written, self._stabilised = _Plain(point, written), _Plain(point, stabilised)

    def difference(
        self, U: np.ndarray, evaluate: Callable[[np.ndarray], Sequence[np.ndarray]]
    ) -> str | None:
        """None if `evaluate` gives the outputs at the rows of U. Else a value that is off."""
        with np.errstate(all="ignore"), ONE_AT_A_TIME:
            points, written = self._defined(U)
            for u, own, *ours in zip(points, written, *evaluate(points), strict=True):
                if all(map(np.all, map(_is_close, ours, own))):
                    continue
                pair = self._written.beyond_rounding(u, ours, own, is_lenient=True)
                pair = pair or self._stabilised.beyond_rounding(u, ours, self._stabilised(u))
                if pair:
                    return f"we compute {pair[0]:.9g} where PyTensor computes {pair[1]:.9g}"
        return None

    def _defined(self, U: np.ndarray) -> tuple[np.ndarray, list[list[np.ndarray]]]:
        """A user's Op or assertion may raise far out. It must not at the first row."""
        found = {0: self._written(U[0])}
        for row in range(1, len(U)):
            with suppress(Exception):
                found[row] = self._written(U[row])
        return U[list(found)], list(found.values())


class _Plain:
    """Each operation by its own Python code."""

    def __init__(self, point: Graph, outputs: Sequence[Graph]) -> None:
        self._point, self._given = point, outputs

    def __getstate__(self) -> dict[str, Any]:
        return {"_point": self._point, "_given": self._given}

    def __call__(self, u: np.ndarray) -> list[np.ndarray]:
        _, _, varying, shared = self._program
        return self._run(varying, shared | {self._point: u})

    def beyond_rounding(
        self, u: np.ndarray, ours: Arrays, plain: Arrays, *, is_lenient: bool = False
    ) -> tuple[float, float] | None:
        """The first pair that differs. A lenient comparison passes over what has overflowed."""
        rounded = cache(partial(self._rounded, u))
        for at, (x, own) in enumerate(zip(ours, plain, strict=True)):
            if x.shape != own.shape:
                return x.size, own.size
            is_off = ~_is_close(x, own) & (_is_usable(own) | (not is_lenient))
            for seed in range(_RUNS):
                if not is_off.any():
                    break
                other = rounded(seed)[at].astype(float)
                is_off &= _is_usable(other) == _is_usable(own)
                is_near = np.abs(x - own.astype(float)) <= _SPREADS * np.abs(other - own)
                is_off &= ~(is_near & _is_usable(own))
            if is_off.any():
                return float(x[is_off][0]), float(own[is_off][0])
        return None

    def _rounded(self, u: np.ndarray, seed: int) -> list[np.ndarray]:
        _, every, _, shared = self._program
        rng = np.random.default_rng(seed)
        try:
            return self._run(every, shared | {self._point: u}, rng)
        except Exception:
            # Rounding may break what must hold exactly, such as a symmetry.
            return self(u)

    def _run(
        self, steps: list[Any], values: dict[Graph, Any], rng: np.random.Generator | None = None
    ) -> list[np.ndarray]:
        for node, perform in steps:
            given = [values[each] for each in node.inputs]
            if rng and _adds_up(node):
                given = [_moved(each, rng) for each in given]
            made = perform(*given)
            if rng and isinstance(node.op, Elemwise) and not isinstance(node.op.scalar_op, _EXACT):
                made = [_moved(each, rng) for each in made]
            values.update(zip(node.outputs, made, strict=True))
        return [np.asarray(values.get(each)) for each in self._program[0]]

    @cached_property
    def _program(self) -> tuple[list[Graph], list[Any], list[Any], dict[Graph, Any]]:
        """The outputs, all steps, those that depend on the point, and the values of the others."""
        is_wrapped = any(map(wraps_a_graph, toposort(self._given)))
        outputs, moving = (
            simplified(self._given) if is_wrapped else list(self._given),
            {self._point},
        )
        shared = {each: fixed_value(each) for each in ancestors(outputs) if not each.owner}
        every, varying = [(node, own_step(node)) for node in toposort(outputs)], []
        for node, perform in every:
            if moving.isdisjoint(node.inputs):
                made = perform(*(shared[each] for each in node.inputs))
                shared.update(zip(node.outputs, made, strict=True))
            else:
                moving.update(node.outputs)
                varying.append((node, perform))
        return outputs, every, varying, shared


def _adds_up(node: Any) -> bool:
    """The rounding of such an operation is that of its inputs, however small its result."""
    is_algebra = hasattr(getattr(node.op, "core_op", node.op), "gufunc_signature")
    return is_algebra or isinstance(node.op, Sum | CumOp | AdvancedIncSubtensor)


def _moved(x: Any, rng: np.random.Generator) -> Any:
    if not (isinstance(x, np.ndarray) and x.dtype.kind == "f"):
        return x
    return np.asarray(
        x * (1 + _ULPS * np.finfo(x.dtype).eps * rng.uniform(-1, 1, x.shape)), x.dtype
    )


def _is_usable(x: np.ndarray) -> np.ndarray:
    return np.abs(x.astype(float)) < _OVERFLOWING


def _is_close(ours: np.ndarray, own: np.ndarray) -> np.ndarray:
    """All values that overflow or are undefined count as alike, as each makes a density zero."""
    if ours.shape != own.shape:
        return np.zeros((), bool)
    relative = _RELATIVE_IN_ARRAYS if own.ndim else _RELATIVE
    return np.isclose(ours, own, relative, _ABSOLUTE) | ~(_is_usable(ours) | _is_usable(own))
