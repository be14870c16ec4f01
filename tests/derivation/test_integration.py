"""The numerical parts, against dense linear algebra and finite differences."""

import numpy as np
import pytest

from bayestwin.derivation.coordinates import Coordinates
from bayestwin.integration.marginals import of_values
from bayestwin.integration.newton import climb_by_slopes
from bayestwin.integration.nodes import Weighted
from bayestwin.maps.warp import Warp
from bayestwin.sparse.cholesky import Factor, Ordering


@pytest.mark.parametrize(("size", "share"), [(1, 1), (9, 0.3), (60, 0.03), (60, 0.5)])
def test_sparse_factors_agree_with_dense_ones(size, share):
    rng = np.random.default_rng(size)
    rows, columns = np.nonzero(np.tril(rng.random((size, size)) < share) | np.eye(size, dtype=bool))
    lower = np.zeros((3, size, size))
    lower[:, rows, columns] = rng.normal(size=(3, len(rows)))
    Q, b = lower + lower.mT + 3 * size**0.5 * np.eye(size) * 3, rng.normal(size=(size, 3))
    ordering = Ordering(rows, columns, size)
    slots, entries = ordering.slots(rows, columns), np.zeros((len(ordering), 3))
    entries[slots] = Q[:, rows, columns].T
    factor, inverse = Factor(ordering, entries), np.linalg.inv(Q)
    np.testing.assert_allclose(factor.log_det, np.linalg.slogdet(Q)[1])
    np.testing.assert_allclose(factor.solve(b), np.einsum("bij,jb->ib", inverse, b))
    np.testing.assert_allclose(factor.covariances()[slots], inverse[:, rows, columns].T)
    root = factor.from_scores(np.repeat(np.eye(size)[:, None], 3, axis=1))
    np.testing.assert_allclose(np.einsum("ibk,jbk->bij", root, root), inverse, atol=1e-12)
    np.testing.assert_allclose(factor.to_scores(root)[:, 1], np.eye(size), atol=1e-12)


def test_copies_without_weight_make_no_atom():
    x, weights = np.random.default_rng(0).normal(size=800), np.r_[np.ones(799), 0] / 799
    x[-1] = x[0]
    table = of_values(x, Weighted(x[:, None], weights, np.arange(800) // 100))
    assert not hasattr(table.distribution, "pmf")


def test_coordinates_invert_and_have_their_jacobian():
    rng = np.random.default_rng(0)
    warp = Warp(np.vstack([rng.normal(size=7), rng.uniform(0.1, 0.5, (3, 7))]))
    coordinates = Coordinates((np.arange(1, 3), np.arange(3, 6)), warp)
    phi = rng.normal(size=(5, 7))
    np.testing.assert_allclose(coordinates.inverse(coordinates(phi)), phi, atol=1e-8)
    for row, found in zip(phi, coordinates.log_jacobian(phi), strict=True):
        up, down = (coordinates(row + step * np.eye(7)) for step in (1e-6, -1e-6))
        assert found == pytest.approx(np.linalg.slogdet((up - down) / 2e-6)[1], abs=1e-6)


@np.errstate(all="ignore")
def test_a_climb_by_slopes_finds_modes_from_both_sides_of_a_wall():
    """The density of log λ, if λ is Gamma(k, 1), has its mode at log k and curvature k there."""
    shapes = np.array([0.5, 3, 200, 1e5])
    start = np.repeat([[-40.0], [0], [60]], len(shapes), axis=1)[..., None]
    found = climb_by_slopes(lambda _, x: shapes - np.exp(x), start, np.eye(1), 30, 0.3)
    assert found.settled.all()
    # The slopes are taken half an sd to each side, and a skewed mode lies anywhere between them.
    assert (np.abs(found.centre[..., 0] - np.log(shapes)) * shapes**0.5 < 0.5).all()
    assert (np.abs(np.log(found.root[..., 0, 0] * shapes**0.5)) < 0.4).all()
