"""Which elements of a block each element of a graph can depend on.

The answer comes from the operations and the constants alone, so it holds at every point. Where an
operation is not known, each of its outputs depends on all its inputs.
"""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np
from pytensor import scalar
from pytensor.graph import Constant, FunctionGraph
from pytensor.raise_op import CheckAndRaise
from pytensor.tensor.blockwise import Blockwise
from pytensor.tensor.elemwise import CAReduce, Elemwise
from pytensor.tensor.math import Dot
from pytensor.tensor.subtensor import AdvancedSubtensor
from scipy import sparse

from bayestwin.density.pymc.graph.steps import Graph
from bayestwin.density.pymc.proof import operations
from bayestwin.density.pymc.proof.terms import Terms
from bayestwin.errors import NotDerivable

# Boolean, with a row for each element of an array, in row-major order.
type Pattern = sparse.csr_array

# A sparse pattern of this size takes about 250 MB.
MOST_ENTRIES = 50_000_000


class ElementDependence:
    """`self[graph]` has an entry (i, j) if element i can depend on the j-th of `columns`.

    Columns that are `merged` count as one.
    """

    def __init__(self, terms: Terms, columns: np.ndarray, *, merged: bool = False) -> None:
        self._terms, self._width = terms, 1 if merged else len(columns)
        numbers = np.arange(len(columns)) % self._width
        own = pattern_of(columns, numbers, (len(terms.example), self._width))
        self._patterns: dict[Graph, Pattern] = {terms.point: own}

    def __getitem__(self, graph: Graph) -> Pattern:
        if graph not in self._patterns and graph.owner:
            for node in FunctionGraph(outputs=[graph], clone=False).toposort():
                for output in set(node.outputs) - self._patterns.keys():
                    self._patterns[output] = self._of_output(output)
        return self._patterns.get(graph, self._empty(graph))

    def _empty(self, graph: Graph) -> Pattern:
        return sparse.csr_array((self._terms.values[graph].size, self._width), dtype=bool)

    def _of_output(self, output: Graph) -> Pattern:
        node, total = output.owner, self._empty(output)
        for at, each in enumerate(node.inputs):
            if each in self._patterns and self._patterns[each].nnz:
                pattern = self._patterns[each]
                for step in _steps(node, at, output, self._terms.values):
                    if np.diff(pattern.indptr)[step.indices].sum() > MOST_ENTRIES:
                        raise NotDerivable(
                            f"{operations.name_of(node)} ties more than {MOST_ENTRIES:,} pairs "
                            "of elements together"
                        )
                    pattern = step @ pattern
                total = total + pattern
        return total


def pattern_of(rows: Any, columns: Any, shape: tuple[int, int]) -> Pattern:
    rows, columns = (each.ravel() for each in np.broadcast_arrays(rows, columns))
    return sparse.csr_array((np.ones(len(rows), bool), (rows, columns)), shape=shape)


def _steps(node: Any, at: int, output: Graph, values: dict[Graph, np.ndarray]) -> list[Pattern]:
    """Patterns that lead, one after the other, from the elements of an input to the output's."""
    op, given, made = operations.operation(node), values[node.inputs[at]], values[output]
    source, target, shape = _numbered(given.shape), _numbered(made.shape), (made.size, given.size)
    if isinstance(node.op, Elemwise) or (isinstance(op, CheckAndRaise) and at == 0):
        counts = np.full(made.shape, not (isinstance(op, scalar.Second) and at == 0))
        for each in node.inputs if isinstance(op, scalar.Mul) else ():
            counts &= each.data != 0 if isinstance(each, Constant) else True
        return [pattern_of(target[counts], np.broadcast_to(source, made.shape)[counts], shape)]
    if isinstance(node.op, CAReduce):
        axes = tuple(range(given.ndim)) if node.op.axis is None else node.op.axis
        return [pattern_of(np.expand_dims(target, axes), source, shape)]
    if isinstance(op, Dot):
        return [_of_product(node, at, source, target, values)]
    if isinstance(op, operations.SOLVING) and at == 1:
        return _through(_merged(source, -op.b_ndim), _merged(source, -op.b_ndim), made.shape)
    if isinstance(node.op, Blockwise):
        batch = node.op.batch_ndim(node)
        groups = _merged(source, *range(batch, given.ndim))
        of_output = groups.reshape(*given.shape[:batch], -1)[..., 0]
        return _through(
            groups, of_output.reshape(of_output.shape + (1,) * (made.ndim - batch)), made.shape
        )
    if at and _is_table_lookup(node):
        # Each element of P[i, j] depends on one element of i and one of j.
        spread = source.reshape(given.shape + (1,) * (node.inputs[0].ndim - len(node.inputs) + 1))
        return [pattern_of(target, spread, shape)]
    if (copied := _copied(node, at, output, values)) is not None:
        rows = np.broadcast_to(target, copied.shape)[copied >= 0]
        return [pattern_of(rows, copied[copied >= 0], shape)]
    return _through(np.zeros(given.shape, int), np.zeros((), int), made.shape)


