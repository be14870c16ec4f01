"""The precision Q and the slope b of a graph that is quadratic in a block of variables."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.graph import FunctionGraph, graph_replace, vectorize_graph
from pytensor.tensor.math import Dot

from bayestwin.density.pymc.graph.batching import Batched
from bayestwin.density.pymc.graph.steps import Graph
from bayestwin.density.pymc.proof.degree import Degrees
from bayestwin.density.pymc.proof.dependence import ElementDependence
from bayestwin.density.pymc.proof.operations import factors, operation, summands
from bayestwin.density.pymc.proof.terms import Terms
from bayestwin.sparse.cholesky import Factor, Ordering
from bayestwin.sparse.jacobian import Jacobian, Product

# A Deterministic may add this many entries to Q, beyond a multiple of its own, for its variance.
_SPARE_ENTRIES, _SPARE_MULTIPLE = 200_000, 4


@dataclass(frozen=True)
class _Affine:
    """The array `graph` = offset + Jx, broadcast to `shape`."""

    graph: Graph
    shape: tuple[int, ...]
    expanded: int | None = None

    def spread(self, array: Any, library: Any) -> Any:
        """An array like the graph's, as one element for each row of J."""
        if self.expanded is not None:
            array = library.expand_dims(array, self.expanded)
        return library.broadcast_to(array, self.shape).ravel()


