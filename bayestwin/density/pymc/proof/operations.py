"""The operations that are known to be linear, and in which of their inputs.

Any operation that is not listed here is taken to be nonlinear in all its inputs.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from pytensor import scalar
from pytensor.compile.ops import TypeCastingOp
from pytensor.graph import Constant
from pytensor.raise_op import CheckAndRaise
from pytensor.tensor import basic, extra_ops, linalg, math, subtensor
from pytensor.tensor.elemwise import DimShuffle
from pytensor.tensor.shape import Reshape, SpecifyShape

INDEXING = (subtensor.Subtensor, subtensor.AdvancedSubtensor)
UPDATING = (subtensor.IncSubtensor, subtensor.AdvancedIncSubtensor)
SOLVING = (linalg.SolveTriangular, linalg.Solve, linalg.CholeskySolve)
# Each element of the output is a copy of one element of the first input.
COPYING_FIRST = (
    *INDEXING,
    DimShuffle,
    TypeCastingOp,
    basic.Alloc,
    basic.ExtractDiag,
    basic.ScalarFromTensor,
    basic.Split,
    basic.TensorFromScalar,
    extra_ops.Repeat,
    Reshape,
    SpecifyShape,
)
JOINING = (basic.Join, basic.MakeVector)
_LINEAR_IN_FIRST = (*COPYING_FIRST, CheckAndRaise, math.Sum, scalar.Neg, scalar.Identity)


def operation(node: Any) -> Any:
    """What the node does to one element, or to one matrix of a batch."""
    op = node.op
    return op.scalar_op if hasattr(op, "inplace_pattern") else getattr(op, "core_op", op)


def name_of(node: Any) -> str:
    op = operation(node)
    return str(op) if type(op).__name__ == "FromFunctionOp" else type(op).__name__


def summands(node: Any) -> Sequence[int]:
    """The inputs in which the node is linear jointly, as a sum is, when the others are fixed."""
    op, count = operation(node), len(node.inputs)
    if isinstance(op, _LINEAR_IN_FIRST):
        return [0]
    if isinstance(op, scalar.Cast) and node.outputs[0].dtype.startswith("float"):
        return [0]
    if isinstance(op, extra_ops.CumOp) and op.mode == "add":
        return [0]
    if isinstance(op, (scalar.Add, scalar.Sub, *JOINING)):
        return range(count)
    if isinstance(op, UPDATING):
        return [0, 1]
    if isinstance(op, scalar.Switch | scalar.Second):
        return range(1, count)
    return []


def factors(node: Any) -> Sequence[int]:
    """The inputs in which the node is linear one at a time, as a product is.

    The base of a square is listed twice.
    """
    op = operation(node)
    if isinstance(op, scalar.Mul | math.Dot):
        return range(len(node.inputs))
    if isinstance(op, scalar.TrueDiv):
        return [0]
    if isinstance(op, SOLVING):
        return [1]
    if isinstance(op, scalar.Sqr) or (isinstance(op, scalar.Pow) and _is_two(node.inputs[1])):
        return [0, 0]
    return []


def _is_two(exponent: Any) -> bool:
    return isinstance(exponent, Constant) and bool((exponent.data == 2).all())
