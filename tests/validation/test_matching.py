import numpy as np
import pytest
import xarray as xr

from bayestwin.errors import InputError
from bayestwin.validation.matching import to_matrix

DRAWS = xr.Dataset(
    {
        "sigma": (("chain", "draw"), [[0.5]]),
        "a": (("chain", "draw"), [[7.0]]),
        "theta": (("draw", "term", "chain"), [[[1.0], [2.0]]]),
        "beta": (("chain", "draw", "beta_dim"), [[[3.0, 4.0]]]),
    },
    coords={"term": ["x", "z"]},
)
THETA = ["theta[z]", "theta[x]"]


@pytest.mark.parametrize(
    ("parameters", "mapping", "expected"),
    [
        (THETA, {}, [2, 1]),
        (THETA, {"theta": "beta"}, [3, 4]),
        (THETA, {"theta": "[a, -beta[1]]"}, [7, -4]),
        (THETA, {"theta[x]": "a"}, [2, 7]),
        (["lam"], {"lam": "1/sigma**2"}, [4]),
        (["lam"], {"lam": "exp(-2*log(sigma))"}, [4]),
        (["Sigma"], {}, [0.5]),
    ],
)
def test_parameters_are_found_by_label_position_and_mapping(parameters, mapping, expected):
    np.testing.assert_allclose(to_matrix(DRAWS, parameters, mapping)[0, 0], expected)


@pytest.mark.parametrize(
    ("parameters", "mapping", "cause"),
    [
        (["lam"], {}, "nothing matches the reference's 'lam'"),
        (["lam"], {"lam": "1/sigam**2"}, "did you mean 'sigma'"),
        (["lam"], {"lamb": "sigma"}, "did you mean 'lam'"),
        (["lam"], {"lam": "beta"}, "2 elements where the reference has 1"),
        (["lam"], {"lam": "1/"}, "cannot read"),
        (["lam"], {"lam": "print(sigma)"}, "cannot read"),
        (["theta[u]", "theta[v]"], {}, "labelled x, z where the reference has u, v"),
    ],
)
def test_what_does_not_match_is_refused_with_the_cause(parameters, mapping, cause):
    with pytest.raises(InputError, match=cause):
        to_matrix(DRAWS, parameters, mapping)