class GraphQuadratic:
    """The terms are a weighted sum of affine arrays and of products of two.

    Their Jacobians give Q = −Σ (JᵀWK + KᵀWJ) and b. `affine` names the variables and
    Deterministics that are affine in the block, whose conditional means and sds are exact too.
    """

    def __init__(self, terms: Terms, columns: np.ndarray) -> None:
        self._terms, self.columns = terms, columns
        self._degrees, self._dependence = Degrees(terms, columns), ElementDependence(terms, columns)
        self._layouts: dict[_Affine, Jacobian] = {}
        self._parts, weights = self._expanded()
        self._products: dict[tuple[_Affine, ...], Product] = {
            part: Product(self._layout(part[0]), self._layout(part[1]))
            for part in self._parts
            if len(part) == 2
        }
        self._evaluators: dict[tuple[_Affine, ...], Batched] = {}
        self._arrays = tuple(dict.fromkeys(each for part in self._parts for each in part))
        self._pieces = self._evaluator(self._arrays, weights)
        self._variances = self._affordable()
        products = [*self._products.values(), *self._variances.values()]
        self._ordering = Ordering(
            np.concatenate([each.rows for each in products]),
            np.concatenate([each.columns for each in products]),
            len(columns),
        )
        for each in products:
            each.locate(self._ordering)
        layouts = map(self._layout, self._arrays)
        self.work = terms.work + self._ordering.work
        self.work += sum(5 * each.count * each.height for each in layouts)
        self.work += sum(self._products[part].work for part in self._parts if len(part) == 2)

    @property
    def affine(self) -> list[str]:
        return list(self._variances)

    def __call__(self, points: np.ndarray) -> tuple[Factor, np.ndarray]:
        offsets, compressed, weights = self._evaluated(self._pieces, self._arrays, points)
        entries = np.zeros((len(self._ordering), len(points)))
        slopes = dict.fromkeys(self._arrays, 0.0)
        for part, weight in zip(self._parts, weights, strict=True):
            first, last = part[0], part[-1]
            if len(part) == 1:
                slopes[first] = slopes[first] + weight
                continue
            entries -= self._products[part].entries(compressed[first], weight, compressed[last])
            slopes[first] = slopes[first] + weight * offsets[last]
            slopes[last] = slopes[last] + weight * offsets[first]
        b = np.zeros((len(self.columns), len(points)))
        for each, slope in slopes.items():
            layout = self._layout(each)
            b += layout.into_columns @ layout.entries(compressed[each] * np.expand_dims(slope, 1))
        return Factor(self._ordering, entries), b

    def moments(
        self, names: Sequence[str], points: np.ndarray, mean: np.ndarray, factor: Factor
    ) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        arrays = tuple(self._whole(self._terms.reported[name]) for name in names)
        offsets, compressed, _ = self._evaluated(self._evaluator(arrays), arrays, points)
        covariances, found = factor.covariances(), {}
        for name, each in zip(names, arrays, strict=True):
            J, layout = compressed[each], self._layout(each)
            shifts = layout.entries(J) * mean.T[layout.columns]
            sds = np.sqrt(self._variances[name].variances(J, covariances).clip(0)).T
            found[name] = offsets[each] + (layout.into_rows @ shifts).T, sds
        return found

    def _affordable(self) -> dict[str, Product]:
        """A variance needs the covariances along its row, which must not fill Q in."""
        own = sum(len(product.rows) for product in self._products.values())
        found = {}
        for name, graph in self._terms.reported.items():
            if self._degrees[graph] == 1 and (pattern := self._dependence[graph]).nnz:
                pairs = min(np.square(np.diff(pattern.indptr)).sum(), len(self.columns) ** 2)
                if pairs <= _SPARE_ENTRIES + _SPARE_MULTIPLE * own:
                    layout = self._layout(self._whole(graph))
                    found[name] = Product(layout, layout)
        return found

    def _expanded(self) -> tuple[list[tuple[_Affine, ...]], list[Graph]]:
        """The affine arrays and the pairs of them that the terms add up, and the weight of each.

        With a placeholder for each, the sum is linear in the placeholders, and its gradient with
        respect to one is that part's weight.
        """
        degrees = self._degrees
        placeholders: dict[tuple[_Affine, ...], Graph] = {}
        rebuilt: dict[Graph, Graph] = {}

        def placeholder(*part: _Affine) -> Graph:
            return placeholders.setdefault(part, pt.tensor(shape=part[0].shape, dtype="float64"))

        def stand_in(graph: Graph) -> Graph:
            return placeholder(self._whole(graph)) if degrees[graph] == 1 else rebuilt[graph]

        involved = [term.graph for term in self._terms.terms if degrees[term.graph]]
        for node in FunctionGraph(outputs=involved, clone=False).toposort():
            if degrees[node.outputs[0]] != 2:
                continue
            linear = [node.inputs[at] for at in factors(node) if degrees[node.inputs[at]] == 1]
            shape = self._terms.shape_of(node.outputs[0])
            if len(linear) != 2:
                used = (*summands(node), *factors(node))
                inputs = [
                    stand_in(each) if degrees[each] and at in used else each
                    for at, each in enumerate(node.inputs)
                ]
                rebuilt.update(zip(node.outputs, node.op.make_node(*inputs).outputs, strict=True))
            elif isinstance(operation(node), Dot):
                shape = (*shape[:-1], self._terms.shape_of(linear[0])[-1], shape[-1])
                pair = _Affine(linear[0], shape, -1), _Affine(linear[1], shape, -3)
                rebuilt[node.out] = placeholder(*pair).sum(axis=-2)
            else:
                rest = [node.inputs[at] for at in factors(node) if not degrees[node.inputs[at]]]
                pair = _Affine(linear[0], shape), _Affine(linear[1], shape)
                rebuilt[node.out] = prod(rest, start=placeholder(*pair))
        total = pt.add(0.0, *(stand_in(graph).sum() for graph in involved))
        parts = list(placeholders)
        weights = pt.grad(total, list(placeholders.values()), disconnected_inputs="ignore")
        zeros = {each: pt.zeros(each.type.shape) for each in placeholders.values()}
        return parts, [weight.ravel() for weight in graph_replace(weights, zeros, strict=False)]

    def _whole(self, graph: Graph) -> _Affine:
        return _Affine(graph, self._terms.shape_of(graph))

    def _layout(self, array: _Affine) -> Jacobian:
        if array not in self._layouts:
            shape = self._terms.shape_of(array.graph)
            rows = array.spread(np.arange(prod(shape)).reshape(shape), np)
            self._layouts[array] = Jacobian(self._dependence[array.graph][rows])
        return self._layouts[array]

    def _evaluator(self, arrays: tuple[_Affine, ...], weights: Sequence[Graph] = ()) -> Batched:
        if not weights and arrays in self._evaluators:
            return self._evaluators[arrays]
        point = self._terms.point
        direction = point.type()
        tangents = self._degrees.tangents([each.graph for each in arrays], direction)
        outputs = [each.spread(each.graph, pt) for each in arrays]
        for each, tangent in zip(arrays, tangents, strict=True):
            layout = self._layout(each)
            indicators = np.zeros((layout.count, len(self._terms.example)))
            indicators[:, self.columns] = layout.indicators
            batch = vectorize_graph(each.spread(tangent, pt), {direction: pt.constant(indicators)})
            outputs.append(pt.broadcast_to(batch, (layout.count, layout.height)))
        self._evaluators[arrays] = Batched(point, [*outputs, *weights])
        return self._evaluators[arrays]

    def _evaluated(
        self, evaluator: Batched, arrays: Sequence[_Affine], points: np.ndarray
    ) -> tuple[dict[_Affine, np.ndarray], dict[_Affine, np.ndarray], list[np.ndarray]]:
        """The offsets and the compressed Jacobians of the arrays, and the other outputs."""
        at_zero = points.copy()
        at_zero[:, self.columns] = 0
        found, count = evaluator(at_zero), len(arrays)
        offsets, compressed = (
            dict(zip(arrays, found[at : at + count], strict=True)) for at in (0, count)
        )
        return offsets, compressed, found[2 * count :]
