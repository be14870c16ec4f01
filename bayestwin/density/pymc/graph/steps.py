"""Run a PyTensor graph node by node, with nothing to compile.

benchmarks/linkers.py measures this against PyTensor's own linkers. Compiling takes longer than a
whole SMC run on a small model, and the Python linker applies some operations element by element.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any

import numpy as np
import pytensor
from pytensor.compile.builders import OpFromGraph
from pytensor.compile.mode import optdb
from pytensor.compile.sharedvalue import SharedVariable
from pytensor.graph import Constant, FunctionGraph, vectorize_graph
from pytensor.graph.op import HasInnerGraph
from pytensor.graph.rewriting.db import RewriteDatabaseQuery
from pytensor.graph.traversal import toposort
from pytensor.scalar import ScalarOp
from pytensor.scalar.loop import ScalarLoop
from pytensor.tensor.blockwise import Blockwise
from pytensor.tensor.elemwise import CAReduce, Elemwise
from pytensor.tensor.random.type import RandomType

from bayestwin.density.pymc.graph.array_forms import elementwise
from bayestwin.density.pymc.graph.batch_forms import batch_form
from bayestwin.density.pymc.graph.casts import make_casts_explicit

Graph = Any
type Step = Callable[..., Sequence[Any]]

# PyTensor's functions and operations keep their inputs in themselves, so threads must take turns.
ONE_AT_A_TIME = threading.RLock()
_MOST_OPERANDS = 32


@contextmanager
def quickly() -> Iterator[None]:
    """No C compiler, and no call stack for each new variable, which takes a fifth of the time."""
    with ONE_AT_A_TIME, pytensor.config.change_flags(cxx="", traceback__limit=0):
        yield


@quickly()
def rewritten(outputs: Sequence[Graph], *stages: str) -> list[Graph]:
    """A copy of the graph after PyTensor's rewrites, without those meant for a compiler."""
    graph = FunctionGraph(outputs=list(outputs), clone=True, copy_inputs=False)
    make_casts_explicit(graph)
    for_compilers = ["cxx_only", "BlasOpt", "fusion", "inplace", "local_pow_to_nested_squaring"]
    optdb.query(RewriteDatabaseQuery(include=stages, exclude=for_compilers)).rewrite(graph)
    return list(graph.outputs)


@quickly()
def simplified(outputs: Sequence[Graph], *stages: str) -> list[Graph]:
    """The same, without any operation that wraps a graph. It would be compiled on its own."""
    graph = FunctionGraph(outputs=rewritten(outputs, *stages), clone=False)
    while nodes := list(filter(wraps_a_graph, graph.toposort())):
        for node in reversed(nodes):
            if node in graph.apply_nodes:
                inlined = zip(node.outputs, opened(node), strict=True)
                graph.replace_all(list(inlined), import_missing=True)
    return list(graph.outputs)


def replaced(output: Graph, given: dict[Graph, Graph]) -> Graph:
    """A copy with variables replaced, even where one lies upstream of another."""
    new = {old: old.type.filter_variable(each) for old, each in given.items()}
    for node in toposort([output], blockers=given):
        copy = node.clone_with_new_inputs([new.get(each, each) for each in node.inputs])
        for old, each in zip(node.outputs, copy.outputs, strict=True):
            new.setdefault(old, each)
    return new.get(output, output)


def wraps_a_graph(node: Any) -> bool:
    return isinstance(getattr(node.op, "core_op", node.op), OpFromGraph)


def opened(node: Any) -> list[Graph]:
    inner = getattr(node.op, "core_op", node.op).fgraph
    if not isinstance(node.op, Blockwise):
        return inner.bind(dict(zip(inner.inputs, node.inputs, strict=True)))
    inner = inner.unfreeze()
    return vectorize_graph(inner.outputs, dict(zip(inner.inputs, node.inputs, strict=True)))


