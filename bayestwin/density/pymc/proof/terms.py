"""A model's log density as a sum of terms, each an array whose elements add up."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pytensor.tensor as pt
from pytensor import scalar
from pytensor.graph import Constant, FunctionGraph
from pytensor.tensor.basic import MakeVector, ScalarFromTensor
from pytensor.tensor.elemwise import DimShuffle
from pytensor.tensor.math import All, Sum
from pytensor.tensor.shape import Reshape, SpecifyShape

from bayestwin.density.pymc.graph.batching import Batched
from bayestwin.density.pymc.graph.canonical import canonical, unwrapped
from bayestwin.density.pymc.graph.comparing import GraphComparison
from bayestwin.density.pymc.graph.flat import probes_of
from bayestwin.density.pymc.graph.steps import Graph, Steps, quickly, rewritten
from bayestwin.density.pymc.graph.trace import Trace
from bayestwin.density.pymc.proof.operations import operation
from bayestwin.errors import NotDerivable

if TYPE_CHECKING:
    from bayestwin.density.pymc.adapter import PyMCDensity


@dataclass(frozen=True)
class Term:
    """Part of the log density of the variable or Potential `owner`."""

    owner: str
    graph: Graph


class Terms:
    """log p(u, D) = Σ terms, as graphs of the flat vector `point`.

    `reported` holds the graphs of the free variables and Deterministics. `example` is a point at
    which the graphs can be evaluated, and `values` holds what each of their variables is there.
    Unless it `has_fixed_shapes`, as y[:k] has not, no structure can be read from those values.
    Raises `NotDerivable` if the terms do not give PyTensor's own values.
    """

    @quickly()
    def __init__(self, density: PyMCDensity) -> None:
        self.point, written, reported = density.graphs()
        self.example = density.initial_point()
        self.columns = {
            name: np.arange(span.start, span.stop) for name, span in density.columns_of.items()
        }
        values = canonical(self.point, list(reported.values()))
        # One more pass merges what the values share with the factors.
        graphs = rewritten([*density.canonical_factors.values(), *values], "merge")
        graphs = unwrapped(self.point, graphs)
        self.reported = dict(zip(reported, graphs[len(written) :], strict=True))
        self.terms = [
            Term(name, graph)
            for name, factor in zip(written, graphs, strict=False)
            for part in _apart_from_its_checks(factor)
            for graph in _summands(part)
        ]
        outputs = [*(term.graph for term in self.terms), *self.reported.values()]
        trace = Trace(self.point, outputs, self.example)
        self.nodes, self.has_fixed_shapes = trace.nodes, not trace.ragged
        self.values = {each: np.asarray(value) for each, value in trace.values.items()}
        own = [_total(written.values()), *reported.values()]
        self._confirm(own, [_total(graphs[: len(written)]), *self.reported.values()])

    def _confirm(self, written: list[Graph], stabilised: list[Graph]) -> None:
        """The sum of the terms and the reported values must be PyTensor's own."""
        ours = Steps([self.point], [_total(t.graph for t in self.terms), *self.reported.values()])
        difference = GraphComparison(self.point, written, stabilised).difference(
            probes_of(self.point), lambda U: list(zip(*map(ours, U), strict=True))
        )
        if difference:
            raise NotDerivable(f"the terms that we read are not the model's density: {difference}")

    def columns_of(self, names: Sequence[str]) -> np.ndarray:
        return np.concatenate([np.empty(0, int), *(self.columns[name] for name in names)])

    def names_of(self, columns: np.ndarray) -> tuple[str, ...]:
        return tuple(name for name, own in self.columns.items() if np.isin(own, columns).any())

    def shape_of(self, graph: Graph) -> tuple[int, ...]:
        return self.values[graph].shape

    @cached_property
    def work(self) -> float:
        """About how many numbers one evaluation of the log density computes."""
        return self.work_of([term.graph for term in self.terms])

    @cached_property
    def cancelling(self) -> Batched | None:
        """The sum of the sizes of the log gammas, whose differences lose their digits far out."""
        found = [
            abs(node.out).sum(dtype="float64")
            for node in FunctionGraph(outputs=[t.graph for t in self.terms], clone=False).toposort()
            if isinstance(operation(node), scalar.GammaLn)
        ]
        return Batched(self.point, [sum(found)]) if found else None

    def work_of(self, outputs: Sequence[Graph]) -> float:
        nodes = FunctionGraph(outputs=list(outputs), clone=False).apply_nodes
        return float(sum(self.values[each].size for node in nodes for each in node.outputs))


