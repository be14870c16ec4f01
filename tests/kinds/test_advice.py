import re

import numpy as np
import pandas as pd
import pytest

from bayestwin import examples
from bayestwin._api.fit import fit

SINE = examples.noisy_sine()
RBF = {"x": "x", "y": "y", "width": 1.5}


def line(x_unit=1, y_unit=1, offset=0, seed=0, n=40):
    x, noise = np.random.default_rng(seed).normal(size=(2, n))
    return pd.DataFrame({"x": x_unit * x, "y": offset + y_unit * (x + noise)})


@pytest.mark.parametrize("n", [15, 40, 2000])
def test_data_of_unit_scale_seldom_warn(n):
    warned = [fit("regression", line(seed=s, n=n), formula="y ~ x").warnings for s in range(10)]
    assert not any(warned)


@pytest.mark.parametrize(
    ("scales", "names"),
    [
        ({"offset": 1000}, {"gamma"}),
        ({"x_unit": 1e-4}, {"gamma"}),
        ({"y_unit": 1e-3}, {"h"}),
        ({"y_unit": 1e-3, "offset": 5}, {"gamma", "h"}),
    ],
)
def test_following_the_advice_gives_the_data_their_say(scales, names):
    data = line(**scales)
    warnings = " ".join(fit("regression", data, formula="y ~ x").warnings)
    advice = {name: float(value) for name, value in re.findall(r"set `(\w+)` to (\S+)", warnings)}
    assert set(advice) == names
    result = fit("regression", data, formula="y ~ x", **advice)
    assert not result.warnings
    (slope, _), (squares,), *_ = np.polyfit(data["x"], data["y"], 1, full=True)
    for name, alone in (("theta[x]", slope), ("lam", 38 / squares)):
        assert abs(result.posterior[name].mean - alone) < result.posterior[name].sd


@pytest.mark.parametrize(
    ("kind", "data", "options", "cause"),
    [
        ("gaussian", line()[:1], {"column": "y"}, "do not identify"),
        ("regression", line(), {"formula": "y ~ x + I(2 * x)"}, "do not identify"),
        ("zero-mean", line(y_unit=0.01), {"column": "y"}, "`h`"),
        ("ttest", line(offset=0.3), {"column": "y"}, "which hypothesis"),
        ("dice", pd.DataFrame({"face": [1, 2]}), {"faces": 6}, "`alpha`"),
        ("rbf", SINE, RBF | {"alpha": 3, "sigma": 0.01}, "vary more"),
        ("rbf", SINE, RBF | {"alpha": 3, "sigma": 30}, "vary less"),
        ("rbf", SINE, RBF | {"width": 0.01}, "flat"),
        ("full-rbf", SINE.assign(y=SINE["y"] / 100), RBF, "`h`"),
        ("full-rbf", SINE.assign(y=SINE["y"] / 100), RBF, "`alpha_h`"),
        ("phase", examples.noisy_sine(40, sd=0.8), {"x": "x", "y": "y"}, "quarter"),
    ],
)
def test_each_cause_is_named(kind, data, options, cause):
    assert cause in " ".join(fit(kind, data, **options).warnings)


@pytest.mark.parametrize(
    ("kind", "data", "options"),
    [
        ("ttest", examples.sleep(), {"pair": ("drug2", "drug1")}),
        ("dice", examples.wolf_dice(), {"column": "face", "counts": "red"}),
        ("rbf", SINE, RBF | {"alpha": 3, "sigma": 0.2}),
        ("full-rbf", SINE, RBF),
        ("phase", examples.noisy_sine(40, sd=0.8, phase=1.5), {"x": "x", "y": "y"}),
    ],
)
def test_the_lectures_own_examples_do_not_warn(kind, data, options):
    assert fit(kind, data, **options).warnings == ()
