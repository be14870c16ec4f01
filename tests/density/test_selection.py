import numpy as np
import pymc as pm
import pytest

import bayestwin as bt
from bayestwin.density.languages import density_of
from bayestwin.density.selection import chosen_variables


@pytest.fixture(scope="module")
def density():
    with pm.Model() as model:
        sd = pm.HalfNormal("sd")
        effect = pm.Deterministic("effect", sd * pm.Normal("z", shape=3))
        pm.Deterministic("variance", sd**2)
        pm.Deterministic("grid", sd * np.arange(5000))
        pm.Normal("y", pm.Deterministic("mu", effect[np.arange(7) % 3]), observed=np.zeros(7))
        pm.Normal("of_groups", effect, observed=np.zeros(3))
    return density_of(model)


@pytest.mark.parametrize(
    ("var_names", "chosen"),
    [
        (None, ["sd", "z", "effect", "variance"]),
        ("mu", ["mu"]),
        (["mu", "sd"], ["sd", "mu"]),
        (["~z"], ["sd", "effect", "variance"]),
    ],
)
def test_what_is_as_long_as_the_data_is_left_out_unless_it_is_named(density, var_names, chosen):
    assert [each.name for each in chosen_variables(density, var_names)] == chosen


@pytest.mark.parametrize(
    ("var_names", "cause"),
    [("efect", "did you mean 'effect'"), ([], "list of names"), (["sd", "~sd"], "no variable")],
)
def test_a_choice_that_names_nothing_is_refused(density, var_names, cause):
    with pytest.raises(bt.InputError, match=cause):
        chosen_variables(density, var_names)