def _total(graphs: Iterable[Graph]) -> Graph:
    return sum((each.sum() for each in graphs), pt.constant(np.float64(0)))


def _apart_from_its_checks(factor: Graph) -> Iterator[Graph]:
    """The factor, and as terms of their own the parameter checks that decide all of it.

    A check passes or fails as a whole, and where it stands it ties all elements together. One in a
    component of a mixture must stay there, as the other components outlive its failure.
    """
    conditions: list[Graph] = []

    @cache
    def unchecked(graph: Graph) -> Graph:
        if not (node := graph.owner):
            return graph
        if _is_check(node):
            conditions.extend(_conditions(node.inputs[0]))
            return unchecked(node.inputs[1])
        spoiling = _spoiling(node)
        inputs = [unchecked(x) if at in spoiling else x for at, x in enumerate(node.inputs)]
        is_same = all(new is old for new, old in zip(inputs, node.inputs, strict=True))
        return graph if is_same else node.clone_with_new_inputs(inputs, strict=False).out

    yield unchecked(factor)
    for condition in dict.fromkeys(conditions):
        yield pt.switch(condition, np.float64(0), -np.inf)


def _is_check(node: Any) -> bool:
    """Whether it is switch(condition, x, -inf), with one condition for all elements."""
    if not isinstance(operation(node), scalar.Switch):
        return False
    condition, x, otherwise = node.inputs
    is_impossible = isinstance(otherwise, Constant) and (otherwise.data == -np.inf).all()
    keeps_type = x.broadcastable == node.out.broadcastable and x.dtype == node.out.dtype
    return bool(is_impossible and keeps_type and all(condition.broadcastable))


def _spoiling(node: Any) -> Sequence[int]:
    """The inputs that leave no element of the output finite, if none of their own is."""
    op = operation(node)
    if isinstance(op, scalar.Add | scalar.Sub | scalar.Mul):
        return range(len(node.inputs))
    is_plain = isinstance(
        op, scalar.Neg | scalar.TrueDiv | Sum | DimShuffle | SpecifyShape | Reshape
    )
    return [0] if is_plain else []


def _summands(graph: Graph) -> Iterator[Graph]:
    """Arrays whose elements sum to those of the graph, cut as finely as its sums allow."""
    node = graph.owner
    op = operation(node) if node else None
    if isinstance(op, Sum | DimShuffle | SpecifyShape):
        yield from _summands(node.inputs[0])
    elif isinstance(op, scalar.Add | scalar.Sub) and _broadcasts_nothing(node):
        signs = (1, -1) if isinstance(op, scalar.Sub) else (1,) * len(node.inputs)
        for sign, each in zip(signs, node.inputs, strict=True):
            yield from (part if sign > 0 else -part for part in _summands(each))
    elif isinstance(op, scalar.Mul) and not graph.ndim and len(node.inputs) == 2:
        weight, rest = sorted(node.inputs, key=lambda each: not isinstance(each, Constant))
        if isinstance(weight, Constant) and rest.owner and isinstance(rest.owner.op, Sum):
            yield from (weight * part for part in _summands(rest))
        else:
            yield graph
    else:
        yield graph


def _broadcasts_nothing(node: Any) -> bool:
    return all(each.type.broadcastable == node.out.type.broadcastable for each in node.inputs)


def _conditions(graph: Graph) -> Iterator[Graph]:
    """Arrays that are all true exactly when the graph is."""
    op = operation(graph.owner) if graph.owner else None
    is_conjunction = isinstance(op, scalar.AND) and graph.dtype == "bool"
    if is_conjunction or isinstance(op, All | MakeVector | ScalarFromTensor | DimShuffle):
        for each in graph.owner.inputs:
            yield from _conditions(each)
    elif not (isinstance(graph, Constant) and np.all(graph.data)):
        yield pt.as_tensor(graph)
