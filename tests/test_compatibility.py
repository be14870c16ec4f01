"""A user's first steps. CI also takes them at our lower bounds, and with the newest PyMC."""

import json

import numpy as np
import pandas as pd
import pytest
from released import surface
from scipy import stats

import bayestwin as bt

pytestmark = pytest.mark.compatibility


def test_every_public_name_loads():
    for module in surface.MODULES:
        assert surface.public(module)


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
def test_a_table_of_each_format_is_fitted(command, suffix):
    table = pd.DataFrame({"x": [0.5, 1.0, 2.5, 3.0, 4.5], "y": [1.1, 1.9, 5.2, 5.8, 9.4]})
    getattr(table, f"to_{suffix.replace('xlsx', 'excel')}")(f"t.{suffix}", index=False)
    ran = command(
        f"fit regression --data t.{suffix} --formula 'y ~ x' --g 2 --h 1 --gamma 1 --json"
    )
    assert ran.code == 0, ran.err
    design = np.column_stack([np.ones(5), table["x"]])
    marginal = stats.multivariate_t(shape=(np.eye(5) + design @ design.T) / 2, df=4)
    assert json.loads(ran.out)["log_evidence"] == pytest.approx(marginal.logpdf(table["y"]))


def test_validate_passes_and_its_report_is_drawn_again(command):
    ran = command("validate sleep-gaussian --sampler nutpie --evidence smc --jobs 1 --out first")
    assert ran.code == 0, ran.out + ran.err
    (case,) = bt.load("first").cases
    assert {"identity", "posterior", "predictive", "evidence"} <= {c.kind for c in case.checks}
    assert command("report first/results.json --out again").code == 0


def test_a_model_that_bambi_built_passes():
    bambi = pytest.importorskip("bambi")
    y = np.array([1.2, 2.4, 1.3, 0.0, 1.8])
    priors = {"Intercept": bambi.Prior("Normal", mu=0, sigma=2), "sigma": 1.0}
    model = bambi.Model("y ~ 1", pd.DataFrame({"y": y}), priors=priors)
    model.build()
    precision = len(y) + 1 / 4
    exact = bt.Reference(
        log_evidence=stats.multivariate_normal(cov=np.eye(5) + 4).logpdf(y),
        marginals={"Intercept": stats.norm(y.sum() / precision, precision**-0.5)},
    )
    assert bt.validate(model.backend.model, exact, jobs=1).verdict == "pass"