def _is_table_lookup(node: Any) -> bool:
    """Whether arrays of whole numbers index the leading axes."""
    if not isinstance(node.op, AdvancedSubtensor):
        return False
    indices = node.inputs[1:]
    is_leading = list(node.op.idx_list) == list(range(len(indices)))
    return is_leading and all(each.dtype != "bool" for each in indices)


def _numbered(shape: tuple[int, ...]) -> np.ndarray:
    return np.arange(prod(shape)).reshape(shape)


def _merged(numbered: np.ndarray, *axes: int) -> np.ndarray:
    """The same number for all elements that differ only along the axes."""
    return np.broadcast_to(numbered.min(axis=axes, keepdims=True), numbered.shape)


def _through(of_input: np.ndarray, of_output: np.ndarray, shape: tuple[int, ...]) -> list[Pattern]:
    """Each output element depends on all the input elements that have its group number."""
    size = of_input.size
    return [
        pattern_of(of_input, _numbered(of_input.shape), (size, size)),
        pattern_of(_numbered(shape), of_output, (prod(shape), size)),
    ]


def _of_product(
    node: Any, at: int, source: np.ndarray, target: np.ndarray, values: dict[Graph, np.ndarray]
) -> Pattern:
    """(AB)ᵢⱼ depends on Aᵢₖ and Bₖⱼ, unless the other of the two is a constant zero."""
    other = node.inputs[1 - at]
    counts = other.data != 0 if isinstance(other, Constant) else np.ones(values[other].shape, bool)
    if at == 0:
        source, counts = source[..., :, :, None], counts[..., None, :, :]
    else:
        source, counts = source[..., None, :, :], counts[..., :, :, None]
    rows, columns, counts = np.broadcast_arrays(target[..., :, None, :], source, counts)
    if counts.size > 10 * MOST_ENTRIES:
        raise NotDerivable(f"a matrix product has more than {10 * MOST_ENTRIES:,} terms")
    return pattern_of(rows[counts], columns[counts], (target.size, values[node.inputs[at]].size))


def _copied(node: Any, at: int, output: Graph, values: dict[Graph, Any]) -> np.ndarray | None:
    """For an operation that only moves elements: where each one came from, or -1.

    The leading axis lists the alternatives. They are found by running the operation itself on the
    elements' numbers.
    """
    op, moved = node.op, operations.summands(node)
    if not isinstance(op, (*operations.COPYING_FIRST, *operations.JOINING, *operations.UPDATING)):
        return None

    def run(changed: dict[int, np.ndarray]) -> np.ndarray:
        inputs = [
            np.zeros(values[each].shape, int) if index in moved else values[each][()]
            for index, each in enumerate(node.inputs)
        ]
        cells: list[list[Any]] = [[None] for _ in node.outputs]
        retyped = [changed.get(index, each) for index, each in enumerate(inputs)]
        op.perform(_in_whole_numbers(node, moved), retyped, cells)
        return np.asarray(cells[output.index][0], int) - 1

    shape = values[node.inputs[at]].shape
    varying = [
        index
        for index, each in enumerate(node.inputs)
        if index not in moved and not isinstance(each, Constant)
    ]
    if not varying:
        if isinstance(op, operations.UPDATING) and run({at: np.ones(shape, int)}).max() > 0:
            return None  # Several elements are added into one.
        return run({at: _numbered(shape) + 1})[None]
    indices = node.inputs[1:]
    if not isinstance(op, operations.INDEXING) or len(varying) > 1:
        return None
    if varying[0] - 1 not in op.idx_list or any(each.dtype == "bool" for each in indices):
        return None
    axis, index = op.idx_list.index(varying[0] - 1), values[node.inputs[varying[0]]]
    indexed = values[node.inputs[0]].shape
    if at == 0:
        positions = (np.full(index.shape, k)[()] for k in range(indexed[axis]))
        return np.array([run({0: _numbered(shape) + 1, varying[0]: k}) for k in positions])
    along = np.arange(1, index.size + 1).reshape(-1, *[1] * (len(indexed) - axis - 1))
    stretched = np.broadcast_to(along, (*indexed[:axis], index.size, *indexed[axis + 1 :]))
    return run({0: stretched, at: _numbered(shape)[()]})[None]


def _in_whole_numbers(node: Any, moved: Any) -> Any:
    """A copy of the node whose outputs can hold the elements' numbers."""
    if not isinstance(node.op, operations.JOINING):
        return node
    inputs = [
        each.astype("int64") if index in moved else each for index, each in enumerate(node.inputs)
    ]
    return type(node)(node.op, inputs, [node.out.type.clone(dtype="int64")()])