class Steps:
    """The outputs as a function of the inputs.

    Random numbers come from `rng`, so the model's own generators stay as the user left them.
    """

    def __init__(self, inputs: Sequence[Graph], outputs: Sequence[Graph]) -> None:
        self._inputs, self._outputs = list(inputs), list(outputs)

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("_inputs", "_outputs")}

    def __call__(self, *given: Any, rng: np.random.Generator | None = None) -> list[np.ndarray]:
        fixed, sources, steps, wanted = self._program
        values = [*given, *fixed[len(given) :]]
        if sources:
            streams = (rng or np.random.default_rng(0)).spawn(len(sources))
            for i, stream in zip(sources, streams, strict=True):
                values[i] = stream
        for function, inputs, outputs, last_used in steps:
            for i, value in zip(outputs, function(*[values[i] for i in inputs]), strict=True):
                values[i] = value
            for i in last_used:
                values[i] = None
        return [np.asarray(values[i]) for i in wanted]

    @cached_property
    def _program(self) -> tuple[list[Any], list[int], list[Any], list[int]]:
        graph = FunctionGraph(outputs=self._outputs, clone=False)
        nodes = graph.toposort()
        # In the graph's order, so that a seed gives each source the same stream every time.
        made = [v for node in nodes for v in (*node.inputs, *node.outputs)]
        slot = {v: i for i, v in enumerate(dict.fromkeys([*self._inputs, *made, *graph.outputs]))}
        last_use = {v: node for node in nodes for v in node.inputs if v not in graph.outputs}
        steps = [
            (
                step(node),
                [slot[v] for v in node.inputs],
                [slot[v] for v in node.outputs],
                [slot[v] for v in node.inputs if last_use.get(v) is node],
            )
            for node in nodes
        ]
        sources = [i for v, i in slot.items() if isinstance(v.type, RandomType) and not v.owner]
        return list(map(fixed_value, slot)), sources, steps, [slot[v] for v in graph.outputs]


def fixed_value(variable: Graph) -> Any:
    if isinstance(variable, SharedVariable):
        return variable.get_value()
    return variable.data if isinstance(variable, Constant) else None


def is_if_else(op: Any) -> bool:
    """By name, as it has moved within the PyTensor releases that we support."""
    return type(op).__name__ == "IfElse"


def step(node: Any) -> Step:
    """The node's outputs as a function of its inputs, by NumPy where that is quicker."""
    if isinstance(node.op, Elemwise) and (function := elementwise(node)):
        if len(node.outputs) > 1:
            return function
        dtype = node.outputs[0].dtype
        return lambda *inputs: (np.asarray(function(*inputs), dtype),)
    if wraps_a_graph(node) and not any(isinstance(x.type, RandomType) for x in node.inputs):
        inputs = [each.type() for each in node.inputs]
        return Steps(inputs, simplified(node.clone_with_new_inputs(inputs).outputs))
    if isinstance(node.op, Blockwise) and node.op.batch_ndim(node):
        return partial(_all_blocks, node, own_step(node))
    return own_step(node)


def _all_blocks(node: Any, perform: Step, *inputs: np.ndarray) -> Sequence[Any]:
    ndim = node.op.batch_ndim(node)
    batch = np.broadcast_shapes(*(each.shape[:ndim] for each in inputs))
    first = perform(*(each[(slice(1),) * ndim] for each in inputs))
    like = [np.broadcast_to(each, batch + each.shape[ndim:]) for each in first]
    if not (form := batch_form(node.op, inputs, [False] * len(inputs), like)):
        return perform(*inputs)
    made = form(*(each[None] for each in inputs))
    made = [made] if len(like) == 1 else made
    return [np.asarray(x[0], each.dtype) for x, each in zip(made, like, strict=True)]


def own_step(node: Any) -> Step:
    """The same by the operation's own Python code."""
    op = node.op
    if is_if_else(op):
        return lambda condition, *both: both[: op.n_outs] if condition else both[op.n_outs :]
    if isinstance(op, CAReduce) and not node.inputs[0].ndim:
        # pm.CAR sums a number along an axis, which only the rewrites make valid.
        return lambda x: (np.asarray(x, node.out.dtype),)
    # PyTensor's Python code refuses a long sum, and takes 10 ms for each element of a series.
    is_series = isinstance(getattr(op, "scalar_op", None), ScalarLoop)
    is_long = isinstance(op, Elemwise) and len(node.inputs) >= _MOST_OPERANDS
    if (is_series or is_long) and elementwise(node):
        return step(node)
    if isinstance(op, Blockwise | Elemwise):
        op.prepare_node(node, None, None, impl="py")
    if isinstance(op, HasInnerGraph) and not isinstance(op, ScalarOp):
        with quickly():
            op.fn  # noqa: B018 - links the inner graph now, without a C compiler

    def perform(*inputs: Any) -> list[Any]:
        cells: list[list[Any]] = [[None] for _ in node.outputs]
        op.perform(node, inputs, cells)
        return [cell[0] for cell in cells]

    return perform
