import math

import numpy as np
import pytest

from bayestwin.data.bases import polynomial_basis, rbf_basis
from bayestwin.errors import InputError


def test_rbf_basis():
    expected = [[math.exp(-0.25), 1, math.exp(-4)]]
    np.testing.assert_allclose(rbf_basis([1], [0, 1, 5], 2), expected, rtol=1e-15)


@pytest.mark.parametrize("width", [0, -1, math.nan, math.inf])
def test_a_width_must_be_positive(width):
    with pytest.raises(InputError, match="width"):
        rbf_basis([1], [1], width)


def test_polynomial_basis_of_large_integers():
    assert polynomial_basis([3, 4_000_000_000], 2).tolist() == [[1, 3, 9], [1, 4e9, 16e18]]
