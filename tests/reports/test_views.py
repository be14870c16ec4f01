"""Every kind of result prints in short, and has a table and a figure."""

from dataclasses import replace
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
import pytest
import sample_records as sample

import bayestwin as bt

TESTS = Path(__file__).parents[1]
TABLE = pd.DataFrame({"x": [0.5, 1.0, 2.5, 3.0, 4.5], "y": [1.1, 1.9, 5.2, 5.8, 9.4]})


def stored(name):
    return lambda: bt.load(TESTS / "released" / "stored" / "bd3308a" / f"{name}.json")


def run(name):
    return lambda: bt.load(TESTS / "results" / "format-1" / name)


# Each kind, with words that it prints, and a row and a column of its table.
RESULTS = {
    "validate": (run("validate"), "sleep-gaussian", ("nutpie", "mu"), "reference_mean"),
    "sbc": (run("sbc"), "SBC", "mu", "mean_error"),
    "audit": (stored("audit"), "2 concerns", ("b", "sigma"), "upper"),
    "compare": (stored("compare"), "nutpie", "advi", "sd_ratio"),
    "evidence": (stored("evidence"), "For b.py against a.py, BF₁₀ = 1.7 ", "a.py", "bayes_factor"),
    "same": (stored("same"), "Different models", "mu", "shift"),
    "fit": (lambda: bt.fit("gaussian", TABLE, column="y"), "log evidence", "lam", "sd"),
    "models": (
        lambda: bt.fit("regression", TABLE, formula=["y ~ x", "y ~ 1"]),
        "BF10",
        "y ~ 1",
        "probability",
    ),
}


@pytest.mark.parametrize("kind", RESULTS)
def test_each_kind_prints_in_short_and_has_a_table_and_a_figure(kind):
    make, words, row, column = RESULTS[kind]
    result = make()
    assert words in repr(result)
    assert len(str(result).splitlines()) < 45
    assert isinstance(result.summary().loc[row, column], float)
    figure = result.plot()
    assert figure.axes[0].has_data()
    plt.close(figure)


def test_hundreds_of_parameters_and_cases_still_fit_a_screen():
    many = tuple(sample.parameter(f"a[{at}]", plots=False) for at in range(500))
    case = sample.case(checks=[sample.failed_posterior(parameters=many)])
    result = sample.result(*(replace(case, name=f"case {at}") for at in range(50)))
    assert len(str(result)) < 4000
    assert len(result._repr_html_()) < 8000
    assert len(repr(result.cases[0])) < 3000
    assert result.summary().shape[0] == 25_000


def test_a_result_without_a_figure_says_so():
    with pytest.raises(bt.InputError, match="nothing to plot"):
        bt.diff(sample.result(), sample.mixed_result()).plot()
