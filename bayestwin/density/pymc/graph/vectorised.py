"""A graph of one point, run on NumPy arrays that hold many."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from pytensor.graph.op import HasInnerGraph
from pytensor.scalar import ScalarOp
from pytensor.tensor.elemwise import Elemwise

from bayestwin.density.pymc.graph.array_forms import Form, elementwise
from bayestwin.density.pymc.graph.batch_forms import batch_form
from bayestwin.density.pymc.graph.steps import ONE_AT_A_TIME, Graph, is_if_else, step
from bayestwin.density.pymc.graph.trace import Trace

# The programs that are kept for the different shapes of a graph hold about this many numbers.
_KEPT_NUMBERS = 20_000_000


class Vectorised:
    """Takes points in rows. An output that they all share has a single row.

    `widest` is the largest array of one point. The operations in `looped` have no batch form, and
    are applied to one point at a time. If one `is_slow` so, the graph is better compiled.
    """

    def __init__(
        self,
        point: Graph,
        outputs: Sequence[Graph],
        example: np.ndarray,
        fixed: Mapping[Graph, np.ndarray] | None = None,
    ) -> None:
        self._point, self._outputs, self._fixed = point, outputs, dict(fixed or {})
        trace = Trace(point, outputs, example, fixed)
        self.widest = max([1, *(np.size(trace.values[each]) for each in trace.varying)])
        self.looped: list[Any] = []
        self.is_slow = any(_is_slow(n) for n in trace.nodes if n.outputs[0] in trace.varying)
        self._sizing = trace.sizing
        if self._sizing:
            self._sizes = Vectorised(point, self._sizing, example, fixed)
            self._by_sizes: dict[bytes, Vectorised] = {}
        else:
            self._assemble(trace)

    def __call__(self, U: np.ndarray) -> list[np.ndarray]:
        if self._sizing:
            return self._shape_by_shape(U)
        values = [U, *self._constants]
        for form, inputs, outputs, dtypes, last_used in self._steps:
            made = form(*[values[i] for i in inputs])
            if len(outputs) == 1:
                values[outputs[0]] = np.asarray(made, dtypes[0])
            else:
                for i, each, dtype in zip(outputs, made, dtypes, strict=True):
                    values[i] = np.asarray(each, dtype)
            for i in last_used:
                values[i] = None
        return [values[i] for i in self._wanted]

    def _assemble(self, trace: Trace) -> None:
        needed, nodes = set(self._outputs), []
        for node in reversed(trace.nodes):
            if node.outputs[0] in trace.varying and not needed.isdisjoint(node.outputs):
                needed.update(node.inputs, node.outputs)
                nodes.append(node)
        nodes.reverse()
        slot = {each: i for i, each in enumerate([self._point, *needed - {self._point}])}
        self._constants: list[Any] = [
            None if each in trace.varying else np.asarray(trace.values[each])[None] for each in slot
        ][1:]
        self._wanted = [slot[each] for each in self._outputs]
        last_use = {each: node for node in nodes for each in node.inputs}
        last_use |= dict.fromkeys(self._outputs)
        self._steps = [
            (
                self._form(node, trace),
                [slot[each] for each in node.inputs],
                [slot[each] for each in node.outputs],
                [each.dtype for each in node.outputs],
                [slot[each] for each in node.inputs if last_use[each] is node],
            )
            for node in nodes
        ]

    def _form(self, node: Any, trace: Trace) -> Form:
        given = [None if each in trace.varying else trace.values[each] for each in node.inputs]
        varies = [each in trace.varying for each in node.inputs]
        examples, made = (
            [np.asarray(trace.values[each]) for each in side]
            for side in (node.inputs, node.outputs)
        )
        if isinstance(node.op, Elemwise | ScalarOp):
            form = elementwise(node)
        elif is_if_else(node.op):
            form = _chosen
        else:
            form = batch_form(node.op, examples, varies, made)
        if not form:
            self.looped.append(node.op)
        return form or partial(_row_by_row, step(node), given, varies, [x.shape for x in made])

    def _shape_by_shape(self, U: np.ndarray) -> list[np.ndarray]:
        """Points at which all shapes are the same are evaluated together."""
        sizes = [np.broadcast_to(x, (len(U), *x.shape[1:])) for x in self._sizes(U)]
        groups: dict[bytes, list[int]] = {}
        for row, key in enumerate(np.hstack([x.reshape(len(U), -1) for x in sizes])):
            groups.setdefault(key.tobytes(), []).append(row)
        results: list[np.ndarray] = []
        for key, rows in groups.items():
            if not (program := self._by_sizes.get(key)):
                fixed = {v: np.array(x[rows[0]]) for v, x in zip(self._sizing, sizes, strict=True)}
                program = Vectorised(self._point, self._outputs, U[rows[0]], self._fixed | fixed)
                # Besides its arrays, a program takes about as much room as 5,000 numbers.
                if len(self._by_sizes) * (5 * self.widest + 5000) < _KEPT_NUMBERS:
                    self._by_sizes[key] = program
            found = program(U[rows])
            results = results or [np.empty((len(U), *x.shape[1:]), x.dtype) for x in found]
            for result, x in zip(results, found, strict=True):
                if x.shape[1:] != result.shape[1:]:
                    raise ValueError("the shape of a result changes with the parameters")
                result[rows] = x
        return results


def _is_slow(node: Any) -> bool:
    """Python would loop over the steps of a scan, or over the elements of an array."""
    if isinstance(node.op, Elemwise):
        return elementwise(node) is None
    return isinstance(getattr(node.op, "core_op", node.op), HasInnerGraph)


def _chosen(condition: np.ndarray, *branches: np.ndarray) -> Any:
    pairs = zip(branches[: len(branches) // 2], branches[len(branches) // 2 :], strict=True)
    chosen = [np.where(condition.reshape(-1, *[1] * (a.ndim - 1)), a, b) for a, b in pairs]
    return chosen[0] if len(chosen) == 1 else chosen


def _row_by_row(
    one: Form,
    given: list[Any],
    varies: list[bool],
    shapes: list[tuple[int, ...]],
    *inputs: np.ndarray,
) -> Any:
    count = max(map(len, inputs))
    columns = [
        [x[row % len(x), ...] for row in range(count)] if is_own else [shared] * count
        for x, shared, is_own in zip(inputs, given, varies, strict=True)
    ]
    with ONE_AT_A_TIME:
        made = [np.array(each) for each in zip(*map(one, *columns), strict=True)]
    if [each.shape[1:] for each in made] != shapes:
        raise ValueError("the shape of an operation's result changes with the parameters")
    return made[0] if len(made) == 1 else made
