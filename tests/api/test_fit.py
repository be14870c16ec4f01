import json
import math
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from bayestwin import analytic, examples
from bayestwin._api.fit import fit
from bayestwin.errors import InputError
from bayestwin.results.storage import to_json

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
    mu = json.loads(to_json(fit("gaussian", DATA[:1], column="y", g=0.3)))["posterior"]["mu"]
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
        "from bayestwin._api.fit import fit; fit('regression', sys.argv[1], formula='loss ~ .');"
        "print(sorted({'pymc', 'arviz', 'xarray', 'scipy.stats'} & set(sys.modules)))"
    )
    output = subprocess.check_output([sys.executable, "-c", code, tmp_path / "t.csv"], text=True)
    assert output.strip() == "[]"


def t_density(X, y=y):
    return stats.multivariate_t(shape=0.75 * (np.eye(len(y)) + X @ X.T / 0.1), df=2.4).pdf(y)


def test_ttest_of_a_pair_is_that_of_its_differences():
    result = fit("ttest", DATA, pair=("y", "x"), prior_weights="3,1")
    factor = t_density(np.ones((4, 1)), y - x) / t_density(np.zeros((4, 1)), y - x)
    assert (result.log_bf10, result.p_h1) == pytest.approx((np.log(factor), factor / (3 + factor)))
    assert result.posterior["mu"].mean == pytest.approx((y - x).sum() / 4.1)
    wide = result.sensitivity[8]
    wider = t_density(np.full((4, 1), 10), y - x) / t_density(np.zeros((4, 1)), y - x)
    assert (wide.gamma, wide.log_bf10) == pytest.approx((0.001, np.log(wider)))


def test_formulas_are_compared_on_the_same_rows_and_averaged():
    data = pd.concat([DATA, pd.DataFrame({"y": [9.0]})])
    result = fit(
        "regression",
        data,
        formula=["y ~ 1", "y ~ 0 + x"],
        prior_weights=[2, 1],
        drop_missing=True,
        predict=pd.DataFrame({"x": [None, 3.0]}),
    )
    joint = np.array([2 * t_density(np.ones((4, 1))), t_density(x[:, None])])
    assert [(m.n, m.probability) for m in result.models] == [
        (4, pytest.approx(p)) for p in joint / joint.sum()
    ]
    (new,), means = result.predictions, [y.sum() / 4.1, 3 * x @ y / (x @ x + 0.1)]
    assert (new.row, new.mean) == (2, pytest.approx(joint @ means / joint.sum()))
    assert len(result.notes) == 2


@pytest.mark.parametrize(
    "terms", ["center(x)", "scale(x)", "poly(x, 2)", "bs(x, df=3)", "C(x > 0)"]
)
def test_stateful_terms_keep_the_training_state(terms):
    def predictions(rows):
        return fit("regression", DATA, formula=f"y ~ {terms}", predict=rows).predictions

    for alone, among_all in zip(predictions(DATA[:2]), predictions(DATA), strict=False):
        assert vars(alone) == pytest.approx(vars(among_all))


def test_prediction_is_a_student_t_split_in_two():
    (new,) = fit("regression", DATA, formula="y ~ 0 + x", predict=DATA[2:3], prob=0.9).predictions
    weight = x @ x + 0.1
    scale = np.sqrt((1.8 + y @ y - (x @ y) ** 2 / weight) / 6.4)
    noise, curve, total = (
        stats.t(6.4, 2 * x @ y / weight, scale * share**0.5)
        for share in (1, 4 / weight, 1 + 4 / weight)
    )
    assert (new.lower, new.upper) == pytest.approx(total.interval(0.9))
    assert (new.curve_lower, new.curve_upper) == pytest.approx(curve.interval(0.9))
    assert (new.noise_sd, new.parameter_sd) == pytest.approx((noise.std(), curve.std()))


@pytest.mark.parametrize("given", [{}, {"alpha": 2}, {"sigma": 0.3}])
def test_rbf_estimates_what_is_left_out(given):
    options = {"x": "x", "y": "y", "width": 1.5}
    result = fit("rbf", examples.noisy_sine(), **options, **given)
    best = {"alpha": result.type_two.alpha, "sigma": result.type_two.sigma}
    assert best | given == best
    assert (result.type_two.boundary, result.warnings) == (None, ())
    for name in best.keys() - given:
        for factor in (0.99, 1.01):
            moved = fit(
                "rbf", examples.noisy_sine(), **options, **best | {name: factor * best[name]}
            )
            assert moved.log_evidence < result.log_evidence


def test_widths_are_compared():
    result = fit("full-rbf", examples.noisy_sine(), x="x", y="y", width=[0.1, 1.5], predict=DATA)
    assert result.models[1].probability > 0.99
    assert 0 < result.models[1].log_evidence_error < 1e-6
    assert result.predictions[2].lower < np.sin(2) < result.predictions[2].upper


@pytest.mark.parametrize(
    ("kind", "options", "cause"),
    [
        ("regression", {"formula": ["y ~ x", "I(2 * y) ~ x"]}, "different responses"),
        ("regression", {"formula": ["y ~ x", "y ~ x"]}, "repeats"),
        ("regression", {"formula": "y ~ x", "prior_weights": 1}, "several models"),
        ("regression", {"formula": ["y ~ x", "y ~ 1"], "prior_weights": 1}, "1 values for 2"),
        ("regression", {"formula": "y ~ I(x - x.mean())", "predict": DATA}, "other rows"),
        ("regression", {"formula": "y ~ I(x / x.std())", "predict": DATA}, "other rows"),
        ("regression", {"formula": "y ~ x", "predict": DATA[["y"]]}, "no column 'x'"),
        ("gaussian", {"column": "y", "predict": DATA}, "`predict`"),
        ("ttest", {"column": "y", "prior_weights": "0,1"}, "between 0 and 1"),
    ],
)
def test_bad_requests(kind, options, cause):
    with pytest.raises(InputError, match=cause):
        fit(kind, DATA, **options)


def test_a_notebook_shows_tables_with_labels_as_text():
    data = pd.DataFrame({"face": ["<b>", "$x$"]})
    exact = analytic.Dice().fit([1, 1], faces=data["face"])
    for shown in (fit("dice", data), exact, exact.predictive()):
        assert "<table" in shown._repr_html_()
        assert "&lt;b&gt;" in shown._repr_html_()
    assert "<img" in fit("ttest", DATA, column="y")._repr_html_()
    assert "y ~ 1" in fit("regression", DATA, formula=["y ~ 1", "y ~ x"])._repr_html_()
