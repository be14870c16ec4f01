"""The form of each operation for a batch of points.

Every array that a form takes or gives has the points on an extra first axis. That axis has length
1 where all points share the array.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce
from math import prod
from pkgutil import resolve_name
from typing import Any

import numpy as np
from pytensor.compile.ops import TypeCastingOp
from pytensor.raise_op import CheckAndRaise
from pytensor.tensor import basic, extra_ops, linalg, subtensor
from pytensor.tensor.blockwise import Blockwise
from pytensor.tensor.elemwise import CAReduce, DimShuffle
from pytensor.tensor.math import Dot
from pytensor.tensor.reshape import JoinDims, SplitDims
from pytensor.tensor.shape import Reshape, SpecifyShape
from pytensor.tensor.signal.conv import Convolve1d
from pytensor.tensor.sort import SortOp

from bayestwin.density.pymc.graph import array_forms, indexing
from bayestwin.density.pymc.graph.array_forms import SHORT_AXIS, Form

type Arrays = Sequence[np.ndarray]

TAKING = subtensor.Subtensor | subtensor.AdvancedSubtensor
UPDATING = subtensor.IncSubtensor | subtensor.AdvancedIncSubtensor
_UNCHANGED = SpecifyShape | TypeCastingOp | basic.ScalarFromTensor | basic.TensorFromScalar


def batch_form(op: Any, examples: Arrays, varies: Sequence[bool], made: Arrays) -> Form | None:
    """None if there is none. `examples` are the inputs at one point, and `made` the outputs."""
    shape, only_first = made[0].shape, not any(varies[1:])
    match op:
        case Blockwise():
            return _blockwise(op, examples, varies, made)
        case CAReduce():
            return _reduction(op, examples[0], made[0].dtype)
        case DimShuffle():
            order = (0, *(axis + 1 for axis in (*op.shuffle, *op.drop)))
            return lambda x: x.transpose(order).reshape(len(x), *shape)
        case Reshape() | JoinDims() | SplitDims() if only_first:
            return lambda x, *_: x.reshape(len(x), *shape)
        case basic.Alloc() if only_first:
            padded = (1,) * (len(shape) - examples[0].ndim) + examples[0].shape
            return lambda x, *_: np.broadcast_to(x.reshape(len(x), *padded), (len(x), *shape))
        case basic.Join():
            return lambda *parts: np.concatenate(_all_points(parts), op.axis + 1)
        case basic.MakeVector():
            return lambda *parts: np.stack(_all_points(parts), 1)
        case basic.Split() if only_first:
            return lambda x, _: np.split(x, examples[1].cumsum()[:-1], op.axis + 1)
        case basic.ExtractDiag():
            return lambda x: x.diagonal(op.offset, op.axis1 + 1, op.axis2 + 1)
        case extra_ops.CumOp():
            return partial(np.cumsum if op.mode == "add" else np.cumprod, axis=op.axis + 1)
        case extra_ops.Repeat() if only_first:
            return lambda x, _: x.repeat(examples[1], op.axis + 1)
        case SortOp() if only_first:
            axis = int(examples[1] if examples[1:] else op.axis) % len(shape)
            return lambda x, *_: np.sort(x, axis + 1)
        case CheckAndRaise():
            return partial(_checked, op)
        case Dot():
            return array_forms.product
        case Convolve1d() if not varies[2]:
            return lambda a, b, _: array_forms.convolve(a, b, bool(examples[2]))
        case linalg.Cholesky():
            return array_forms.cholesky if op.lower else lambda A: array_forms.cholesky(A.mT).mT
        case linalg.SolveTriangular() if not op.unit_diagonal:
            return partial(array_forms.solve_triangular, op.lower, op.b_ndim)
        case linalg.CholeskySolve():
            return partial(_cholesky_solve, op)
        case linalg.Det() | linalg.SLogDet() | linalg.MatrixInverse():
            return resolve_name(op.gufunc_spec[0])
    if isinstance(op, TAKING):
        return indexing.taking(op, examples, varies)
    if isinstance(op, UPDATING):
        return indexing.updating(op, examples, varies)
    return (lambda x, *_: x) if isinstance(op, _UNCHANGED) else None


def _all_points(parts: Arrays) -> Arrays:
    count = max(map(len, parts))
    return [x if len(x) == count else np.broadcast_to(x, (count, *x.shape[1:])) for x in parts]


def _checked(op: Any, x: np.ndarray, *conditions: np.ndarray) -> np.ndarray:
    if not all(map(np.all, conditions)):
        raise op.exc_type(op.msg)
    return x


def _cholesky_solve(op: Any, factor: np.ndarray, b: np.ndarray) -> np.ndarray:
    L, solve = factor if op.lower else factor.mT, array_forms.solve_triangular
    return solve(False, op.b_ndim, L.mT, solve(True, op.b_ndim, L, b))


def _reduction(op: Any, example: np.ndarray, dtype: np.dtype) -> Form | None:
    if not (name := getattr(op.scalar_op, "nfunc_spec", [None])[0]):
        return None
    ufunc, axes = getattr(np, name), range(example.ndim) if op.axis is None else op.axis
    axes = tuple(axis % example.ndim + 1 for axis in axes if example.ndim)
    if axes == (example.ndim,) and 0 < example.shape[-1] <= SHORT_AXIS and example.dtype == dtype:
        return lambda x: reduce(ufunc, (x[..., at] for at in range(x.shape[-1])))
    return partial(ufunc.reduce, axis=axes, dtype=getattr(op, "acc_dtype", None) or dtype)


def _blockwise(op: Any, examples: Arrays, varies: Sequence[bool], made: Arrays) -> Form | None:
    """The operation's own batch axes are merged with that of the points."""
    ndim = made[0].ndim - len(op.outputs_sig[0])
    batch, first = made[0].shape[:ndim], (0,) * ndim
    if not ndim:
        return batch_form(op.core_op, examples, varies, made)
    if isinstance(op.core_op, Dot):
        return array_forms.product
    if not prod(batch):
        return None
    differs = [v or prod(x.shape[:ndim]) > 1 for x, v in zip(examples, varies, strict=True)]
    cores, outputs = ([np.asarray(x[first]) for x in arrays] for arrays in (examples, made))
    if not (form := batch_form(op.core_op, cores, differs, outputs)):
        return None

    def merged(*inputs: np.ndarray) -> Any:
        whole = (max(map(len, inputs)), *batch)
        rows = [
            np.broadcast_to(x, whole + core.shape).reshape(prod(whole), *core.shape)
            if is_own
            else core[None]
            for x, core, is_own in zip(inputs, cores, differs, strict=True)
        ]
        found = [form(*rows)] if len(made) == 1 else form(*rows)
        split = [
            np.broadcast_to(x, (prod(whole), *x.shape[1:])).reshape(whole + x.shape[1:])
            for x in found
        ]
        return split[0] if len(made) == 1 else split

    return merged
