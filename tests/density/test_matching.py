import numpy as np
import pymc as pm
import pytest
import xarray as xr
from planted import checks

import bayestwin as bt
from bayestwin.density.matching import to_matrix
from bayestwin.errors import InputError
from bayestwin.validation.references import search
from bayestwin.validation.settings import Settings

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


GRID = np.arange(6.0).reshape(2, 3)


@pytest.mark.parametrize(
    ("rows", "columns", "first"), [("ab", "xyz", None), ((0, 1), (0, 1, 2), None), ("ab", "xyz", 1)]
)
def test_axes_match_in_either_order(rows, columns, first):
    """With `first`, the draws are numbered from it, as Stan's are."""
    labels = {"g": list(rows), "h": list(columns)}
    if first:
        labels = {dim: first + np.arange(len(each)) for dim, each in labels.items()}
    draws = xr.Dataset({"w": (("chain", "draw", "h", "g"), GRID.T[None, None])}, labels)
    wanted = [f"w[{i},{j}]" for i in rows for j in columns]
    assert to_matrix(draws, wanted)[0, 0].tolist() == GRID.ravel().tolist()


def test_a_plain_array_follows_a_models_order_and_a_hand_written_references_numbers():
    draws = xr.Dataset({"a": (("chain", "draw", "a_dim_0"), [[[10.0, 11.0, 12.0]]])})
    wanted = ["a[2]", "a[0]", "a[1]"]
    assert to_matrix(draws, wanted, in_order=True)[0, 0].tolist() == [10, 11, 12]
    assert to_matrix(draws, wanted)[0, 0].tolist() == [12, 10, 11]


def test_dates_match_however_they_are_printed():
    days = np.array(["2020-01-02", "2020-01-01"], "datetime64[D]")
    draws = xr.Dataset({"a": (("chain", "draw", "t"), [[[2.0, 1.0]]])}, {"t": days})
    assert to_matrix(draws, ["a[2020-01-01]", "a[2020-01-02]"])[0, 0].tolist() == [1, 2]


def test_a_mapping_combines_vectors_by_their_labels():
    draws = DRAWS.assign(shift=(("chain", "draw", "other"), [[[20.0, 10.0]]]))
    draws = draws.assign_coords(other=["z", "x"])
    assert to_matrix(draws, THETA, {"theta": "theta + shift"})[0, 0].tolist() == [22, 11]


@pytest.mark.parametrize("source", search.SOURCES)
def test_a_square_matrix_follows_the_names_of_its_axes(source):
    y = np.array([[0.0, 4.0], [-4.0, 0.0]])
    with pm.Model(coords={"g": [0, 1], "h": [0, 1]}) as model:
        pm.Normal("y", pm.Normal("w", dims=("g", "h")), observed=y)
    case = bt.Case("mine", model)
    reference = search.SOURCES[source](case, Settings())
    w = y / 2 + np.random.default_rng(0).normal(size=(4, 5000, 2, 2)) / 2**0.5

    def verdict(*dims):
        draws = xr.Dataset({"w": (("chain", "draw", *dims), w.swapaxes(2, 3))})
        return checks(model, reference, draws=draws)["posterior"].verdict

    assert (verdict("h", "g"), verdict("g", "h")) == ("pass", "fail")
