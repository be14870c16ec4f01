import json
import math
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from bayestwin.data import examples
from bayestwin.errors import InputError
from bayestwin.fitting import fit

DATA = pd.DataFrame({"x": [0.3, -1.0, 2.0, 0.5], "y": [1.1, -0.4, 2.5, 0.2]})
x, y = DATA.to_numpy().T


@pytest.mark.parametrize(
    ("kind", "options", "X", "names"),
    [
        ("zero-mean", {"column": "y"}, np.zeros((4, 1)), ["lam"]),
        ("gaussian", {"column": "y", "gamma": 0.4}, np.ones((4, 1)), ["mu", "lam"]),
        (
            "regression",
            {"formula": "y ~ x", "gamma": 0.4},
            np.column_stack([np.ones(4), x]),
            ["theta[Intercept]", "theta[x]", "lam"],
        ),
    ],
)
def test_evidence_is_the_multivariate_t_density(kind, options, X, names):
    result = fit(kind, DATA, g=2.5, h=0.7, **options)
    scale = 0.7 / 2.5 * (np.eye(4) + X @ X.T / 0.4)
    assert result.log_evidence == pytest.approx(stats.multivariate_t(shape=scale, df=5).logpdf(y))
    assert (result.n, list(result.posterior)) == (4, names)


def test_rbf_evidence_is_the_gaussian_density():
    result = fit("rbf", DATA, x="x", y="y", width=1.5, alpha=2, sigma=0.3)
    basis = np.exp(-((x[:, None] - x) ** 2) / 1.5**2)
    covariance = 0.09 * np.eye(4) + basis @ basis.T / 2
    assert result.log_evidence == pytest.approx(stats.multivariate_normal(cov=covariance).logpdf(y))


def test_dice_by_the_chain_rule_and_the_beta_marginal():
    result = fit("dice", pd.DataFrame({"face": list("aab")}), faces="a,b,c", alpha=2, prob=0.8)
    assert result.log_evidence == pytest.approx(math.log(2 / 6 * 3 / 7 * 2 / 8))
    unseen, beta = result.posterior["pi[c]"], stats.beta(2, 7)
    assert (unseen.mean, unseen.sd) == pytest.approx((beta.mean(), beta.std()))
    assert (unseen.lower, unseen.upper) == pytest.approx(beta.interval(0.8))


def test_a_moment_that_does_not_exist_is_null():
    mu = json.loads(fit("gaussian", DATA[:1], column="y", g=0.3).to_json())["posterior"]["mu"]
    assert mu["sd"] is None
    assert mu["mean"] == pytest.approx(1.1 / 1.1)


@pytest.mark.parametrize("prob", [0, 1, 95, math.nan])
def test_prob_must_be_a_probability(prob):
    with pytest.raises(InputError, match="prob"):
        fit("gaussian", DATA, column="y", prob=prob)


def test_fit_imports_nothing_slow(tmp_path):
    examples.stack_loss().to_csv(tmp_path / "t.csv")
    code = (
        "import sys; import bayestwin.cli.fit; assert 'numpy' not in sys.modules;"
        "from bayestwin.fitting import fit; fit('regression', sys.argv[1], formula='loss ~ .');"
        "print(sorted({'pymc', 'arviz', 'xarray', 'scipy.stats'} & set(sys.modules)))"
    )
    output = subprocess.check_output([sys.executable, "-c", code, tmp_path / "t.csv"], text=True)
    assert output.strip() == "[]"
