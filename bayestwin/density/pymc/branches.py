"""Modes that hide in a mixture.

Where one component is narrow in many dimensions, the density shows no sign of it until a climb is
almost there. So each component of each element gets a climb of its own, with its rivals removed.
"""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

import numpy as np
import pytensor.tensor as pt
from pymc.pytensorf import rewrite_pregrad
from pytensor.graph import FunctionGraph, ancestors, graph_replace
from pytensor.tensor.special import LogAddExp, LogSumExp

from bayestwin.density.pymc.graph.batching import Batched
from bayestwin.density.pymc.graph.steps import Graph, Steps
from bayestwin.integration.ascent import ascend

# A mixture with more components in all has one for each observation, and no one of them decides.
_MOST_COMPONENTS = 64
# A rival is removed by lowering its log density so far.
_REMOVED = -1e15
# The climbs need only come near their modes, as they are taken up again.
_STEPS = 100


def has_mixture(factors: Sequence[Graph]) -> bool:
    return any(
        v.owner and isinstance(v.owner.op, LogSumExp | LogAddExp) for v in ancestors(factors)
    )


def branch_modes(point: Graph, factors: Sequence[Graph], start: np.ndarray) -> np.ndarray:
    """For each branch of the factors' small mixtures, the point of highest density."""
    total = pt.add(0.0, *(each.sum() for each in factors))
    graph = FunctionGraph(outputs=[total], clone=True, copy_inputs=False)
    masks = pt.vector("masks", shape=(_MOST_COMPONENTS,))
    branches, used = [], 0
    for node in graph.toposort():
        if not isinstance(node.op, LogSumExp | LogAddExp) or point not in ancestors(node.inputs):
            continue
        components = _components(node)
        shape = np.shape(Steps([point], [components])(start)[0])
        if shape[-1] > 1 and used + prod(shape) <= _MOST_COMPONENTS:
            own = np.arange(used, used := used + prod(shape)).reshape(shape)
            masked = pt.logsumexp(components + masks[own], axis=-1)
            graph.replace(node.out, node.out.type.filter_variable(masked), import_missing=True)
            rows = own.reshape(-1, shape[-1])
            branches += [np.delete(row, at) for row in rows for at in range(len(row))]
    if not branches:
        return np.empty((0, len(start)))
    both = pt.vector("both", shape=(len(start) + _MOST_COMPONENTS,))
    total = rewrite_pregrad(graph.outputs[0])
    given = {point: both[: len(start)], masks: both[len(start) :]}
    evaluate = Batched(both, graph_replace([total, pt.grad(total, point)], given, strict=False))
    masks = np.array([_REMOVED * np.isin(np.arange(_MOST_COMPONENTS), each) for each in branches])

    def slopes(rows: np.ndarray, U: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        heights, gradients = evaluate(np.c_[U, masks[rows]])
        return heights, gradients

    with np.errstate(all="ignore"):
        ends, heights, _ = ascend(slopes, np.tile(start, (len(masks), 1)), np.copy, _STEPS, 1e-3)
    return ends[heights > _REMOVED / 2]


def _components(node: Graph) -> Graph:
    """What the node adds up, along the last axis."""
    if isinstance(node.op, LogAddExp):
        return pt.stack(pt.broadcast_arrays(*node.inputs), axis=-1)
    (x,), axes = node.inputs, node.op.axis
    axes = tuple(range(x.ndim)) if axes is None else tuple(np.atleast_1d(axes) % x.ndim)
    moved = pt.moveaxis(x, axes, range(-len(axes), 0))
    return moved.reshape((*tuple(moved.shape)[: x.ndim - len(axes)], -1))
