"""The value of every variable of a graph at one point, and which of them change with the point."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from pytensor import scalar
from pytensor.graph.traversal import toposort
from pytensor.tensor import basic, extra_ops
from pytensor.tensor.reshape import SplitDims
from pytensor.tensor.shape import Reshape, Shape, Shape_i

from bayestwin.density.pymc.graph.batch_forms import TAKING, UPDATING
from bayestwin.density.pymc.graph.indexing import sizing_indices
from bayestwin.density.pymc.graph.steps import Graph, fixed_value, is_if_else, step

_SIZED_BY_ALL = basic.ARange | basic.AllocEmpty | basic.Eye | basic.Nonzero | extra_ops.Unique
_SIZED_BY_THE_REST = basic.Alloc | basic.Split | extra_ops.Repeat | Reshape | SplitDims


class Trace:
    """`values` holds each variable at the `example`. Those in `fixed` are taken as constants.

    The `varying` variables change with the point. The `ragged` ones may change their shape too, as
    y[t < tau] does. `sizing` lists the first variables whose values decide a shape, here t < tau.
    """

    def __init__(
        self,
        point: Graph,
        outputs: Sequence[Graph],
        example: np.ndarray,
        fixed: Mapping[Graph, np.ndarray] | None = None,
    ) -> None:
        self.values: dict[Graph, Any] = {point: example, **(fixed or {})}
        self.nodes = list(toposort(outputs, blockers=list(self.values)))
        self.varying, self.ragged = {point} - set(fixed or ()), set[Graph]()
        self.sizing: list[Graph] = []
        for each in (*outputs, *(each for node in self.nodes for each in node.inputs)):
            if not each.owner and each not in self.values:
                self.values[each] = fixed_value(each)
        with np.errstate(all="ignore"):
            for node in self.nodes:
                made = step(node)(*(self.values[each] for each in node.inputs))
                self.values.update(zip(node.outputs, made, strict=True))
                self._classify(node)

    def _classify(self, node: Any) -> None:
        sizing = [each for each in self._sizing_inputs(node) if each in self.varying]
        self.sizing += [x for x in sizing if x not in self.ragged and x not in self.sizing]
        if sizing or not self.ragged.isdisjoint(node.inputs):
            self.ragged.update(node.outputs)
            self.varying.update(node.outputs)
        # These take only the shape of their first input.
        op = getattr(node.op, "scalar_op", node.op)
        if not self.varying.isdisjoint(
            node.inputs[isinstance(op, Shape | Shape_i | scalar.Second) :]
        ):
            self.varying.update(node.outputs)

    def _sizing_inputs(self, node: Any) -> Sequence[Graph]:
        op = getattr(node.op, "core_op", node.op)
        if isinstance(op, TAKING | UPDATING):
            indices = node.inputs[1 + isinstance(op, UPDATING) :]
            return [indices[at] for at in sizing_indices(op, [each.dtype for each in indices])]
        if is_if_else(op):
            shapes = [np.shape(self.values[each]) for each in node.inputs[1:]]
            return node.inputs[: shapes[: op.n_outs] != shapes[op.n_outs :]]
        if isinstance(op, _SIZED_BY_THE_REST):
            return node.inputs[1:]
        return node.inputs if isinstance(op, _SIZED_BY_ALL) else []
