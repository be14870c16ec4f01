"""NumPy's forms of PyTensor's elementwise operations, and of linear algebra on many matrices."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import partial, reduce
from importlib import import_module
from typing import Any

import numpy as np
from pytensor import scalar
from pytensor.graph import Constant
from pytensor.scalar.loop import ScalarLoop
from scipy import special
from scipy.linalg import blas

from bayestwin.errors import InputError

Form = Callable[..., Any]

# The numbers in one right-hand side from which a call for each matrix pays, by measurement.
_LEAST_FOR_BLAS = 256
# NumPy's innermost loop is slow over an axis as short as this, by measurement.
SHORT_AXIS = 7
# Whole and half powers up to this one are quicker as products.
_HIGHEST_POWER = 4


def elementwise(node: Any) -> Form | None:
    """None if NumPy has no form of the operation."""
    op, dtype = getattr(node.op, "scalar_op", node.op), node.outputs[0].dtype
    if isinstance(op, ScalarLoop):
        return _series(op)
    function = _OWN_FORMS.get(type(op))
    name, arity, _ = getattr(op, "nfunc_spec", None) or ("", 0, 0)
    if function is None and arity == len(node.inputs):
        module, _, name = name.rpartition(".")
        function = getattr(import_module(module or "numpy"), name)
    if function is None:
        return None
    if isinstance(op, scalar.Pow) and dtype.startswith("float"):
        function = _power(node.inputs[1])
    if dtype == "bool":
        return _at_most_one if isinstance(op, scalar.Add) else function
    if any(each.dtype != dtype for each in node.inputs):
        is_arithmetic = isinstance(op, scalar.Add | scalar.Sub | scalar.Mul)
        if is_arithmetic or dtype.startswith("float"):
            # NumPy would take the log of an 8-bit integer in half precision, and "or" booleans.
            function = partial(_in_type, function, dtype, int(function is np.where))
    is_table = getattr(node.outputs[0], "ndim", 0) > 1
    return partial(_along_a_long_axis, function) if is_table else function


def _series(op: Any) -> Form | None:
    """A loop for each element, as in the gradient of a censored gamma or Student-t."""
    graph = op.fgraph.unfreeze()
    forms = {node: form for node in graph.toposort() if (form := elementwise(node))}
    if len(forms) < len(graph.apply_nodes) or not op.is_while:
        return None
    constants = {each: each.data for each in graph.variables if isinstance(each, Constant)}

    def summed(*inputs: np.ndarray) -> list[np.ndarray]:
        shape = np.broadcast(*inputs).shape
        steps, *state = (np.broadcast_to(each, shape).ravel() for each in inputs)
        results = [*(each.copy() for each in state[: op.nout - 1]), np.zeros(len(steps), bool)]
        going, count = np.flatnonzero(steps > 0), 0
        while len(going):
            given = [each[going] for each in (*results[:-1], *state[op.nout - 1 :])]
            values = constants | dict(zip(graph.inputs, given, strict=True))
            for node, form in forms.items():
                values[node.out] = np.asarray(form(*map(values.get, node.inputs)), node.out.dtype)
            for result, output in zip(results, graph.outputs, strict=True):
                result[going] = values[output]
            count += 1
            going = going[~results[-1][going] & (steps[going] > count)]
        return [each.reshape(shape) for each in results]

    return summed


def _in_type(function: Form, dtype: str, kept: int, *inputs: np.ndarray) -> np.ndarray:
    return function(*inputs[:kept], *(np.asarray(each, dtype) for each in inputs[kept:]))


def _power(exponent: Any) -> Form:
    is_one_number = isinstance(exponent, Constant) and np.size(exponent.data) == 1
    power = float(exponent.data.item()) if is_one_number else 0
    if not 0 < abs(power) <= _HIGHEST_POWER or 2 * power % 1:
        return np.power

    def raised(x: np.ndarray, exponent: np.ndarray) -> np.ndarray:
        factors = [x] * int(abs(power)) + ([np.sqrt(x)] if power % 1 else [])
        total = reduce(np.multiply, factors)
        return total if power > 0 else 1 / total

    return raised


def _at_most_one(*flags: np.ndarray) -> np.ndarray:
    count = sum(np.asarray(each, np.int16) for each in flags)
    if np.any(count > 1):
        raise InputError(
            "the model adds booleans that are true together, and PyTensor's backends disagree on "
            'whether that gives 1 or 2; write a.astype(int) + b for a count, or a | b for "or"'
        )
    return np.asarray(count, bool)


def _along_a_long_axis(form: Form, *inputs: np.ndarray) -> np.ndarray:
    """Where the last axis is short, Fortran's order keeps it out of NumPy's innermost loop."""
    rows, last = (max(each.shape[axis] for each in inputs) for axis in (-2, -1))
    if 1 < last <= SHORT_AXIS < rows / 4:
        return form(*map(np.asfortranarray, inputs))
    return form(*inputs)


def _fold(ufunc: np.ufunc, *terms: np.ndarray) -> np.ndarray:
    return reduce(ufunc, terms if len(terms) < 3 else sorted(terms, key=np.size))


def product(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """A matrix that all points share is multiplied with them in one call of BLAS."""
    if A.shape[-1] == 1:
        return A * B
    if B.size == B.shape[-2] * B.shape[-1] and A.size:
        return (A.reshape(-1, A.shape[-1]) @ B.reshape(B.shape[-2:])).reshape(*A.shape[:-1], -1)
    if A.size == A.shape[-2] * A.shape[-1] and B.shape[-1] == 1:
        return product(B.mT, A.mT).mT
    return A @ B


def cholesky(A: np.ndarray) -> np.ndarray:
    try:
        return np.linalg.cholesky(A)
    except np.linalg.LinAlgError:
        # A matrix that is not positive definite spoils its own point only.
        L = np.full(A.shape, np.nan)
        for index in np.ndindex(A.shape[:-2]):
            with suppress(np.linalg.LinAlgError):
                L[index] = np.linalg.cholesky(A[index])
        return L


def solve_triangular(lower: bool, b_ndim: int, A: np.ndarray, b: np.ndarray) -> np.ndarray:
    """A large matrix goes to BLAS. Small ones are solved a row at a time for the whole batch."""
    B, size = b[..., None] if b_ndim == 1 else b, A.shape[-1]
    if len(A) == 1 < len(B):
        together = B.mT.reshape(1, -1, size).mT
        x = solve_triangular(lower, 2, A, together).mT.reshape(B.mT.shape).mT
    elif size * B.shape[-1] >= _LEAST_FOR_BLAS or size**2 >= 4 * _LEAST_FOR_BLAS:
        x = np.empty((len(A), *B.shape[1:]))
        for at, (one, right) in enumerate(zip(A, np.broadcast_to(B, x.shape), strict=True)):
            # BLAS wants columns side by side, so it is given the transposed system.
            by_columns = one.flags.f_contiguous
            x[at] = blas.dtrsm(
                1.0,
                one if by_columns else one.T,
                right.T,
                side=1,
                lower=lower == by_columns,
                trans_a=by_columns,
            ).T
    else:
        x = np.empty((len(A), *B.shape[1:]))
        for i in range(size) if lower else reversed(range(size)):
            known = slice(0, i) if lower else slice(i + 1, size)
            rest = np.einsum("...j,...jk->...k", A[..., i, known], x[..., known, :])
            x[..., i, :] = (B[..., i, :] - rest) / A[..., i, i, None]
    return x[..., 0] if b_ndim == 1 else x


def convolve(a: np.ndarray, b: np.ndarray, is_full: bool) -> np.ndarray:
    """np.convolve of each pair of rows."""
    long, short = (a, b) if a.shape[1] >= b.shape[1] else (b, a)
    width = short.shape[1]
    if is_full:
        long = np.pad(long, [(0, 0), (width - 1, width - 1)])
    windows = np.lib.stride_tricks.sliding_window_view(long, width, axis=1)
    if width <= SHORT_AXIS:
        return reduce(np.add, (windows[..., at] * short[:, -1 - at, None] for at in range(width)))
    return np.einsum("...ij,...j->...i", windows, short[:, ::-1])


_OWN_FORMS: dict[type, Form] = {
    scalar.Add: partial(_fold, np.add),
    scalar.Mul: partial(_fold, np.multiply),
    scalar.Cast: lambda x: x,
    scalar.Identity: lambda x: x,
    scalar.Clip: lambda x, low, high: np.where(x < low, low, np.minimum(x, high)),
    scalar.Second: lambda shape, x: np.broadcast_to(x, np.broadcast(shape, x).shape),
    scalar.RoundHalfAwayFromZero: lambda x: np.copysign(np.floor(np.abs(x) + 0.5), x),
    scalar.Sigmoid: lambda x: 1 / (1 + np.exp(-x)),
    scalar.Softplus: lambda x: np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x))),
    scalar.Log1mexp: lambda x: np.where(x < -np.log(2), np.log1p(-np.exp(x)), np.log(-np.expm1(x))),
    scalar.TriGamma: lambda x: special.polygamma(1, x),
}
