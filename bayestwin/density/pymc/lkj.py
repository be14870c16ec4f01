"""The LKJ distributions, for a PyMC whose own are wrong.

In PyMC 6.3 their normalising constant is inverted. From three dimensions on, `LKJCorr` also lacks
the Jacobian from the correlation matrix to its Cholesky factor, and the draws of both are not LKJ.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.dist_math import check_parameters
from pymc.distributions.multivariate import LKJCorrRV, _LKJCholeskyCovRV
from pymc.distributions.shape_utils import _change_dist_size, change_dist_size, rv_size_is_none
from pymc.logprob.abstract import _logprob
from pytensor.graph import FunctionGraph, ancestors

from bayestwin.density.pymc.graph.flat import shapes_of
from bayestwin.density.pymc.graph.steps import Graph, Steps, quickly, simplified
from bayestwin.density.pymc.rewriting import copy_of


class LKJCorr(LKJCorrRV):
    """The Cholesky factor L of a correlation matrix R, where p(R) ∝ |R|^(η − 1)."""

    @classmethod
    def _random_corr_matrix(cls, n: Graph, eta: Graph, size: Graph, rng: Graph) -> Any:
        """R is the correlation of a Wishart with 2η + n − 1 degrees of freedom (by Bartlett)."""
        size = () if rv_size_is_none(size) else tuple(size)
        rng, below = pt.random.normal(size=(*size, n, n), rng=rng, return_next_rng=True)
        shapes = eta + (n - 1 - pt.arange(n)) / 2
        rng, squares = pt.random.gamma(
            shapes, scale=2.0, size=(*size, n), rng=rng, return_next_rng=True
        )
        factor = pt.tri(n, k=-1) * below + pt.eye(n) * pt.sqrt(squares)[..., None]
        return rng, factor / pt.sqrt(pt.sqr(factor).sum(axis=-1, keepdims=True))


class LKJCholeskyCov(_LKJCholeskyCovRV):
    """The lower triangle of diag(sds)·L, row by row."""

    @classmethod
    def rv_op(cls, n: Graph, eta: Graph, sd_dist: Graph) -> Graph:
        """`sd_dist` has its full shape."""
        rng, sds = pt.random.shared_rng(seed=None), sd_dist.type()
        last, L = LKJCorr._random_corr_matrix(n, eta, sds.shape[:-1], rng)
        packed = (sds[..., None] * L)[..., *np.tril_indices(_constant(n))]
        return cls(inputs=[rng, n, eta, sds], outputs=[last, packed])(rng, n, eta, sd_dist)


@_change_dist_size.register(LKJCholeskyCov)
def _resized(op: LKJCholeskyCov, dist: Graph, new_size: Any, expand: bool = False) -> Graph:
    _, n, eta, sds = dist.owner.inputs
    last = () if expand or sds.owner.op.ndim_supp else (n,)
    return op.rv_op(n, eta, change_dist_size(sds, (*new_size, *last), expand))


@_logprob.register(LKJCorr)
def _of_correlation(
    op: Any, values: Sequence[Graph], rng: Graph, size: Graph, n: Graph, eta: Graph, **_: Any
) -> Graph:
    (L,) = values
    log_density = _log_lkj(pt.log(pt.diagonal(L, axis1=-2, axis2=-1)), n, eta)
    return check_parameters(log_density, eta > 0, pt.isclose(pt.sqr(L).sum(axis=-1), 1.0))


@_logprob.register(LKJCholeskyCov)
def _of_covariance(
    op: Any, values: Sequence[Graph], rng: Graph, n: Graph, eta: Graph, sds: Graph, **_: Any
) -> Graph:
    (packed,), count = values, _constant(n)
    rows, columns = np.tril_indices(count)
    lengths = pt.sqrt(pt.zeros(count)[rows].inc(pt.sqr(packed)))
    log_diagonal = pt.log(packed[np.flatnonzero(rows == columns)] / lengths)
    # Each row is its length times a point on a half sphere.
    log_jacobian = (log_diagonal - np.arange(count) * pt.log(lengths)).sum()
    return _log_lkj(log_diagonal, n, eta) + pm.logp(sds, lengths).sum() + log_jacobian


def _log_lkj(log_diagonal: Graph, n: Graph, eta: Graph) -> Graph:
    """The density of L's entries below the diagonal. Row k of 0, …, n − 1 lies in a unit ball."""
    k = np.arange(1, count := _constant(n))
    shapes = eta.astype("float64") + (count - 1 - k) / 2
    constants = pt.gammaln(shapes + k / 2) - pt.gammaln(shapes) - k / 2 * np.log(np.pi)
    return (constants + 2 * (shapes - 1) * log_diagonal[..., 1:]).sum(axis=-1)


def _constant(n: Graph) -> int:
    return int(pt.get_underlying_scalar_constant_value(n))


_OURS: dict[Any, Any] = {LKJCorrRV: LKJCorr, _LKJCholeskyCovRV: LKJCholeskyCov}
_MEASURED: dict[Any, bool] = {}


def is_faulty(op: Any) -> bool:
    if type(op) in _OURS and type(op) not in _MEASURED:
        _MEASURED[type(op)] = _differs_from_ours(op)
    return _MEASURED.get(type(op), False)


def _differs_from_ours(op: Any) -> bool:
    """At one point in three dimensions, where both faults of the density show."""
    L = np.linalg.cholesky([[1.0, 0.6, -0.3], [0.6, 1.0, 0.2], [-0.3, 0.2, 1.0]])
    n, eta = pt.constant(3), pt.constant(np.float64(2.5))
    if isinstance(op, LKJCorrRV):
        value, inputs = L, [None, None, n, eta]
    else:
        value, inputs = L[np.tril_indices(3)], [None, n, eta, pm.Exponential.dist(1.0)]
    own, ours = (
        _logprob.dispatch(kind)(op, [pt.constant(value)], *inputs)
        for kind in (type(op), _OURS[type(op)])
    )
    # PyMC works out parts of its constant in single precision.
    return not abs(Steps([], simplified([own - ours]))()[0]) < 1e-5


@quickly()
def with_right_lkj(model: pm.Model) -> pm.Model:
    """The model itself, or a copy in which our LKJ distributions stand for faulty ones."""
    if _faulty_nodes(model.basic_RVs):
        _mend((model := copy_of(model)).basic_RVs)
    return model


def with_right_lkj_draws(outputs: list[Graph]) -> list[Graph]:
    """The same for a graph of random variables."""
    if _faulty_nodes(outputs):
        _mend(outputs := FunctionGraph(outputs=outputs, copy_inputs=False).outputs)
    return list(outputs)


def sampled_wrongly(model: pm.Model) -> list[str]:
    """The variables whose density in PyMC is off by more than a constant."""
    return [
        rv.name
        for rv in model.basic_RVs
        if isinstance(rv.owner.op, LKJCorr) and shapes_of([rv])[0][-1] > 2
    ]


def _faulty_nodes(outputs: Iterable[Graph]) -> set[Any]:
    return {each.owner for each in ancestors(outputs) if each.owner and is_faulty(each.owner.op)}


def _mend(outputs: Iterable[Graph]) -> None:
    for node in _faulty_nodes(outputs):
        op = node.op
        size = {"size": op.size_param(node)} if isinstance(op, LKJCorrRV) else {}
        node.op = _OURS[type(op)].rv_op(*op.dist_params(node), **size).owner.op
