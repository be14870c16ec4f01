"""Draws of truncated counts that lie far in a tail.

PyMC draws again until each value is within the bounds, and gives up when a wide prior puts them
out of reach. Here the values that are left over are drawn from their listed probabilities.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.truncated import TruncatedRV
from pytensor.graph import Apply, Op, ancestors

from bayestwin.density.pymc.graph.steps import Graph, Steps, replaced, simplified

# Plain draws for each value. After so many misses, most of its distribution is beyond a bound.
_TRIES = 8
# The lengths of the lists, and the relative probability at which a list may end.
_LENGTHS, _NEGLIGIBLE = (16, 256, 4096), 1e-8


def with_listed_tails(graph: Graph) -> Graph:
    """A copy of the graph in which each truncated count is drawn by `_TruncatedCount`."""
    new = {}
    for x in ancestors([graph]):
        op = x.owner and x.owner.op
        is_count = isinstance(op, TruncatedRV) and getattr(x, "dtype", "").startswith("int")
        if is_count and isinstance(op.base_rv_op, pt.random.op.RandomVariable):
            new[x] = _TruncatedCount(op.base_rv_op, x)(*x.owner.inputs)
    return replaced(graph, new) if new else graph


class _TruncatedCount(Op):
    """It takes the inputs of PyMC's: a generator, the size, the parameters and the two bounds."""

    def __init__(self, base: Any, like: Graph) -> None:
        rng, _, *given, _, _ = like.owner.inputs
        parameters = [pt.matrix(dtype=each.dtype) for each in given]
        rv, value = base.make_node(rng, None, *parameters).default_output(), pt.lmatrix()
        stages = "fast_compile", "local_check_parameter_to_ninf_switch"
        self._draw, self._type = Steps(parameters, [rv]), like.type
        self._logp = Steps([value, *parameters], simplified([pm.logp(rv, value)], *stages))

    def make_node(self, *inputs: Any) -> Apply:
        return Apply(self, inputs, [self._type()])

    def perform(self, node: Any, inputs: Any, outputs: Any) -> None:
        rng, size, *given = inputs
        *parameters, lower, upper = (np.broadcast_to(x, size).reshape(-1, 1) for x in given)
        lower, upper = np.ceil(lower), np.floor(upper)
        x = lower - 1.0
        if np.max(upper - lower, initial=0) >= _LENGTHS[0]:
            tries = self._draw(*(np.repeat(p, _TRIES, 1) for p in parameters), rng=rng)[0]
            first = ((lower <= tries) & (tries <= upper)).argmax(axis=1, keepdims=True)
            x = np.take_along_axis(tries, first, 1).astype(float)
        for length in _LENGTHS:
            if (at := ((x < lower) | (x > upper)).ravel()).any():
                own = [p[at] for p in parameters]
                x[at] = self._listed(x[at], lower[at], upper[at], own, length, rng)
        if ((x < lower) | (x > upper)).any():
            raise OverflowError("the tail of a truncated count is too long to list")
        outputs[0][0] = x.reshape(size).astype(self._type.dtype)

    def _listed(
        self,
        missed: np.ndarray,
        lower: np.ndarray,
        upper: np.ndarray,
        parameters: list[np.ndarray],
        length: int,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """From the values next to the bound that was `missed`, unless these are not enough."""
        values = np.where(missed < lower, lower + np.arange(length), upper - np.arange(length))
        given = (np.repeat(p, length, 1) for p in parameters)
        logp = self._logp(values.astype(int), *given)[0]
        logp = np.where((lower <= values) & (values <= upper), logp, -np.inf)
        weights = np.exp(logp - logp.max(axis=1, keepdims=True))
        totals = weights.cumsum(axis=1)
        chosen = (totals > rng.random(missed.shape) * totals[:, -1:]).argmax(axis=1, keepdims=True)
        is_whole = weights[:, -1:] < _NEGLIGIBLE
        is_whole |= (upper - lower < length) & np.isfinite(totals[:, -1:])
        return np.where(is_whole, np.take_along_axis(values, chosen, 1), missed)
