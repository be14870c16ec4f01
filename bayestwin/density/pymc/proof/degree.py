"""The polynomial degree of every part of a graph in a block of variables."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor import scalar
from pytensor.graph import Constant

from bayestwin.density.pymc.graph.steps import Graph
from bayestwin.density.pymc.proof.operations import (
    INDEXING,
    factors,
    name_of,
    operation,
    summands,
)
from bayestwin.density.pymc.proof.terms import Terms

# The degree of anything that is not known to be a polynomial of degree 2 or less.
MORE = 3


class Degrees:
    """An upper bound on each variable's degree in the `columns` of the point.

    It holds everywhere, as it follows from the operations alone and not from any value.
    """

    def __init__(self, terms: Terms, columns: np.ndarray) -> None:
        self._terms = terms
        self._in_block = np.isin(np.arange(len(terms.example)), columns)
        self._degrees: dict[Graph, int] = {terms.point: int(self._in_block.any())}
        for node in terms.nodes:
            self._degrees |= dict.fromkeys(node.outputs, self._of_node(node))

    def __getitem__(self, graph: Graph) -> int:
        return self._degrees.get(graph, 0)

    def obstacle(self) -> tuple[str, str] | None:
        """The operation that first raises a term's degree above 2, and that term's owner."""
        for term in self._terms.terms:
            if self[graph := term.graph] == MORE:
                while higher := [each for each in graph.owner.inputs if self[each] == MORE]:
                    graph = higher[0]
                return _cause(graph.owner, self), term.owner
        return None

    def tangents(self, outputs: Sequence[Graph], direction: Graph) -> list[Graph]:
        """The linear part J·direction of each output of degree 1, with no offset to cancel."""
        made = {self._terms.point: direction}
        for node in self._terms.nodes:
            if self[node.outputs[0]] != 1:
                continue
            added = summands(node)
            inputs = [
                made[each]
                if self[each] == 1 and (at in added or at in factors(node))
                else self._zeros_like(each)
                if at in added
                else each
                for at, each in enumerate(node.inputs)
            ]
            made.update(zip(node.outputs, node.op.make_node(*inputs).outputs, strict=True))
        return [made[output] for output in outputs]

    def _zeros_like(self, graph: Graph) -> Graph:
        return pt.zeros(self._terms.shape_of(graph), graph.dtype)

    def _of_node(self, node: Any) -> int:
        degrees = [self[each] for each in node.inputs]
        if isinstance(operation(node), scalar.Second):
            return degrees[1]
        if not any(degrees) or self._cuts_out_other_columns(node):
            return 0
        added, multiplied = summands(node), factors(node)
        if any(degree for at, degree in enumerate(degrees) if at not in (*added, *multiplied)):
            return MORE
        if added:
            return max(degrees)
        return min(sum(degrees[at] for at in multiplied), MORE)

    def _cuts_out_other_columns(self, node: Any) -> bool:
        source, *indices = node.inputs
        if source is not self._terms.point or not isinstance(node.op, INDEXING):
            return False
        if not all(isinstance(each, Constant) for each in indices):
            return False
        taken: list[list[Any]] = [[None]]
        node.op.perform(node, [self._in_block, *(each.data for each in indices)], taken)
        return not np.any(taken[0][0])


def _cause(node: Any, degrees: Degrees) -> str:
    if sum(degrees[node.inputs[at]] for at in factors(node)) > 2:
        return "a product of degree above 2"
    return name_of(node)
